import { hasFlag, valuesOf, type FlagList } from '../options.js';
import {
  checkTasks,
  edits,
  egress,
  exactly,
  fetches,
  lookUp,
  mayBeFlag,
  operates,
  reads,
  runsPackage,
  transfers,
  verifies,
  versioned,
  type Invocation,
  type Program,
  type Table,
} from '../program.js';
import { byPurpose, mutating, runsCode, unproven } from '../rating.js';
import { literal, namesIn, someWordFits } from '../word.js';
import { judgeRemoval } from './files.js';
import { interpreter, withPlainCode } from './interpreters.js';

const evalFlags = '-e= -p= --eval= --print=';

const framework: Program = {
  ...verifies,
  subcommands: { 'add install update upgrade module init create new deploy': egress },
};

/** Tools that a project installs for itself, so that `npx` finds them without the network. */
const tools: Table = {
  'tsc tsgo vue-tsc jest vitest eslint stylelint rollup': versioned('-v --version', verifies),
  'mocha oxlint babel parcel markdownlint': versioned('-V --version', verifies),
  'ava tap karma svelte-check esbuild swc tsup postcss typedoc knip': versioned(
    '--version',
    verifies,
  ),
  'tailwindcss tsdown rolldown rspack oxfmt publint attw madge depcheck jasmine cspell markdownlint-cli2':
    verifies,
  expo: { ...egress, subcommands: { 'lint start export': verifies, 'install add': transfers } },
  webpack: versioned('-v --version', {
    ...verifies,
    check: ({ operands }) =>
      someWordFits(operands, /^(?:init|create|new)$/) ? byPurpose.egress : undefined,
  }),
  'vite next': versioned('-v --version', framework),
  'nuxt astro ng react-scripts vitepress': versioned('--version', framework),
  prettier: versioned('-v --version', edits),
  'biome dprint': versioned('-V --version', edits),
  rimraf: {
    ...edits,
    writes: ({ operands }) => operands,
    check: ({ state, operands }) => judgeRemoval(state, state.pathsOf(operands), true),
  },
  'turbo nx lerna changeset': {
    ...verifies,
    check: checkTasks,
    subcommands: {
      'publish login': egress,
      exec: { does: runsCode, wraps: 0 },
      run: { ...verifies, prefixOperands: 1 },
    },
  },
  'playwright cypress': { ...verifies, subcommands: { 'install install-deps': egress } },
  'c8 nyc': { ...verifies, valued: '-r= --reporter=', wraps: 0 },
  'tsx ts-node': versioned('-v --version', {
    ...interpreter('--test', '-e -p --eval --print'),
    forms: [withPlainCode('', evalFlags)],
  }),
  'prisma drizzle-kit knex sequelize typeorm': {
    ...operates,
    subcommands: { 'generate format validate': edits },
  },
};

const runsTool: Program = {
  does: mutating('runs a tool of the project'),
  flags:
    '-y -q -p= -c= --bun --yes --no --no-install --offline --quiet --silent --package= --call=',
  scriptFlags: '-c --call',
  when: { '-c --call': runsCode, '-y -p --yes --package': byPurpose.egress },
  wraps: 0,
  prefixOperands: 1,
};

const mayDownload = (call: Invocation) =>
  !hasFlag(call, '--no --no-install --offline -c --call') &&
  !lookUp(tools, call.operands[0]?.text ?? 'tsc');

/** `npx` downloads whatever it does not find. */
const fetchesTool: Program = {
  ...runsTool,
  forms: [
    { ...runsPackage, only: (call) => mayDownload(call) && runsPackage.only?.(call) === true },
  ],
  check: (call) => (mayDownload(call) ? byPurpose.egress : undefined),
};

const runsScript: Program = {
  ...verifies,
  valued: '-w= --workspace= --filter= --prefix=',
  when: { '--script-shell --node-options --shell --userconfig --globalconfig': runsCode },
};

/**
 * An allow-list for npm's parser, which pnpm shares. It makes two words of `--global=install` and
 * three flags of `-wgC`, so only a value that no parser could misread is let through.
 */
function npmFlags(flags: FlagList): Partial<Program> {
  const check = ({ flags: given, args }: Invocation) =>
    given.every(({ name, value, declared }) => {
      if (value === undefined || !declared) return true;
      const takesValue = name.startsWith('--') && namesIn(flags).includes(`${name}=`);
      return !mayBeFlag(value) && (takesValue || args.includes(value));
    })
      ? undefined
      : unproven('has a value that could be taken for a flag or a command');
  return { flags, check };
}

const lists = reads('', {
  ...npmFlags('-a -g -l -p -r --all --depth= --global --json --long --parseable --omit= --prod'),
  operands: 'names',
});

/** A package can be named by a URL, or by a repository. */
const asksRegistry: Program = {
  ...egress,
  forms: [
    {
      ...fetches,
      ...npmFlags('-s --silent --json --long --parseable --registry='),
      only: ({ operands }) => !someWordFits(operands, /[:\uFDD0-\uFDD3]|^[^@].*\//),
      addresses: (call) => valuesOf(call, '--registry').flatMap(({ shapes }) => shapes),
    },
  ],
};

const runsNamedScript: Program = { ...runsScript, prefixOperands: 1 };
const runsOrListsScripts: Program = { ...runsNamedScript, forms: [exactly('')] };
const changesManifest: Program = { does: unproven('changes what package scripts run') };
const readsManifest: Program = { ...changesManifest, subcommands: { get: lists } };

/** None of these is read-only: a manager that lacks a command runs the script of that name. */
const packageCommands: Table = {
  'install i add ci clean-install update up upgrade dedupe publish': transfers,
  [`in ins inst isntall install-test it install-ci-test cit upgrade-interactive udpate fetch unpublish deprecate dist-tag owner access
    login logout adduser whoami token team org ping search view info show v outdated audit doctor
    create dlx self-update set npm`]: egress,
  'test t tst start build lint': runsScript,
  'run run-script rum urn': runsNamedScript,
  'uninstall remove rm un prune version': edits,
  init: { ...edits, check: ({ operands }) => (operands.length > 0 ? byPurpose.egress : undefined) },
  pack: { ...edits, check: ({ operands }) => (operands.length > 0 ? byPurpose.egress : undefined) },
  pkg: changesManifest,
  'config c get': { does: unproven('changes or shows settings, which may hold secrets') },
  'explore node edit': { does: runsCode },
  exec: runsTool,
  x: fetchesTool,
};

const packageManager = (subcommands: Table, rest: Partial<Program>): Program =>
  versioned('-v --version --help', {
    does: mutating('runs a script of the project'),
    runsPrograms: true,
    subcommands: { ...packageCommands, ...subcommands },
    ...rest,
  });

const nodeFlags = `--watch --check -c --enable-source-maps --no-warnings --trace-warnings --expose-gc
  --experimental-vm-modules --experimental-strip-types --max-old-space-size`;
const node = interpreter(nodeFlags, '-e -p -r -i --eval --print --require --import --loader');

/** Bun runs a file where the others would look for a script of that name. */
const runsSource: Program = {
  ...interpreter('--bun --watch --hot', '-e -p --eval --print'),
  only: ({ operands }) => /\.[cm]?[jt]sx?$/.test(operands[0]?.text ?? ''),
};

const remoteModule = /^(?:https?|npm|jsr):/;

export const javascript: Table = {
  ...tools,
  npm: packageManager(
    {
      'ls list ll la why explain root prefix': lists,
      'run run-script': runsOrListsScripts,
      pkg: readsManifest,
      // Up to `--`, npm takes every flag for its own.
      'exec x': { ...fetchesTool, forms: [], inOrder: false },
      'view info show v search outdated': asksRegistry,
      audit: {
        ...egress,
        forms: [{ ...fetches, ...npmFlags('--json --omit= --audit-level='), maxOperands: 0 }],
      },
      'owner dist-tag': { ...egress, flags: '', subcommands: { 'ls list': asksRegistry } },
      'dist-tags star unstar profile s se find docs repo bugs isnt ic install-clean': egress,
    },
    {
      ...npmFlags(`-s -g -ws -w= -C= --silent --global --workspaces --workspace= --prefix= --if-present
                   --loglevel=`),
      does: unproven('is not a known npm command'),
      runsPrograms: false,
    },
  ),
  pnpm: packageManager(
    { 'ls list ll la why root': lists, 'run run-script': runsOrListsScripts, pkg: readsManifest },
    {
      ...npmFlags(
        '-s -r -w -g -C= -F= --silent --recursive --workspace-root --filter= --dir= --parallel',
      ),
      folderFlags: '-C --dir',
    },
  ),
  yarn: packageManager(
    {
      // Yarn 2 has no `list`.
      why: lists,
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
    {
      ...npmFlags('-s --silent --cwd= --frozen-lockfile'),
      alone: byPurpose.egress,
      forms: [exactly('run')],
    },
  ),
  bun: packageManager(
    {
      repl: { does: runsCode },
      run: { ...runsNamedScript, forms: [runsSource] },
      pm: { ...edits, subcommands: packageCommands },
    },
    {
      flags:
        '-g -F= --silent --global --workspaces --filter= --cwd= --if-present --parallel --frozen-lockfile',
      when: { '-e -p --eval --print': runsCode },
      // After `--filter`, `pm` would be a script.
      forms: [exactly('run', 'pm ls', 'pm ls --all'), runsSource, withPlainCode('', evalFlags)],
    },
  ),
  npx: versioned('-v --version', fetchesTool),
  bunx: versioned('--version', fetchesTool),
  pnpx: egress,
  'corepack nvm volta': versioned('-v --version', egress),
  fnm: versioned('-V --version', egress),
  'node nodejs': versioned('-v --version', {
    ...node,
    forms: [
      {
        ...verifies,
        flags: `${nodeFlags} --test --test-name-pattern= --test-reporter=`,
        needs: '--test',
      },
      { ...verifies, flags: '--check', needs: '--check' },
      withPlainCode(`${nodeFlags} --input-type=`, evalFlags),
    ],
  }),
  deno: versioned('-v -V --version', {
    ...verifies,
    alone: runsCode,
    subcommands: {
      'install add cache publish upgrade outdated': egress,
      'eval repl': { does: runsCode },
      'test bench check': {
        ...verifies,
        check: ({ operands }) =>
          someWordFits(operands, remoteModule) ? byPurpose.egress : undefined,
      },
      'run task': {
        ...verifies,
        prefixOperands: 1,
        check: ({ operands: [script] }) =>
          remoteModule.test(script?.text ?? '')
            ? byPurpose.egress
            : script?.text === '-'
              ? runsCode
              : undefined,
      },
    },
  }),
};
