import { posix } from 'node:path';
import { invoke } from '../invoke.js';
import { isOtherShare, withSlashes } from '../places.js';
import { lookUp, type Shell } from '../program.js';
import { builtins } from '../programs/builtins.js';
import { judgeRemoval } from '../programs/files.js';
import { inlineCode, misread, opaque } from '../rating.js';
import { parse } from '../syntax.js';
import { unknownStream } from '../walk-state.js';
import { ANY, asGlob, literal, namesIn, someWordFits, type Word } from '../word.js';
import { judgeCmdlet } from './cmdlets.js';
import { shellsFor } from './differences.js';
import { isCmdlet, otherCmdlet } from './programs.js';
import { readPowerShell, type Argument, type Command, type Reading } from './syntax.js';

/** Keywords, aliases and Windows' own programs: none is what bash has under that name. */
const taken = new Set(
  namesIn(`
    begin class clean configuration data do dynamicparam end enum filter for foreach function if param process
    switch throw trap using while workflow cat compare cp cpp curl diff dir expand fc find kill lp ls man mkdir
    more mount mv ps rm rmdir select sort tee wget where write`),
);
const usualEnding = /\.exe$|(?<=^(?:p?np[mx]|yarn))\.cmd$/;
/** Any other may be a `.cmd` file, whose arguments cmd reads again, or may expand wildcards itself. */
const takesWordsAsGiven = /^(?:git|rg)$/;
const specialToCmd = /%.*%|^(?=\S*$).*[&|<>^]/s;
/** PowerShell 5 drops an empty word, and does not escape a quote, nor a backslash before its own. */
const garbled = /^$|[\u030E"\u02BA\u201C-\u201E\uFF02]|^(?=.*\s).*\\$/s;
/** It cuts `-a.b` in two, and stops parsing at `--%`. */
const cut = /^-(?!-)[^'"]*[.:[$]|^--%/;

/** The word that a program gets, if every version of PowerShell gives it the same. */
function wordFor(program: string, { written, values }: Argument): Word | undefined {
  const text = values.join(',');
  if (values.length > 1 && !/^[\w,]+$/.test(written)) return undefined;
  if (values.includes(undefined) || cut.test(written) || text === '--%') return undefined;
  // A script is given its words directly, and PowerShell's are judged with their quotes and without.
  if (/^(?:pwsh|powershell)$|\.ps1$/.test(program)) return literal(text);
  const asGiven = takesWordsAsGiven.test(program);
  if (garbled.test(text) || (!asGiven && specialToCmd.test(text))) return undefined;
  if (/^[\w.:\\-]+$/.test(written) && text.includes('\\')) return literal(withSlashes(text));
  const shapes = [...new Set([text, withSlashes(text)])];
  const isGlob = /[*?[]/.test(text) && !/\s/.test(text) && !(asGiven && /['"]/.test(written));
  if (!isGlob) return { ...literal(text), shapes };
  return { text, shapes: shapes.map(asGlob), known: false, becomes: 'several' };
}

/** Hands a command to the table of cmdlets, or to the tables that judge bash's programs. */
function run(shell: Shell, command: Command): void {
  const { state } = shell;
  const { text, name, args, pipedFrom: input = unknownStream } = command;
  const setting = /^\$env:(\w+)$/.exec(name)?.[1]?.toUpperCase();
  const assigned = args[0]?.values[0] ?? ANY;
  if (setting) state.assign(`${setting}=${assigned}`, setting, [assigned], true);
  if (setting || judgeCmdlet(command, state)) return;
  const path = withSlashes(name);
  const program = path.includes('/') ? path : path.toLowerCase().replace(usualEnding, '');
  const words = args.map((argument) => wordFor(program, argument));
  const isTaken = taken.has(program) || lookUp(builtins, program) !== undefined;
  if (isTaken || isCmdlet(posix.basename(path)) || !/^[\p{L}\d_./][^*?[=:]*(?<!\/)$/u.test(path)) {
    state.add(text, otherCmdlet.does);
  } else if (words.includes(undefined) || isOtherShare(name)) {
    state.add(text, opaque('has a word that may not reach the program as it is written'));
  }
  // What is in doubt is still worth a look.
  const given = args.flatMap(
    ({ values }, i) => words[i] ?? values.map((value) => literal(withSlashes(value ?? ANY))),
  );
  if (/^(?:remove-item|ri|del|erase|rd|rmdir)$/.test(program)) {
    const removal = judgeRemoval(state, state.pathsOf(given), someWordFits(given, /^-r/i));
    if (removal?.class === 'destructive') state.add(text, removal);
  }
  state.keepingCwd(() => invoke(shell, [literal(program), ...given], text, input));
}

export function walkPowerShell(shell: Shell, source: string, reading?: Reading): void {
  const { state } = shell;
  const { commands, isSure } = reading ?? readPowerShell(source, state);
  const outer = state.inPowerShell;
  state.inPowerShell = true;
  if (!isSure) state.add(source, inlineCode);
  state.keepingCwd(() => commands.forEach((command) => run(shell, command)));
  state.inPowerShell = outer;
}

/** For a script that Git Bash or PowerShell may run. Where they differ, both readings count. */
export function walkEitherShell(shell: Shell, source: string): void {
  const { state } = shell;
  const shells = shellsFor(source);
  const reading = shells === 'bash' ? undefined : readPowerShell(source, state);
  const named = reading?.commands.filter(({ name, text }) => text.startsWith(name));
  const cmdlets = new Set(named?.map(({ name }) => name).filter(isCmdlet));
  if (reading?.isSure && (shells === 'disagree' || cmdlets.size > 0)) {
    walkPowerShell(shell, source, reading);
    // Bash runs no part of a line that it cannot parse.
    if (cmdlets.size > 0 && !/\n|!\(/.test(source) && parse(source).errors?.length) return;
    state.cmdlets = cmdlets;
  } else if (shells === 'disagree') state.add(source, misread);
  else state.inPowerShell = shells === 'both';
  shell.script(source);
}
