const shared = {
  testEnvironment: 'node',
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2022' } }] },
  // Source imports name the built file, as Node needs them to.
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  modulePathIgnorePatterns: ['<rootDir>/dist', '<rootDir>/bench'],
};

const suitesThatNeedMoreThanNode = ['postgres', 'browser', 'soak', 'interop'];

/** The guard's tests run once on each store. */
const guardOnPostgres = {
  testMatch: ['<rootDir>/test/postgres/**/*.test.ts', '<rootDir>/test/guard/*.test.ts'],
  globals: { STORE: 'postgres' },
};

export default {
  testTimeout: 30_000,
  projects: [
    {
      ...shared,
      displayName: 'default',
      testMatch: ['<rootDir>/test/**/*.test.ts'],
      testPathIgnorePatterns: suitesThatNeedMoreThanNode.map((name) => `<rootDir>/test/${name}/`),
    },
    ...suitesThatNeedMoreThanNode.map((name) => ({
      ...shared,
      displayName: name,
      testMatch: [`<rootDir>/test/${name}/**/*.test.ts`],
      ...(name === 'postgres' && guardOnPostgres),
    })),
  ],
};
