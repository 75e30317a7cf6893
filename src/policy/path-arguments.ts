import { isJsonObject, type Json, type JsonObject } from '../core/json.js';
import { withSlashes, type FileTest } from '../shell/places.js';
import { asGlob, type Shape } from '../shell/word.js';
import { pathEnding } from './argument-names.js';
import { Halt } from './consult.js';
import { pathSieve } from './path-sieve.js';
import type { DenyRule } from './policy.js';
import { resolvePath } from './selector.js';

const namesGlob = /(?:glob|include)s?$/i;
const namesText =
  /(?:content|text|string|str|pattern|regexp?|query|prompt|plan|description|message|body|title|subject|comment|question|label|command|code|patch|diff|old|new|search|replace(?:ment)?|exclude|ignore)s?$|^(?:exclude|ignore)/i;
/** For all of a call's values that may be no paths, so that braces cannot multiply its size. */
const MAX_ALTERNATIVES = 1024;
const MAX_GLOB_LENGTH = 1024;
/** For one call. It allows about 150,000 short values, or 10,000 that get through the sieve. */
const MAX_STEPS = 80_000;
/** These take less time to test than a sieve does to make. */
const FEW_VALUES = 64;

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

/** What an argument's name says that it holds. */
type Kind = 'path' | 'text' | 'any';

interface Value {
  readonly text: string;
  readonly kind: Kind;
}

const kindOf = (name: string): Kind =>
  pathEnding.test(name) || namesGlob.test(name) ? 'path' : namesText.test(name) ? 'text' : 'any';

function mayBePath(text: string, kind: Kind): boolean {
  if (kind !== 'any') return kind === 'path';
  const isProse = /\s/.test(text) && !/^(?:[/~.\\]|[a-z]:\\)[^\n]*$/i.test(text);
  return !isProse && !/^https?:\/\//i.test(text);
}

/** Any text is taken for a path, however deep it lies, unless its name or its form says otherwise. */
function pathsIn(args: JsonObject, spend: (steps: number) => void): Value[] {
  const paths: Value[] = [];
  const kinds = new Map<string, Kind>();
  const visit = (value: Json | undefined, name: string): void => {
    if (typeof value === 'string') {
      let kind = kinds.get(name);
      if (!kind) {
        spend(0.5);
        kinds.set(name, (kind = kindOf(name)));
      }
      const isUrl = /^file:/i.test(value);
      const isRepeated = value === paths.at(-1)?.text && kind === paths.at(-1)?.kind;
      if (!isUrl && (!mayBePath(value, kind) || isRepeated)) return;
      const isLongGlob = value.length > 256 && /[*?[]/.test(value);
      spend(0.45 + value.length / (isUrl ? 8 : isLongGlob ? 24 : 160));
      paths.push({ text: isUrl ? pathOfUrl(value) : value, kind });
    } else if (Array.isArray(value)) for (const item of value as readonly Json[]) visit(item, name);
    else if (isJsonObject(value)) for (const key of Object.keys(value)) visit(value[key], key);
  };
  visit(args, '');
  return paths;
}

/** `*.{ts,env}` is two globs. What is surely a path is expanded whole, or its call is refused. */
function alternativesOf(values: readonly Value[], spend: (steps: number) => void): string[] {
  const alternatives: string[] = [];
  const expanded = new Set<string>();
  let left = MAX_ALTERNATIVES;
  const expand = (glob: string, isPath: boolean): void => {
    if (isPath && /[{*?[]/.test(glob)) limitPaths(glob.length, MAX_GLOB_LENGTH);
    const fits = isPath || (left > 0 && glob.length <= MAX_GLOB_LENGTH);
    const braces = fits && /\{([^{}]*)\}/.exec(glob);
    if (!braces) alternatives.push(glob);
    if (!braces || expanded.has(glob)) return;
    expanded.add(glob);
    const items = (braces[1] ?? '').split(',');
    if (isPath) spend(items.length * (2 + glob.length / 32));
    else left -= items.length;
    for (const item of items)
      expand(
        glob.replace(braces[0], () => item),
        isPath,
      );
  };
  for (const { text, kind } of values) expand(text, kind === 'path');
  return alternatives;
}

const isPattern = (path: string) => path.length <= MAX_GLOB_LENGTH && /[*?[]/.test(path);

/** `*.json` takes whatever is there, and is aimed at no file. Nor is a masked number, `****5519`. */
function shapesOf(path: string): Shape[] {
  if (!isPattern(path)) return [path];
  const isAimed = !/(?:^|\/)(?:\*+(?:\.\w+)?|\*{3,}\d+)$/.test(path);
  return [path, path.replaceAll('*', ''), ...(isAimed ? [asGlob(path.replace(/\*+/g, '*'))] : [])];
}

/** Every path that a value may stand for, on POSIX or Windows, from these folders. */
function* pathsNamed(value: string, folders: readonly string[]): Generator<string> {
  // To some tools, `*.ts, .env` is two globs.
  const items = /[*?]/.test(value) ? value.split(/[\s,]+/) : [];
  for (const written of items.length > 1 ? [value, ...items] : [value]) {
    if (written.startsWith('!')) continue;
    // Some tools drop blanks, and the `@` with which people mention a file.
    const respelt = withSlashes(written).trim().replace(/^@/, '');
    for (const path of respelt === written ? [written] : [written, respelt]) {
      yield path;
      if (!/^[/~]/.test(path)) for (const folder of folders) yield `${folder}/${path}`;
    }
  }
}

/** Reads a call's arguments once, to say of each of these rules whether they may name one of its files. */
export function fileFinder(
  args: JsonObject,
  folders: readonly string[],
  rules: readonly DenyRule[],
) {
  let steps = 0;
  const spend = (more: number) => limitPaths((steps += more), MAX_STEPS);
  const onTrial = (part: Shape) => spend(6 + part.length / 2);

  const values = alternativesOf(pathsIn(args, spend), spend);
  const isSmall =
    values.length <= FEW_VALUES && values.every((one) => one.length <= MAX_GLOB_LENGTH);
  const patterns = () => rules.flatMap(({ files }) => files?.patterns ?? []);
  if (!isSmall) spend(64 * folders.length);
  const mayFit = isSmall ? undefined : pathSieve(patterns(), folders);

  const shapes: Shape[] = [];
  const seen = new Set<string>();
  for (const value of values) {
    if (mayFit?.(value) === false || seen.has(value)) continue;
    seen.add(value);
    spend(value.length / (/[*?\\]/.test(value) ? 8 : 32));
    for (const path of pathsNamed(value, folders)) {
      spend(2 + path.length / 96 + (isPattern(path) ? 2 + path.split('/').length : 0));
      shapes.push(...shapesOf(resolvePath(path).replace(/\/$/, '')));
    }
  }
  return (isFile: FileTest): boolean => shapes.some((shape) => isFile(shape, onTrial));
}
