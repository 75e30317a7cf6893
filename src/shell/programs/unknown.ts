import { familyOfRunning } from '../own-code.js';
import type { Invocation, Program } from '../program.js';
import { mutating } from '../rating.js';
import { namesIn, type Word } from '../word.js';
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
    if (i > 3 || (i > 0 && i === args.length - 1)) return false;
    const name = i === 0 ? text.replace(/ .*/s, '') : text;
    return !everydayWords.has(name) && !/\s/.test(name) && identify(name).program;
  });
  const first = args[start];
  if (first?.text.includes(' ')) runScript(first.text);
  else if (first) run(args.slice(start));
}

/** A name with an extension may be a shell script, whose commands would each have asked. */
const isBuilt = ({ text }: Word) => text.includes('/') && !/\.\w+$/.test(text);

/** A first argument that is a bare word is taken for a subcommand. */
export const unknownProgram = (program: Word, [first]: readonly Word[]): Program => ({
  does: mutating('is not a program known to be read-only'),
  prefixOperands: /^[a-z][\w:-]*$/i.test(first?.text ?? '') ? 1 : 0,
  family: (call) => (isBuilt(program) ? familyOfRunning(program, call) : undefined),
  runs: runKnownProgram,
});
