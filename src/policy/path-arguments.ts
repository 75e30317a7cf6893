import { isJsonObject, type Json, type JsonObject } from '../core/json.js';
import { maxWords, weightOf } from '../shell/limits.js';
import { withSlashes } from '../shell/places.js';
import { asGlob, type Shape } from '../shell/word.js';
import { Halt } from './consult.js';
import { resolvePath } from './selector.js';

const namesPath = /(?:path|file|filename|file_name|dir|directory|folder|glob|include)s?$/i;
const namesText =
  /(?:content|text|string|str|pattern|regexp?|query|prompt|plan|description|message|body|title|subject|comment|question|label|command|code|patch|diff|old|new|search|replace(?:ment)?|exclude|ignore)s?$|^(?:exclude|ignore)/i;
/** For all of a call's globs together, so that braces cannot multiply its size. */
const MAX_ALTERNATIVES = 1024;
const MAX_GLOB_LENGTH = 1024;

const pathOfUrl = (url: string) =>
  url
    .replace(/^file:(?:\/\/[^/]*)?/i, '')
    .replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));

/** Halts the decision on more paths than can be judged without keeping other callers waiting. */
export function limitPaths(weight: number): void {
  if (weight <= maxWords) return;
  const feedback = `The call names too many files: the limit is ${maxWords} words. Split it up.`;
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
    if (path !== undefined) limitPaths(paths.add(path).size);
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
export function pathsNamed(args: JsonObject, folders: readonly string[]): Shape[] {
  const named = alternativesOf(pathsIn(args));
  // Other text is quick to rule out, and may be a file's whole content.
  const weigh = (path: string) => (isPattern(path) ? 2 * weightOf(asGlob(path)) : 1);
  limitPaths(named.reduce((sum, path) => sum + weigh(path), 0) * folders.length);
  const written = named
    .filter((path) => !path.startsWith('!'))
    // Some tools drop blanks, and the `@` with which people mention a file.
    .flatMap((path) => [path, withSlashes(path).trim().replace(/^@/, '')]);
  const whole = [...new Set(written)].flatMap((path) =>
    /^[/~]/.test(path) ? path : [path, ...folders.map((folder) => `${folder}/${path}`)],
  );
  return [...new Set(whole.map((path) => resolvePath(path).replace(/\/$/, '')))].flatMap(shapesOf);
}
