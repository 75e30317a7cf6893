import { judgeReading } from '../operands.js';
import { familyOfTool } from '../own-code.js';
import { withSlashes } from '../places.js';
import { egress, type Invocation, type Program, type Table } from '../program.js';
import { combine, inlineCode, mutating, readOnly, unproven, type Rating } from '../rating.js';
import { asGlob, literal, namesIn } from '../word.js';

// Of PowerShell, only pipelines of reading cmdlets with literal arguments are understood.

const showsFiles = namesIn('Get-Content Select-String');
const takesPaths = namesIn(
  'Get-Content Get-ChildItem Get-Item Test-Path Resolve-Path Get-FileHash',
);
const cmdlets = namesIn(`
  ${takesPaths.join(' ')} Select-String Select-Object Where-Object Sort-Object Group-Object
  Measure-Object Format-List Format-Table Out-String Out-Null Write-Output Write-Host
  Get-Location Get-Date Get-Process
`);

const parameters = (names: string) => new RegExp(`^-(?:${namesIn(names).join('|')})$`, 'i');
const switches = parameters(`
  Raw Force Recurse File Directory Name Hidden SimpleMatch CaseSensitive NotMatch AllMatches List Quiet
  Unique Descending Line Word Character Sum AutoSize Wrap eq ne gt lt like notlike match
`);
const pathParameters = parameters('Path LiteralPath Filter Include');
const otherParameters = parameters(`
  Pattern Exclude Encoding TotalCount Head Tail First Last Skip Index Depth Context Property
  PathType Algorithm Format Width ErrorAction
`);
/** Others lead on to anything, such as a process's environment. */
const plainProperty =
  /^(?:Name|FullName|BaseName|Path|Line|LineNumber|Lines|Length|Count|Id|Hash)$/i;

/** A literal that ends at the same place for bash, which may be the one to run it. */
const item = String.raw`'[^']*'|"[^"$\x60]*(?<!\\)"|[^\s'"$\x60(){}@<>&#,;|]+`;
const items = new RegExp(item, 'g');
const token = new RegExp(
  String.raw` *(?:([;|\n])|((?:${item})(?: *, *(?:${item}))*)(?![^ ;|\n]))`,
  'gy',
);
/** PowerShell takes typographic quotes and dashes for plain ones, and has more blanks and line ends. */
const misleading = /[\u2010-\u201F]|(?![ \n])[\p{Cc}\p{Z}]|--%/u;
const maxLength = 4096;

interface Cmdlet {
  readonly argv: string[];
  readonly piped: boolean;
}

function cmdletsIn(source: string, piped = false): Cmdlet[] | undefined {
  if (source.length > maxLength || misleading.test(source)) return undefined;
  const found: Cmdlet[] = [{ argv: [], piped }];
  let end = 0;
  for (const [text, separator, word] of source.matchAll(token)) {
    end += text.length;
    if (word) found.at(-1)?.argv.push(word);
    // A pipeline goes on over a line break.
    else if (found.at(-1)?.argv.length || separator === '|') {
      found.push({ argv: [], piped: separator === '|' });
    }
  }
  return end < source.trimEnd().length ? undefined : found.filter(({ argv }) => argv.length > 0);
}

/** Undefined unless it only reads, and it is sure which files. */
function pathsRead({ argv: [name = '', ...args], piped }: Cmdlet): string[] | undefined {
  if (!cmdlets.includes(name) || (piped && takesPaths.includes(name))) return undefined;
  const named: string[] = [];
  const positional: string[] = [];
  for (let i = 0; i < args.length; i++) {
    const word = args[i] ?? '';
    if (!word.startsWith('-')) positional.push(word);
    else if (pathParameters.test(word)) named.push(args[++i] ?? '');
    else if (otherParameters.test(word)) i++;
    else if (/^-ExpandProperty$/i.test(word) && plainProperty.test(args[i + 1] ?? '')) i++;
    else if (!switches.test(word)) return undefined;
  }
  if (name !== 'Select-String' && !takesPaths.includes(name)) return [];
  if (name === 'Select-String' && !args.some((word) => /^-pattern$/i.test(word)))
    positional.shift();
  const paths = [...named, ...positional]
    .flatMap((list) => list.match(items) ?? [])
    .map((path) => path.replace(/^['"]|['"]$/g, ''));
  // Another machine, a provider such as `Env:`, a short name, or a wildcard that takes dotfiles.
  const isUnsure = (path: string) =>
    /^[\\/]{2}|^[\\/]\?|^\s|(?<!^[a-z]):|^[a-z]:(?![\\/])|~\d/i.test(path) ||
    (showsFiles.includes(name) && /[*?[]/.test(path.replace(/(?<![^\\/])\*\.\w+$/, '')));
  return paths.some(isUnsure) ? undefined : paths.map(withSlashes);
}

/** The cmdlets of each reading of a script, if all of them only read. */
function readingsOf(sources: readonly string[], piped?: boolean): Cmdlet[] | undefined {
  const found = sources.flatMap((source) => cmdletsIn(source, piped) ?? [undefined]);
  return found.every((one) => one && pathsRead(one)) ? (found as Cmdlet[]) : undefined;
}

function judgeCmdlet(cmdlet: Cmdlet, { state, text }: Invocation): Rating {
  const { argv, piped } = cmdlet;
  const [name = ''] = argv;
  const files = (pathsRead(cmdlet) ?? []).map((path) => literal(asGlob(path)));
  const listed = name === 'Get-ChildItem' ? [literal('.'), ...files] : files;
  state.add(text, readOnly, { argv, paths: listed.flatMap((file) => state.weigh(file)) });
  if (!showsFiles.includes(name)) return readOnly;
  if (piped) state.addIndirectReader(text);
  return judgeReading(files, text, state);
}

const readsOnly = (find: (call: Invocation) => Cmdlet[] | undefined): Program => ({
  does: readOnly,
  operands: 'names',
  only: (call) => find(call) !== undefined,
  check: (call) => find(call)?.reduce((all, one) => combine(all, judgeCmdlet(one, call)), readOnly),
});

/** What follows this flag, if only harmless ones come before it. */
function after({ args }: Invocation, flag: RegExp) {
  const at = args.findIndex(({ text }) => flag.test(text));
  const before = args.slice(0, at).map(({ text }) => ` ${text}`);
  const harmless = /^(?: -(?:NoProfile|NoLogo|NonInteractive|ExecutionPolicy \w+))*$/i;
  return at >= 0 && harmless.test(before.join('')) ? args.slice(at + 1) : [];
}

function commandGiven(call: Invocation): Cmdlet[] | undefined {
  const [script, another] = after(call, /^-c(?:ommand)?$/i);
  if (!script?.known || another || call.input.piped) return undefined;
  // Double quotes may be lost on the way to a Windows program.
  return readingsOf([script.text, script.text.replaceAll('"', '')]);
}

function familyOfFile(call: Invocation): string | undefined {
  const [file, first] = after(call, /^-File$/i);
  return file && familyOfTool(literal(withSlashes(file.text)), first, call.state);
}

/** Its parameters decide what it does, and to which files. */
export const otherCmdlet: Program = {
  does: unproven('is a Windows command that cannot be checked'),
};

export const isCmdlet = (name: string): boolean =>
  /^[A-Z][A-Za-z]+-[A-Z][A-Za-z]+$/.test(name) ||
  /^(?:add|clear|copy|foreach|get|invoke|move|new|out|remove|rename|set|start|stop)-[a-z]+$/i.test(
    name,
  );

export const powershell: Table = {
  [cmdlets.join(' ')]: {
    ...otherCmdlet,
    forms: [readsOnly(({ text, input }) => readingsOf([text], input.piped))],
  },
  'pwsh powershell pwsh.exe powershell.exe': {
    does: inlineCode,
    valued: '-c= -Command=',
    scriptFlags: '-c -Command',
    forms: [
      readsOnly(commandGiven),
      {
        does: mutating('runs a script'),
        family: familyOfFile,
        only: (call) => !!familyOfFile(call),
      },
    ],
  },
  [`del erase rd ri ni mi cpi rni move copy ren sc ac clc si sp start saps spps icm ii gc gci sls
    foreach % reg robocopy xcopy taskkill icacls takeown schtasks setx`]: otherCmdlet,
  'invoke-webrequest invoke-restmethod iwr irm install-module install-package start-bitstransfer':
    egress,
};
