import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const root = dirname(createRequire(import.meta.url).resolve('postern/package.json'));

/** A file that ships in the package, found alike from the source and from the build. */
export function packagePath(relative: string): string {
  return join(root, relative);
}
