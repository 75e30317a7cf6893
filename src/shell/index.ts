import { invoke } from './invoke.js';
import { LimitPassed, tooDeep } from './limits.js';
import { Overrides } from './overrides.js';
import { walkEitherShell } from './powershell/walk.js';
import { isStricter } from './rating.js';
import type { Classifier, ClassifierOptions, ShellClass, ShellCommand, Start } from './types.js';
import { unknownStream, WalkState } from './walk-state.js';
import { Walk } from './walk.js';
import { literal } from './word.js';

export { commandMatcher, fileMatcher } from './deny-rule.js';

export function createClassifier(options: ClassifierOptions): Classifier {
  const overrides = new Overrides(options.commands);

  function commandsOf(
    script: string | readonly string[],
    text: string,
    start: Start | undefined,
    tracksVariables: boolean,
  ): readonly ShellCommand[] {
    // An argv of one item may well be handed to a shell.
    const argv = typeof script === 'string' || script.length === 1 ? undefined : script;
    const state = new WalkState(options, tracksVariables, start);
    const walk = new Walk(state, overrides);
    if (argv) invoke(walk, argv.map(literal), text, unknownStream);
    else if (start?.language === 'powershell') walk.powerShell(text);
    else if (start?.onWindows && !start.language) walkEitherShell(walk, text);
    else walk.script(text);
    return state.variables.unstable ? commandsOf(script, text, start, false) : state.finish();
  }

  return (script, start) => {
    const text = typeof script === 'string' ? script : script.join(' ');
    if (text.length > options.maxBytes || Buffer.byteLength(text) > options.maxBytes) {
      return {
        outcome: 'too_large',
        reason: `The command is over ${options.maxBytes} bytes long (shell_bytes).`,
      };
    }
    try {
      const commands = commandsOf(script, text, start, true);
      const strictest = commands.reduce<ShellClass>(
        (soFar, command) => (isStricter(command.class, soFar) ? command.class : soFar),
        'read-only',
      );
      return { outcome: 'classified', class: strictest, commands };
    } catch (error) {
      if (error instanceof LimitPassed) return { outcome: 'too_large', reason: error.message };
      // The parser recurses without a bound on some chains, such as `f() f() f() …`.
      if (!(error instanceof RangeError)) throw error;
      return { outcome: 'too_large', reason: tooDeep(options.maxDepth).message };
    }
  };
}
