import { win32 } from 'node:path';
import type { Context } from '../judge.js';
import { judgeReading } from '../operands.js';
import { hasWildcard, isVague, resolvePath } from '../paths.js';
import { isOtherShare, withSlashes } from '../places.js';
import { misread, type Rating } from '../rating.js';
import { asGlob, literal, namesIn, someWordFits, type Shape, type Word } from '../word.js';
import { otherCmdlet } from './programs.js';

// On Windows a script goes to Git Bash or to PowerShell, and the call does not say which. It is
// judged as bash, and these rules find where that would not hold for PowerShell.

/** `$env:KEY` and `${C:\a}` are no plain variables. */
const variable = String.raw`\$(?:\w+(?![\w:])|\{\w+(?:\[\d\])?\}|\?(?![\w:]))`;
const plain = String.raw`[^\\'"\x60$#@<(){},;\u2010-\u201F\p{Cc}\p{Z}]`;
/** `--%` ends parsing, `-a.b` is two words, `>a/../b` can be the path of a program, and `exit a` runs `a`. */
const special = String.raw`--%|(?<!\S)-\w[\w-]*\.|>[^\s>]*\.\.|(?:exit|return|break|continue)\b(?<=(?:^|[;&|\n(])\s*\w+)(?! *(?:\d+ *)?(?:$|[;\n)]))`;
const substitution = String.raw`\$\((?:(?!${special})${plain}| )*\)`;
/** PowerShell 5 loses double quotes on the way to a program, which can bare a flag. */
const singleQuoted = String.raw`'(?![^'"]*"(?:[^']*[\s"])?-)[^'\u2018-\u201B]*'`;
const quoted = String.raw`(?:${singleQuoted}|"(?:\\?[^\\"\x60$\u201C-\u201E]|\\\\|\\?\$(?=[\s"\\|)/])|${variable}|${substitution})*"(?!"))`;

/** A piece of a script that ends at the same place for both shells, and hides no command from bash. */
const sharedPiece = new RegExp(
  [
    String.raw`(?:(?!${special})${plain})+|[ \t\n;]|,(?!\s)|@(?=[\w{])`,
    String.raw`(?:(?<=[\s/=])|(?!\$\{))${variable}`,
    // Brackets hold code in both only where a command starts.
    String.raw`(?:\$|(?<=^|[;&|\n] ?))\((?!\()`,
    // What PowerShell is given is judged with its double quotes and without.
    String.raw`(?=')(?<=^(?:pwsh|powershell)[\w. -]{1,99})(?:'[^'\u2018-\u201B]*'(?:"'")?)+$`,
    // A word ends with the quote that it starts with, or at a bracket. PowerShell 5 drops an empty one.
    String.raw`(?<=[^\s,;&|(>])${quoted}|(?:(?!''|"")${quoted}|\))(?![^\s;&|)>])`,
    String.raw`(?<![^ \t\n])#[^\r\n]*`,
    // The backslashes of a path, and the end of `find -exec`.
    String.raw`\\+(?=[\p{L}\d_.*])|\\;\s*$`,
    // Other braces hold code.
    String.raw`\{(?:\d*|[\w./-]+(?:,[\w./-]*)+)\}`,
  ].join('|'),
  'uy',
);
/** PowerShell cannot parse a command's `<`, a quoted program, nor bash's `do` or `if`, and then runs nothing. */
const onlyBash =
  /(?<=[\w'"-]) <(?!#)|"\$\(cat <<|^(['"])[\w:\\/. ]+\1 -(?:Command|NoProfile|NoLogo) |(?:^|[;\n]) *(?:do|if) +[\w[]/iy;

/** Who may run a script, if they agree on its commands. */
export function shellsFor(script: string): 'bash' | 'both' | 'disagree' {
  for (let at = 0; at < script.length; at = sharedPiece.lastIndex) {
    onlyBash.lastIndex = sharedPiece.lastIndex = at;
    if (onlyBash.test(script)) return 'bash';
    if (!sharedPiece.test(script)) return 'disagree';
  }
  return 'both';
}

/** The path that PowerShell sees in a word, if it keeps backslashes that bash drops. */
export function pathForPowerShell(written: string): Shape | undefined {
  if (!written.includes('\\')) return undefined;
  const text = written.replace(/['"]/g, '');
  const bare = written.replace(/(\\[^])|'[^']*'|"(?:\\[^]|[^\\"])*"/g, '$1');
  return /\\[\p{L}\d_.*]/u.test(bare) || isOtherShare(text) ? asGlob(withSlashes(text)) : undefined;
}

const installedPowerShell =
  /^\/c\/(?:windows\/system32\/windowspowershell\/v1\.0|program files\/powershell\/7)\/(?=(?:pwsh|powershell)\.exe$)/i;

/** `.venv\Scripts\python.exe` is Python, and PowerShell is itself under its full path. */
export function asOnWindows(program: Word): Word {
  const path = program.shapes.at(-1) ?? '';
  if (!program.known || !path.endsWith('.exe')) return program;
  const slashed = resolvePath('.', withSlashes(path));
  return literal(installedPowerShell.test(slashed) ? win32.basename(slashed) : path);
}

/** Cmdlets and functions, under names that mean nothing to bash. */
const aliases = new Set(
  namesIn(`
    asnp cd.. cd~ chdir clhy cli clp clv cvpa dbp ebp epal epcsv epsn etsn exsn fhx fl ft fw gal gbp gcb gcm gcs
    gdr ghy gi gin gjb gl gm gmo gp gps gpv group gsn gsv gu gv gwmi h help ihy ipal ipcsv ipmo ipsn ise iwmi md
    measure mp nal ndr nmo npssc nsn nv ogv oh oss r rbp rcjb rcsn rdr rjb rmo rnp rp rsn rv rvpa rwmi sajb sal
    sasv sbp scb shcm sl spjb spsv stz sv swmi trcm wjb`),
);
const takesPaths = /^(?:(cat|type)|(rm|rmdir|cp|mv|mkdir)|(ls|dir)|cd|pushd|tee)$/;
const listOrProvider =
  /,|^(?:-\w+:)?(?:[\w.]+[\\/])?(?:env|environment|variable|function|alias|hk\w\w|registry|cert|certificate|wsman|filesystem):/i;

/** In PowerShell, these names stand for cmdlets, which take lists, providers and files from a pipe. */
export function judgeAlias(context: Context, args: readonly Word[]): Rating | undefined {
  const { name, text, input, state } = context;
  if (aliases.has(name.toLowerCase())) return otherCmdlet.does;
  const [isAlias, shows, changes, lists] = takesPaths.exec(name) ?? [];
  if (!isAlias) return undefined;
  if (someWordFits(args, listOrProvider) || (changes && input.piped)) return misread;
  if (!lists && args.some((one) => (one.known ? hasWildcard : isVague)(one.text))) return misread;
  if (shows && input.piped) state.addIndirectReader(text);
  return shows ? judgeReading(args, text, state) : undefined;
}
