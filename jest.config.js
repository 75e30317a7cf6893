const shared = {
  testEnvironment: 'node',
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2022' } }] },
  // Source imports name the built file, as Node needs them to.
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  modulePathIgnorePatterns: ['<rootDir>/dist', '<rootDir>/bench'],
};

const suitesThatNeedMoreThanNode = ['postgres', 'browser', 'soak', 'interop'];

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
    })),
  ],
};
