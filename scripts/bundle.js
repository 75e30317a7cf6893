// The build's second step, after tsc. It bundles what browsers load into dist/web, then the rest.
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { bundle, root } from './esbuild.js';

await bundle({
  entryPoints: [
    { in: 'src/console/index.html', out: 'console/index' },
    { in: 'src/console/icon.svg', out: 'console/icon' },
    { in: 'src/console/main.tsx', out: 'console/main' },
    { in: 'src/console/styles/main.css', out: 'console/main' },
    { in: 'src/console/reference/index.html', out: 'docs/index' },
    { in: 'src/console/reference/main.ts', out: 'docs/main' },
    { in: 'src/demo/page/index.html', out: 'demo/index' },
    { in: 'src/demo/page/main.tsx', out: 'demo/main' },
    { in: 'src/demo/page/main.css', out: 'demo/main' },
  ],
  outdir: 'dist/web',
  loader: { '.html': 'copy', '.svg': 'copy' },
  minify: true,
  format: 'esm',
  mainFields: ['module', 'main'],
  target: ['chrome120', 'firefox120', 'safari17.4'],
});

// Copied, because the package that holds them reports each install to its makers.
const swaggerFiles = [
  'swagger-ui-bundle.js',
  'swagger-ui-bundle.js.LICENSE.txt',
  'swagger-ui.css',
  'LICENSE',
  'NOTICE',
];
for (const name of swaggerFiles) {
  await cp(
    new URL(import.meta.resolve(`swagger-ui-dist/${name}`)),
    join(root, 'dist/web/docs', name),
  );
}

await import('./command.js');
await import('./commonjs.js');
