import { availableParallelism } from 'node:os';

const shared = {
  testEnvironment: 'node',
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2022' } }] },
  // Source imports name the built file, as Node needs them to.
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  modulePathIgnorePatterns: ['<rootDir>/dist', '<rootDir>/bench'],
};

/** These need more than Node, or more time than `npm test` has. */
const otherSuites = {
  // A process for each test.
  commands: [
    'cli',
    'demo',
    'adapters/mcp/stdio',
    'conversations/transfer',
    'guard/audit-list',
    'identity/stored-keys',
    'limits/limits',
    'store/sqlite-file',
    'store/audit',
    'testing/manual',
  ],
  postgres: ['postgres'],
  browser: ['browser'],
  interop: ['interop'],
  stress: ['stress'],
  soak: ['soak'],
};

/** These run once on each store. */
const alsoOnPostgres = ['guard/!(consults)', 'stress/crash', 'browser/trouble'];

/** Takes a folder, or a file without its ending. */
const globOf = (name) => `**/test/${name}{,/**/*}.test.ts`;
const project = (displayName, testMatch, more) => ({ ...shared, displayName, testMatch, ...more });

const { postgres, ...onSqlite } = otherSuites;
const elsewhere = Object.values(otherSuites).flat().map(globOf);

export default {
  testTimeout: 30_000,
  // Tests mostly wait, on sockets and child processes, so there is room for one more than the cores.
  maxWorkers: Math.min(availableParallelism() + 1, 8),
  projects: [
    project('default', [globOf('*'), ...elsewhere.map((glob) => `!${glob}`)]),
    ...Object.entries(onSqlite).map(([name, tests]) => project(name, tests.map(globOf))),
    project('postgres', [...postgres, ...alsoOnPostgres].map(globOf), {
      globals: { STORE: 'postgres' },
    }),
  ],
};
