import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import jest from 'eslint-plugin-jest';
import globals from 'globals';
import typescript from 'typescript-eslint';

/** Top to bottom. A part may import from its own row and the rows below it. */
const layers = [
  ['cli', 'demo', 'index'],
  ['gateway', 'server'],
  ['api', 'adapters', 'middleware'],
  ['guard', 'identity', 'proxy'],
  ['config', 'store', 'telemetry'],
  ['policy'],
  ['core'],
];

const filesOf = (part) =>
  part === 'middleware' ? ['middleware/**'] : [`src/${part}/**`, `src/${part}.ts`];

const restrictImports = (files, ...patterns) => ({
  files,
  rules: { 'no-restricted-imports': ['error', { patterns }] },
});

const upwardFrom = (row) => ({
  regex: `^(\\.\\./)+(src/)?(${layers.slice(0, row).flat().join('|')})(/|\\.js$)`,
  message: 'Imports run one way: see docs/architecture.md.',
});

const directionOfImports = [
  ...layers.slice(1).map((row, i) => restrictImports(row.flatMap(filesOf), upwardFrom(i + 1))),
  restrictImports(['src/policy/**'], upwardFrom(layers.length - 2), {
    regex: '^(node:(?!path$|crypto$)|express$|undici$)',
    message: 'The policy is pure: no I/O.',
  }),
  restrictImports(['src/client/**', 'src/console/**'], {
    regex: '^node:',
    message: 'This runs in browsers.',
  }),
];

export default defineConfig(
  globalIgnores(['dist', 'coverage']),
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['src/**/*.{ts,tsx}', 'middleware/**/*.ts'],
    extends: [typescript.configs.strictTypeChecked, typescript.configs.stylisticTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      '@typescript-eslint/no-unused-vars': [
        'error',
        { argsIgnorePattern: '^_', ignoreRestSiblings: true },
      ],
    },
  },
  directionOfImports,
  {
    files: ['test/**/*.ts'],
    extends: [typescript.configs.recommended, jest.configs['flat/recommended']],
    rules: {
      'jest/expect-expect': [
        'error',
        { assertFunctionNames: ['expect*', '**.expect', 'fc.assert'] },
      ],
    },
  },
);
