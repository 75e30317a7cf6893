// What every bundle of the build has in common.
import { cp, readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

export const root = fileURLToPath(new URL('..', import.meta.url));

export const manifestIn = async (folder) =>
  JSON.parse(await readFile(join(root, folder, 'package.json'), 'utf8'));

export const dependencies = Object.keys((await manifestIn('.')).dependencies);

export const asCommonJs = {
  platform: 'node',
  format: 'cjs',
  supported: { 'dynamic-import': false },
  // Its only reader is `createRequire`, which also takes a path.
  define: { 'import.meta.url': '__filename' },
};

const packageOf = (file) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(file) ?? [];

/** Also puts in dist/licenses the licence of each package that it takes a part of. */
export async function bundle(options) {
  const { metafile } = await build({
    absWorkingDir: root,
    bundle: true,
    metafile: true,
    logLevel: 'warning',
    ...options,
  });
  const bundled = new Map(Object.keys(metafile.inputs).map((file) => packageOf(file).slice(0, 2)));
  bundled.delete(undefined);
  for (const [folder, name] of bundled) {
    const license = (await readdir(join(root, folder))).find((file) => /^licen[cs]e/i.test(file));
    await cp(join(root, folder, license), join(root, 'dist/licenses', `${name}.txt`));
  }
}
