// Bundles the `postern` command, whose start is nearly all finding and loading modules.
import { readFile } from 'node:fs/promises';
import { asCommonJs, bundle, dependencies } from './esbuild.js';

/**
 * These are many files, and none speaks to a network, a store or a key. Every package that does is
 * loaded from node_modules, where its users' updates reach it.
 */
const bundled = [
  '@opentelemetry/api',
  'commander',
  'lru-cache',
  'p-limit',
  'prom-client',
  'smol-toml',
  'zod',
];

/** esbuild keeps all of `z`, with its messages in 50 languages, unless it is the module itself. */
const onlyUsedZod = {
  name: 'only-used-zod',
  setup: (build) =>
    build.onLoad({ filter: /dist.(src|middleware).+\.js$/ }, async ({ path }) => ({
      contents: (await readFile(path, 'utf8')).replace("{ z } from 'zod'", "* as z from 'zod'"),
    })),
};

// The MCP client is 13 MB with all that it installs, and only `postern policy` needs a part of it.
await bundle({
  entryPoints: ['src/cli/draft/mcp-client.ts'],
  outdir: 'dist/src/cli/draft',
  minify: true,
  platform: 'node',
  format: 'esm',
  external: dependencies,
});

// As CommonJS, one file can load a package only once it is needed. Not minified, for stack traces.
await bundle({
  entryPoints: ['dist/src/cli/program.js'],
  outfile: 'dist/src/cli/program.cjs',
  ...asCommonJs,
  plugins: [onlyUsedZod],
  mainFields: ['module', 'main'],
  external: [
    ...dependencies.filter((name) => !bundled.includes(name)),
    './dist/src/cli/draft/mcp-client.js',
  ],
});

// `postern hook` starts twice for each tool call, and one file loads sooner than five.
await bundle({
  entryPoints: ['src/cli/main.ts'],
  outdir: 'dist/src/cli',
  platform: 'node',
  format: 'esm',
  external: ['./program.js'],
});
