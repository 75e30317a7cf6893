import { posix } from 'node:path';
import { judgeCmdlet } from './cmdlets.js';
import { invoke } from './invoke.js';
import { withSlashes } from './places.js';
import { readPowerShell, type Argument, type Command, type Reading } from './powershell-syntax.js';
import { lookUp, type Shell } from './program.js';
import { builtins } from './programs/builtins.js';
import { judgeRemoval } from './programs/files.js';
import { isCmdlet, otherCmdlet } from './programs/powershell.js';
import { inlineCode, opaque } from './rating.js';
import { parse } from './syntax.js';
import { unknownStream } from './walk-state.js';
import { isOtherShare, misread, shellsFor } from './windows.js';
import { ANY, asGlob, literal, namesIn, someWordFits, type Word } from './word.js';

/** Keywords, aliases and Windows' own programs: none is what bash has under that name. */
const taken = new Set(
  namesIn(`
    begin class clean configuration data do dynamicparam end enum filter for foreach function if param process
    switch throw trap using while workflow % ? ac asnp cat chdir clc clhy cli clp clv compare cp cpp curl cvpa dbp
    diff dir ebp epal epcsv epsn etsn exsn fc fhx fl ft fw gal gbp gcb gcm gcs gdr ghy gi gin gjb gl gm gmo gp gps
    gpv group gsn gsv gu gv gwmi h ihy ipal ipcsv ipmo ipsn irm ise iwmi kill lp ls man md measure mkdir more mount
    mp mv nal ndr nmo npssc nsn nv ogv oh oss ps r rbp rcjb rcsn rdr rjb rm rmdir rmo rnp rp rsn rv rvpa rwmi sajb
    sal sasv sbp scb select shcm sl sort spjb spsv stz sv swmi tee trcm wget where wjb write expand find`),
);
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
  if (values.includes(undefined) || (values.length > 1 && !/^[\w,]+$/.test(written)))
    return undefined;
  if (cut.test(written) || text === '--%' || isOtherShare(text, undefined)) return undefined;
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

function runProgram(shell: Shell, { text, name, args, pipedFrom }: Command): void {
  const { state } = shell;
  const path = withSlashes(name);
  const program = path.includes('/')
    ? path
    : path.toLowerCase().replace(/\.exe$|(?<=^(?:p?np[mx]|yarn))\.cmd$/, '');
  const words = args.map((argument) => wordFor(program, argument));
  const isTaken = taken.has(program) || lookUp(builtins, program) !== undefined;
  if (isTaken || isCmdlet(posix.basename(path)) || !/^[\p{L}\d_./][^*?[=:]*$/u.test(path)) {
    state.add(text, otherCmdlet.does);
  } else if (words.includes(undefined) || isOtherShare(name, undefined)) {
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
  const fed = pipedFrom?.value === undefined ? {} : { text: pipedFrom.value, exact: true };
  const input = { ...unknownStream, ...fed, piped: pipedFrom !== undefined };
  state.keepingCwd(() => invoke(shell, [literal(program), ...given], text, input));
}

/** Hands each command to the table of cmdlets, or to the tables that judge bash's programs. */
export function walkPowerShell(shell: Shell, source: string, { commands, isSure }: Reading): void {
  const { state } = shell;
  const outer = state.inPowerShell;
  state.inPowerShell = true;
  if (!isSure) state.add(source, inlineCode);
  for (const command of commands) {
    const setting = /^\$env:(\w+)$/.exec(command.name)?.[1]?.toUpperCase();
    const value = command.args[0]?.values[0] ?? ANY;
    if (setting) state.assign(`${setting}=${value}`, setting, [value], true);
    else if (!judgeCmdlet(command, state)) runProgram(shell, command);
  }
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
    state.keepingCwd(() => walkPowerShell(shell, source, reading));
    // Bash runs no part of a line that it cannot parse.
    if (cmdlets.size > 0 && !/\n|!\(/.test(source) && parse(source).errors?.length) return;
    state.cmdlets = cmdlets;
  } else if (shells === 'disagree') state.add(source, misread);
  else state.inPowerShell = shells === 'both';
  shell.script(source);
}
