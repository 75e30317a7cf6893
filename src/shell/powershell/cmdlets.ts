import { judgeReading } from '../operands.js';
import { hasWildcard, isCredential, isVague } from '../paths.js';
import { withSlashes } from '../places.js';
import { readOnly, readsCredentials, writesFile } from '../rating.js';
import type { WalkState } from '../walk-state.js';
import { asGlob, literal, namesIn } from '../word.js';
import { plainProperty, type Argument, type Command } from './syntax.js';

/**
 * Names, what they do, and the only parameters that they may have. `Name=` takes a value, and `Name<`
 * paths. Other words go to the first two. One without `|` might take paths from a pipe.
 */
const table = `
  Get-Content gc cat type: shows Path< LiteralPath< Raw Force TotalCount= Head= First= Tail= Last= Encoding=
  Select-String sls: shows Pattern= Path< LiteralPath< Context= Encoding= Exclude= SimpleMatch CaseSensitive NotMatch AllMatches List Quiet |
  Get-ChildItem gci ls dir: lists Path< Filter< LiteralPath< Include< Exclude= Depth= Recurse Force File Directory Hidden Name
  Get-Item gi Resolve-Path Test-Path Get-FileHash: lists Path< LiteralPath< Force Relative PathType= Algorithm=
  Set-Location cd sl: enters Path< LiteralPath<
  Set-Content Add-Content: writes Path< Value= LiteralPath< Encoding= NoNewline Force |
  Out-File: writes FilePath< Encoding= LiteralPath< Append NoNewline Force |
  New-Item ni: writes Path< ItemType= Value= Force
  mkdir md: writes Path< Force p<
  Where-Object where ?: filters Property= Value= eq ne gt ge lt le like notlike match notmatch |
  ForEach-Object foreach %: filters Process= |
  Sort-Object Group-Object: filters Property= Descending Unique NoElement |
  Select-Object select: informs Property= Unique ExpandProperty= First= Last= Skip= Index= |
  Measure-Object measure: informs Property= Line Word Character Sum |
  Format-Table ft Format-List fl: informs Property= AutoSize Wrap HideTableHeaders |
  Write-Output echo Write-Host: informs Object= NoNewline ForegroundColor= |
  Out-String Out-Null Out-Host: informs Stream Width= |
  Get-Command gcm Get-Process: informs Name= All Id=
  Get-Location pwd Get-Date Start-Sleep: informs Seconds= Milliseconds= Format=`;
const cmdlets = new Map(
  table.split('\n').flatMap((row) => {
    const [names = [], [does, ...parameters] = []] = row.toLowerCase().split(':').map(namesIn);
    return names.map((name) => [name, { does, parameters }] as const);
  }),
);

/** With other values these call a method, leave the folder, make a link or load a module. */
const allowedValues: Readonly<Record<string, RegExp>> = {
  'process=': /^\{/,
  'expandproperty=': new RegExp(`^${plainProperty}$`, 'i'),
  'filter<': /^[^\\/$]*$/,
  'itemtype=': /^(['"]?)(?:file|directory)\1$/i,
  'name=': /^(?:['"]?\w[\w.-]*['"]?(?:, ?|$))+$/,
};

/** Another machine, Git Bash's `/c/`, a provider such as `Env:` or an escape. */
const unsurePath = /^[\\/](?:[\\/?]|[a-z](?:[\\/]|$))|^\s|^[-+]?$|(?<!^[a-z]):|^[a-z]:(?![\\/])|`/i;

/** Pairs each argument with its parameter, or gives up. */
function bind(args: readonly Argument[], parameters: readonly string[]) {
  const bound: [string, Argument][] = [];
  const positional: Argument[] = [];
  const known = [...parameters, 'erroraction=', 'ea='];
  const rest = args.values();
  for (const argument of rest) {
    const given = /^-(\D.*)/s.exec(argument.written)?.[1]?.toLowerCase();
    const parameter = known.find((one) => one.replace(/[=<]$/, '') === given);
    if (given === undefined) positional.push(argument);
    else if (parameter === undefined) return undefined;
    else if (parameter !== given) {
      const { value } = rest.next();
      if (value === undefined || /^-\D/.test(value.written)) return undefined;
      bound.push([parameter, value]);
    }
  }
  const named = bound.map(([parameter]) => parameter.replace('literal', ''));
  const isOpen = (one: string) => /^(?!literal).*[=<]$/.test(one) && !named.includes(one);
  const [first, second = first] = parameters.slice(0, 2).filter(isOpen);
  if (!first || !second) return positional.length > 0 ? undefined : bound;
  return bound.concat(positional.map((argument, i) => [i > 0 ? second : first, argument]));
}

/** Undefined unless it is sure what the cmdlet does, and to which files. */
function pathsGiven({ args, pipedFrom, isNested }: Command, does: string, parameters: string[]) {
  const bound = bind(args, parameters);
  if (!bound || (pipedFrom && !parameters.includes('|'))) return undefined;
  const mayFitOthers = does === 'shows' ? isVague : hasWildcard;
  const paths: string[] = [];
  for (const [parameter, { written, values }] of bound) {
    if (allowedValues[parameter]?.test(written) === false) return undefined;
    // A block is judged where it stands, so it must run there.
    if (written.startsWith('{') && (does !== 'filters' || values.length > 1)) return undefined;
    for (const path of parameter.endsWith('<') ? values : []) {
      if (path === undefined || unsurePath.test(path)) return undefined;
      const isLiteral = parameter === 'literalpath<';
      if (!isLiteral && does !== 'lists' && mayFitOthers(path)) return undefined;
      paths.push(isLiteral ? withSlashes(path) : asGlob(withSlashes(path)));
    }
  }
  if (does === 'enters') return paths.length === 1 && !isNested ? paths : undefined;
  return does === 'writes' && paths.length === 0 ? undefined : paths;
}

/** Says whether it is a cmdlet of the table, called in a way that is understood. */
export function judgeCmdlet(command: Command, state: WalkState): boolean {
  const { text, name, args, pipedFrom } = command;
  const { does, parameters = [] } = cmdlets.get(name.toLowerCase()) ?? {};
  const given = does && pathsGiven(command, does, parameters);
  if (!given) return false;
  const files = given.map(literal);
  // What is listed may be read further down the pipe, so the folders that are searched count too.
  const searched = given.map((path) => path.replace(/(?<![^/])[^/]*[\uFDD2\uFDD3].*/s, '.'));
  const named = does === 'lists' ? new Set(['.', ...given, ...searched]) : given;
  const paths = [...named].flatMap((path) => state.weigh(literal(path)));
  const writes = does === 'writes' ? state.placesOf(files) : [];
  let rating = does === 'writes' ? writesFile : readOnly;
  if (does === 'shows') rating = judgeReading(files, text, state);
  if (does === 'shows' && pipedFrom) state.addIndirectReader(text);
  if (does === 'enters' && files[0]) state.moveTo(files[0]);
  if (does === 'enters' && isCredential(state.cwd)) rating = readsCredentials;
  const words = args.map(({ written, values }) => values[0] ?? written);
  state.add(text, rating, { argv: [name, ...words], paths, writes });
  return true;
}
