import { byPurpose, mutating, runsCode, unproven } from '../finding.js';
import { hasFlag } from '../options.js';
import {
  edits,
  egress,
  lookUp,
  operates,
  type Program,
  reads,
  type Table,
  verifies,
  version,
} from '../program.js';
import { literal } from '../word.js';
import { interpreter } from './interpreters.js';

const withVersion = { forms: version('-v --version') };

/** Tools that a project installs for itself, so that `npx` finds them without the network. */
const tools: Table = {
  [`tsc vue-tsc jest vitest mocha ava tap karma eslint stylelint oxlint knip svelte-check vite webpack
    rollup esbuild swc babel parcel tsup next nuxt astro ng tailwindcss postcss typedoc markdownlint`]:
    { ...verifies, ...withVersion },
  'prettier biome dprint rimraf': { ...edits, ...withVersion },
  'turbo nx lerna changeset': {
    ...verifies,
    subcommands: {
      'publish login': egress,
      exec: { does: runsCode, wraps: 0 },
      run: { ...verifies, prefixOperands: 1 },
    },
  },
  'playwright cypress': { ...verifies, subcommands: { 'install install-deps': egress } },
  'c8 nyc': { ...verifies, valued: '-r= --reporter=', wraps: 0 },
  'tsx ts-node': interpreter('--test', '-e -p --eval --print', '-v --version'),
  'prisma drizzle-kit knex sequelize typeorm': {
    ...operates,
    subcommands: { 'generate format validate': edits },
  },
};

const runsTool: Program = {
  does: mutating('runs a tool of the project'),
  flags: '-y -q -p= -c= --yes --no --no-install --offline --quiet --silent --package= --call=',
  scriptFlags: '-c --call',
  when: { '-c --call': runsCode, '-y -p --yes --package': byPurpose.egress },
  wraps: 0,
  prefixOperands: 1,
};

/** `npx` downloads whatever it does not find. */
const fetchesTool: Program = {
  ...runsTool,
  check: (call) =>
    hasFlag(call, '--no --no-install --offline -c --call') ||
    lookUp(tools, call.operands[0]?.text ?? 'tsc')
      ? undefined
      : byPurpose.egress,
};

const runsScript: Program = {
  ...verifies,
  valued: '-w= --workspace= --filter= --prefix=',
  when: { '--script-shell --node-options --shell --userconfig --globalconfig': runsCode },
};

const lists = reads(
  '-a -g -l -p -r --all --depth --global --json --long --parseable --omit= --prod',
  {
    operands: 'names',
  },
);

const packageCommands: Table = {
  [`install i in ins inst isntall add ci clean-install install-test it install-ci-test cit update up
    upgrade upgrade-interactive udpate dedupe fetch publish unpublish deprecate dist-tag owner access
    login logout adduser whoami token team org ping search view info show v outdated audit doctor
    create dlx self-update set npm`]: egress,
  'test t tst start build lint': runsScript,
  'run run-script rum urn': {
    ...runsScript,
    prefixOperands: 1,
    forms: [reads('', { maxOperands: 0 })],
  },
  'ls list ll la why explain root prefix': lists,
  'uninstall remove rm un prune version': edits,
  init: { ...edits, check: ({ operands }) => (operands.length > 0 ? byPurpose.egress : undefined) },
  pack: { ...edits, check: ({ operands }) => (operands.length > 0 ? byPurpose.egress : undefined) },
  pkg: { does: unproven('changes what package scripts run'), subcommands: { get: lists } },
  'config c get': { does: unproven('changes or shows settings, which may hold secrets') },
  'explore node edit': { does: runsCode },
  exec: runsTool,
  x: fetchesTool,
};

const packageManager = (subcommands: Table, rest?: Partial<Program>): Program => ({
  does: mutating('runs a script of the project'),
  flags: `-s -r -g -w= -C= -F= --silent --recursive --global --workspaces --workspace= --filter= --prefix=
          --dir= --cwd= --if-present --loglevel= --parallel --frozen-lockfile`,
  forms: version('-v --version --help'),
  runsPrograms: true,
  subcommands: { ...packageCommands, ...subcommands },
  ...rest,
});

const nodeFlags = `--watch --check -c --enable-source-maps --no-warnings --trace-warnings --expose-gc
  --experimental-vm-modules --experimental-strip-types --max-old-space-size`;
const node = interpreter(
  nodeFlags,
  '-e -p -r -i --eval --print --require --import --loader',
  '-v --version',
);

export const javascript: Table = {
  ...tools,
  npm: packageManager(
    {
      exec: fetchesTool,
      'dist-tags star unstar profile s se find docs repo bugs isnt ic install-clean': egress,
    },
    { does: unproven('is not a known npm command'), runsPrograms: false },
  ),
  pnpm: packageManager(
    {},
    {
      flags:
        '-s -r -w -g -C= -F= --silent --recursive --workspace-root --filter= --dir= --parallel',
    },
  ),
  yarn: packageManager(
    {
      workspace: {
        ...verifies,
        inOrder: true,
        prefixOperands: 1,
        runs: ({ operands, run }) =>
          run(operands.length > 1 ? [literal('yarn'), ...operands.slice(1)] : []),
      },
      workspaces: { does: runsCode },
      global: egress,
    },
    { alone: byPurpose.egress },
  ),
  bun: packageManager(
    { repl: { does: runsCode }, pm: { ...edits, subcommands: packageCommands } },
    { when: { '-e -p --eval --print': runsCode } },
  ),
  'npx bunx': { ...fetchesTool, ...withVersion },
  pnpx: egress,
  'corepack nvm fnm volta': { ...egress, ...withVersion },
  'node nodejs': {
    ...node,
    forms: [
      ...version('-v --version'),
      {
        ...verifies,
        flags: `${nodeFlags} --test --test-name-pattern= --test-reporter=`,
        needs: '--test',
      },
    ],
  },
  deno: {
    ...verifies,
    ...withVersion,
    alone: runsCode,
    subcommands: {
      'install add cache publish upgrade outdated': egress,
      'eval repl': { does: runsCode },
      'run task': {
        ...verifies,
        prefixOperands: 1,
        check: ({ operands: [script] }) =>
          /^(?:https?|npm|jsr):/.test(script?.text ?? '')
            ? byPurpose.egress
            : script?.text === '-'
              ? runsCode
              : undefined,
      },
    },
  },
};
