// Builds what browsers load into dist/web: the console, the API reference and the demo's chat page.
import { cp } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = new URL('../', import.meta.url);

await build({
  absWorkingDir: fileURLToPath(root),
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
  bundle: true,
  minify: true,
  format: 'esm',
  mainFields: ['module', 'main'],
  target: ['chrome120', 'firefox120', 'safari17.4'],
  logLevel: 'warning',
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
    new URL(`dist/web/docs/${name}`, root),
  );
}
for (const name of ['preact', 'eventsource-parser']) {
  await cp(
    new URL(`node_modules/${name}/LICENSE`, root),
    new URL(`dist/web/licenses/${name}.txt`, root),
  );
}
await cp(
  new URL('node_modules/jsonc-parser/LICENSE.md', root),
  new URL('dist/web/licenses/jsonc-parser.txt', root),
);
