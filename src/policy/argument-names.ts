/**
 * One spelling for the names that some server reads as one: `BCC` and `bcc[]`, `fileId` and
 * `file_id`, `with[0][email]` and `with.email`.
 */
export function plainName(name: string): string {
  return name
    .toUpperCase()
    .toLowerCase()
    .replace(/\[\d*\]|[\]\s_-]/g, '')
    .replaceAll('[', '.');
}

/** Whether a path is this argument, or a part of it. Both are plain names. */
export function isWithin(path: string, argument: string): boolean {
  return path === argument || path.startsWith(`${argument}.`);
}

/** How the name of an argument that holds a path ends. */
export const pathEnding = /(?:path|file(?:_?name|path)?|dir|directory|folder|root)s?$/i;
