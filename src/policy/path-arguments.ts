import { isJsonObject, type Json, type JsonObject } from '../core/json.js';
import { withSlashes, type FileTest } from '../shell/places.js';
import { asGlob, type Shape } from '../shell/word.js';
import { Halt } from './consult.js';
import { resolvePath } from './selector.js';

const namesPath = /(?:path|file|filename|file_name|dir|directory|folder|glob|include)s?$/i;
const namesText =
  /(?:content|text|string|str|pattern|regexp?|query|prompt|plan|description|message|body|title|subject|comment|question|label|command|code|patch|diff|old|new|search|replace(?:ment)?|exclude|ignore)s?$|^(?:exclude|ignore)/i;
/** For all of a call's globs together, so that braces cannot multiply its size. */
const MAX_ALTERNATIVES = 1024;
const MAX_GLOB_LENGTH = 1024;
/** For one call. It allows about 150,000 short values. */
const MAX_STEPS = 2 ** 20;

const pathOfUrl = (url: string) =>
  url
    .replace(/^file:(?:\/\/[^/]*)?/i, '')
    .replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));

/** Halts the decision on more paths than can be judged without keeping other callers waiting. */
export function limitPaths(weight: number, limit: number): void {
  if (weight <= limit) return;
  const feedback = 'The call names too many files, or values that could be files. Split it up.';
  throw new Halt({ outcome: 'too_large', feedback });
}

function asPath(text: string, name: string): string | undefined {
  if (/^file:/i.test(text)) return pathOfUrl(text);
  if (namesPath.test(name)) return text;
  const isProse = /\s/.test(text) && !/^(?:[/~.\\]|[a-z]:\\)[^\n]*$/i.test(text);
  return isProse || namesText.test(name) || /^https?:\/\//i.test(text) ? undefined : text;
}

/** Any text is taken for a path, however deep it lies, unless its name or its form says otherwise. */
function pathsIn(args: JsonObject): string[] {
  const paths = new Set<string>();
  const visit = (value: Json | undefined, name: string): void => {
    if (Array.isArray(value)) for (const item of value as readonly Json[]) visit(item, name);
    else if (isJsonObject(value)) for (const key of Object.keys(value)) visit(value[key], key);
    const path = typeof value === 'string' ? asPath(value, name) : undefined;
    if (path !== undefined) paths.add(path);
  };
  visit(args, '');
  return [...paths];
}

/** `*.{ts,env}` is two globs. So is `*.ts, .env`, to some tools. */
function alternativesOf(globs: readonly string[]): string[] {
  let left = MAX_ALTERNATIVES;
  const expand = (glob: string): string[] => {
    const braces = left > 0 && glob.length <= MAX_GLOB_LENGTH && /\{([^{}]*)\}/.exec(glob);
    if (!braces) return [glob];
    const items = (braces[1] ?? '').split(',');
    left -= items.length;
    return items.flatMap((item) => expand(glob.replace(braces[0], () => item)));
  };
  return globs
    .flatMap(expand)
    .flatMap((one) => (/[*?]/.test(one) ? [one, ...one.split(/[\s,]+/)] : one));
}

const isPattern = (path: string) => path.length <= MAX_GLOB_LENGTH && /[*?[]/.test(path);

/** `*.json` takes whatever is there, and is aimed at no file. */
function shapesOf(path: string): Shape[] {
  if (!isPattern(path)) return [path];
  const isAimed = !/(?:^|\/)\*+(?:\.\w+)?$/.test(path);
  return [path, path.replaceAll('*', ''), ...(isAimed ? [asGlob(path)] : [])];
}

/** Every path that a call's arguments may stand for, on POSIX or Windows, from these folders. */
function* pathsNamed(args: JsonObject, folders: readonly string[]): Generator<string> {
  for (const written of alternativesOf(pathsIn(args))) {
    if (written.startsWith('!')) continue;
    // Some tools drop blanks, and the `@` with which people mention a file.
    const respelt = withSlashes(written).trim().replace(/^@/, '');
    for (const path of respelt === written ? [written] : [written, respelt]) {
      yield path;
      if (!/^[/~]/.test(path)) for (const folder of folders) yield `${folder}/${path}`;
    }
  }
}

/** Reads a call's arguments once, to say of each deny rule whether they may name one of its files. */
export function fileFinder(args: JsonObject, folders: readonly string[]) {
  let steps = 0;
  const spend = (more: number) => limitPaths((steps += more), MAX_STEPS);
  const onTrial = (part: Shape) => spend(12 + part.length / 2);
  const shapes: Shape[] = [];
  for (const path of pathsNamed(args, folders)) {
    spend(2 + path.length / 32 + (isPattern(path) ? 2 * path.split('/').length : 0));
    shapes.push(...shapesOf(resolvePath(path).replace(/\/$/, '')));
  }
  return (isFile: FileTest): boolean => shapes.some((shape) => isFile(shape, onTrial));
}
