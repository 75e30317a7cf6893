import { familyOfRunning, familyOfTool } from '../own-code.js';
import { isCmdlet, otherCmdlet } from '../powershell/programs.js';
import type { Invocation, Program } from '../program.js';
import { mutating } from '../rating.js';
import { mayBeSubcommand, namesIn, type Word } from '../word.js';
import { identify } from './index.js';

/** Names of programs that are more often a subcommand of something else. */
const everydayWords = new Set(
  namesIn(`
    . alias at batch bind bundle command complete continue date declare diff dir enable eval exec
    export file help history host http init install link links local login mail mount
    open pass patch ping port read rename reset retry route run script security service set shutdown
    sort source split stack task test time top tree unlink unset vault view wait watch
  `),
);

/** `rtk git push` pushes, whatever `rtk` is. The command may follow a flag or a subcommand. */
function runKnownProgram({ args, run, runScript }: Invocation): void {
  const dashes = args.findIndex(({ text }) => text === '--');
  const start = args.findIndex(({ text }, i) => {
    if (dashes >= 0 && i === dashes + 1) return identify(text).program;
    // Alone at the end, it is more likely the name of something.
    if (i > 3 || (i === args.length - 1 && (i > 0 || /^(?:claude|codex|gemini)$/.test(text))))
      return false;
    const name = i === 0 ? text.replace(/ .*/s, '') : text;
    return !everydayWords.has(name) && !/\s/.test(name) && identify(name).program;
  });
  const first = args[start];
  if (first?.text.includes(' ')) runScript(first.text);
  else if (first) run(args.slice(start));
}

function familyOfProgram(program: Word, call: Invocation): string | undefined {
  const path = program.shapes.at(-1) ?? '';
  const isPython = path.endsWith('.py');
  if (!path.includes('/') && !isPython) return undefined;
  // A name with another extension may be a shell script, whose commands would each have asked.
  const isCode = isPython || !/\.\w+$/.test(path);
  const own = isCode ? familyOfRunning(program, call) : undefined;
  return own ?? familyOfTool(program, call.args[0], call.state);
}

export function unknownProgram(program: Word, [first]: readonly Word[]): Program {
  if (isCmdlet(program.text)) return { ...otherCmdlet, runs: runKnownProgram };
  return {
    does: mutating('is not a program known to be read-only'),
    prefixOperands: mayBeSubcommand(first) ? 1 : 0,
    family: (call) => familyOfProgram(program, call),
    runs: runKnownProgram,
  };
}
