import { win32 } from 'node:path';
import type { Context } from './judge.js';
import { judgeReading } from './operands.js';
import { isOnDrive, resolvePath } from './paths.js';
import { isInside, withSlashes } from './places.js';
import { opaque, type Rating } from './rating.js';
import { asGlob, literal, someWordFits, type Shape, type Word } from './word.js';

// On Windows a script goes to Git Bash or to PowerShell, and the call does not say which. It is
// judged as bash, and these rules find where that would not hold for PowerShell.

export const misread = opaque('could do something else in PowerShell than in bash');
export const reachesShare = opaque('may reach a share on another machine');

/** `$env:KEY` and `${C:\a}` are no plain variables. */
const variable = String.raw`\$(?:\w+(?![\w:])|\{\w+(?:\[\d\])?\}|\?(?![\w:]))`;
const plain = String.raw`[^\\'"\x60$#@<(){},;\u2010-\u201F\p{Cc}\p{Z}]`;
/** `--%` ends parsing, `>a/../b` can be the path of a program, and `exit a` runs `a`. */
const special = String.raw`--%|>[^\s>]*\.\.|(?:exit|return|break|continue)\b(?<=(?:^|[;&|\n(])\s*\w+)(?! *(?:\d+ *)?(?:$|[;\n)]))`;
const substitution = String.raw`\$\((?:(?!${special})${plain}| )*\)`;

/** A piece of a script that ends at the same place for both shells, and hides no command from bash. */
const sharedPiece = new RegExp(
  [
    String.raw`(?:(?!${special})${plain})+|[ \t\n;)]|,(?!\s)|@(?=[\w{])`,
    String.raw`(?:(?<=[\s/=])|(?!\$\{))${variable}`,
    // Brackets hold code in both only where a command starts.
    String.raw`(?:\$|(?<=^|[;&|\n] ?))\((?!\()`,
    // What PowerShell is given is judged with its double quotes and without.
    String.raw`(?=')(?<=^(?:pwsh|powershell)[\w. -]{1,99})(?:'[^'\u2018-\u201B]*'(?:"'")?)+$`,
    // PowerShell 5 loses double quotes on the way to a program, which can bare a flag.
    String.raw`'(?![^'"]*"(?:[^']*[\s"])?-)[^'\u2018-\u201B]*'`,
    String.raw`"(?:\\?[^\\"\x60$\u201C-\u201E]|\\\\|\\?\$(?=[\s"\\|)/])|${variable}|${substitution})*"(?!")`,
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

/** `\\host\a`, `//host.example` and `\??\UNC\host`, also as the value of a flag. */
const share =
  /^(?:-[\w-]+[=:]?)?(?:[\\/]{2}(?:[.?][\\/](?![a-z]:)|[\p{L}\d_\uFDD0][^\s\\/.]*(?:[\\/]|\.\w))|[\\/]\?\?[\\/])/iu;

/** Whether it is on a share, and outside the workspace. */
export function isOtherShare(path: Shape, project: string | undefined): boolean {
  if (!share.test(path)) return false;
  if (project === undefined || isOnDrive(project)) return true;
  return !isInside(project, `${resolvePath('/', withSlashes(path))}/`);
}

/** The path that PowerShell sees in a word, if it keeps backslashes that bash drops. */
export function pathForPowerShell(written: string): Shape | undefined {
  if (!written.includes('\\')) return undefined;
  const text = written.replace(/['"]/g, '');
  const bare = written.replace(/(\\[^])|'[^']*'|"(?:\\[^]|[^\\"])*"/g, '$1');
  return /\\[\p{L}\d_.*]/u.test(bare) || share.test(text) ? asGlob(withSlashes(text)) : undefined;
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

const showsFiles = /^(?:cat|type)$/;
const changesFiles = /^(?:rm|rmdir|cp|mv|mkdir)$/;
const takesPaths = /^(?:ls|dir|cd|pushd|tee)$/;
const listOrProvider =
  /,|^(?:-\w+:)?(?:[\w.]+[\\/])?(?:env|environment|variable|function|alias|hk\w\w|registry|cert|certificate|wsman|filesystem):/i;
/** There a wildcard takes dotfiles too, and works in quotes. `*.md` says what it takes. */
const hasWildcard = ({ text }: Word) => /[*?[]/.test(win32.basename(text).replace(/^\*\.\w+$/, ''));

/** In PowerShell, these names stand for cmdlets, which take lists, providers and files from a pipe. */
export function judgeAlias(
  { name, text, input, state }: Context,
  args: readonly Word[],
): Rating | undefined {
  const [shows, changes] = [showsFiles.test(name), changesFiles.test(name)];
  if (!shows && !changes && !takesPaths.test(name)) return undefined;
  if (someWordFits(args, listOrProvider) || (changes && input.piped)) return misread;
  if ((shows || changes) && args.some(hasWildcard)) return misread;
  if (!shows) return undefined;
  if (input.piped) state.addIndirectReader(text);
  return judgeReading(args, text, state);
}
