import type { Json, JsonObject } from '../core/json.js';
import { hostOf } from '../shell/hosts.js';
import { maxWords, weightOfChange } from '../shell/limits.js';
import {
  climbsToCredentials,
  isCredential,
  maxPathLength,
  spansCredentials,
} from '../shell/paths.js';
import { hasShortName, isOtherShare, isWindowsPath, locate, projectAt } from '../shell/places.js';
import { ANY } from '../shell/word.js';
import { isWithin, pathEnding, plainName } from './argument-names.js';
import { limitPaths } from './path-arguments.js';
import type { Call } from './types.js';

// Where a call runs, which files it changes, and where it goes.

const folderArgument = /^(?:cwd|workdir|working_?dir(?:ectory)?)$/i;
const placeArgument = new RegExp(`cwds?$|${pathEnding.source}`, 'i');

/** The folder that it starts in, then any that it asks for. A tool may ignore those. */
export function foldersOf({ cwd, arguments: args }: Call, workspace?: string): string[] {
  const start = cwd ?? workspace ?? '.';
  const folders = [locate('.', start)];
  for (const name in args) {
    const value = args[name] ?? '';
    if (value === '' || !folderArgument.test(name)) continue;
    folders.push(typeof value === 'string' ? locate(start, value) : ANY);
  }
  return folders;
}

/** The call's folder, and the texts of the arguments with such a name. */
const placesNamed = ({ cwd, arguments: args }: Call, names: RegExp): string[] =>
  [cwd, ...Object.keys(args).flatMap((name) => (names.test(name) ? args[name] : []))].filter(
    (place) => typeof place === 'string',
  );

export const comesFromWindows = (call: Call, workspace = ''): boolean =>
  [workspace, ...placesNamed(call, folderArgument)].some(isWindowsPath);

/** On Windows, merely opening `\\host\a` sends that host a name, and the user's login. */
export function sharesReached(call: Call, workspace?: string): (string | undefined)[] {
  const project = projectAt(workspace);
  return placesNamed(call, placeArgument)
    .filter((path) => isOtherShare(path, project))
    .map((path) => hostOf(path.split(/[\\/]/, 3)[2] ?? ''));
}

export const usesShortName = (call: Call) => placesNamed(call, placeArgument).some(hasShortName);

/** Each item of these arguments. One that is no text could mean anything, and so could none. */
function itemsOf(args: JsonObject, names: readonly string[]): (string | undefined)[] {
  // Go and .NET tools take `Path` for `path`, and others `path[]`.
  const given = Object.keys(args).filter((key) =>
    names.some((name) => isWithin(plainName(key), plainName(name))),
  );
  const items = given.flatMap((key): Json => args[key] ?? []);
  if (items.length === 0) return [undefined];
  return items.map((item) => (typeof item === 'string' ? item : undefined));
}

/** The folders from which a tool may take a relative path. */
function startingPoints(call: Call, workspace: string | undefined): string[] {
  return [call.cwd ?? workspace ?? '.', ...foldersOf(call, workspace).slice(1)];
}

function limitFiles(paths: readonly (string | undefined)[], folders: readonly string[]): void {
  const weight = paths.reduce((sum, path = '') => sum + weightOfChange(path), 0);
  limitPaths(weight * folders.length, maxWords);
}

export function filesWritten(call: Call, names: readonly string[], workspace?: string): string[] {
  const folders = startingPoints(call, workspace);
  const paths = itemsOf(call.arguments, names);
  limitFiles(paths, folders);
  return paths.flatMap((path) => (path ? folders.map((folder) => locate(folder, path)) : ANY));
}

const wildcardOnward = /(?<=^|[\\/])[^\\/*?[{]*[*?[{].*/s;
/** It is absent, or a glob that excludes. */
const namesNothing = /^$|^!(?!.*\.\.)/s;

/** Whether it would show a credential file, or search a folder such as `~` that has some below it. */
export function searchesCredentials(
  call: Call,
  names: readonly string[],
  workspace?: string,
): boolean {
  let folders = startingPoints(call, workspace);
  for (const name of names) {
    // Some tools drop blanks, and the `@` with which people mention a file.
    const paths = itemsOf(call.arguments, [name]).map((path = '') => path.trim().replace(/^@/, ''));
    limitFiles(paths, folders);
    // The dots of so long a path are not resolved, so it could lead anywhere.
    const mayShow = (path: string) =>
      path.length > maxPathLength || folders.some((folder) => isCredential(locate(folder, path)));
    if (paths.some((path) => !namesNothing.test(path) && mayShow(path))) return true;
    // It picks files at any depth, so the whole folder is still searched.
    if (name === 'glob') continue;
    const tops = paths.map((path) => path.replace(wildcardOnward, '') || '.');
    folders = folders.flatMap((folder) => tops.map((top) => locate(folder, top)));
  }
  return folders.some((folder) => spansCredentials(folder) || climbsToCredentials(folder));
}

/** Undefined stands for an address whose host is in doubt. */
export function hostsReached(args: JsonObject, names: readonly string[]): (string | undefined)[] {
  if (names.length === 0) return [];
  return [...new Set(itemsOf(args, names).map((item) => item && hostOf(item)))];
}
