// Builds dist/cjs for loaders that cannot `require` an ES module, as jest's cannot. Node itself can,
// and takes the `module-sync` export, so that a program never holds two copies.
import { cp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { asCommonJs, bundle, dependencies, manifestIn, root } from './esbuild.js';

const out = join(root, 'dist/cjs');

/** Dependencies that are ES modules alone must be bundled. The rest stay where they are. */
const external = [];
for (const name of dependencies) {
  const { type, exports = {} } = await manifestIn(`node_modules/${name}`);
  if (type !== 'module' || JSON.stringify(exports).includes('"require"')) external.push(name);
}

await bundle({
  entryPoints: {
    index: 'src/index.ts',
    client: 'src/client/index.ts',
    testing: 'src/testing/index.ts',
  },
  outdir: out,
  outExtension: { '.js': '.cjs' },
  ...asCommonJs,
  external,
});

// TypeScript takes a declaration's format from the nearest package.json.
for (const folder of ['src', 'middleware']) {
  await cp(join(root, 'dist', folder), join(out, 'types', folder), {
    recursive: true,
    filter: (path) => !path.endsWith('.js'),
  });
}
await writeFile(join(out, 'types/package.json'), '{ "type": "commonjs" }\n');
