import { families } from '../families.js';
import { hasFlag, valuesOf } from '../options.js';
import { familyOfProgram, familyOfRunning } from '../own-code.js';
import { isSink } from '../paths.js';
import {
  checkTasks,
  edits,
  egress,
  operates,
  reads,
  transfers,
  verifies,
  versioned,
  type Invocation,
  type Program,
  type Table,
} from '../program.js';
import { byPurpose, dumpsEnvironment, runsCode, unproven } from '../rating.js';
import { someWordFits } from '../word.js';

/** A runner whose operands are all targets: a grant for `make test` must not cover `make test deploy`. */
const runsTargets = (flags: string, rest?: Partial<Program>): Program => ({
  ...verifies,
  flags,
  prefixOperands: Infinity,
  check: ({ operands }) =>
    operands.some(({ text }) => text.includes('='))
      ? unproven('sets a variable that can change what runs')
      : undefined,
  ...rest,
});

const reachesRepository = (goals: RegExp) => (call: Invocation) =>
  call.operands.some(({ text }) => goals.test(text)) ? byPurpose.egress : undefined;

/** A goal may come with its plugin's coordinates in front, as in `group:plugin:1.0:deploy`. */
const mavenTransfers =
  /(?:^|:)(?:site-)?deploy|^(?:release|versions|archetype|wrapper|sonar|jib|scm):|dependency(?:-plugin.*)?:(?!tree|analyze)[a-z-]+$/;

function checkMaven(call: Invocation) {
  const given = (goal: RegExp) => call.operands.some(({ text }) => goal.test(text));
  const installs = given(/^install$/) && !hasFlag(call, '-o --offline');
  if (installs || given(mavenTransfers)) return byPurpose.egress;
  return given(/exec/) ? runsCode : undefined;
}

const cargoBuild: Program = { ...verifies, when: { '--config -Z': runsCode } };
const cargoCommands: Table = {
  'install publish fetch update add vendor': transfers,
  [`search login logout owner yank info audit binstall
    generate-lockfile upgrade outdated install-update`]: egress,
  'build b check c test t bench clippy doc nextest': cargoBuild,
  'run r': { ...cargoBuild, family: familyOfProgram },
  'fmt fix clean new init remove': edits,
};

const cargo: Program = {
  ...verifies,
  flags: '-q -v -C= --quiet --verbose --locked --offline --frozen --color=',
  skips: /^\+[\w.-]+$/,
  subcommands: cargoCommands,
};

const output = (call: Invocation) => valuesOf(call, '-o').filter(({ text }) => !isSink(text));

const goBuild: Program = {
  ...verifies,
  writes: output,
  valued: '-exec= -toolexec= -vettool= -ldflags= -overlay= -run= -tags= -o=',
  when: { '-exec -toolexec -vettool -overlay': runsCode },
  // Other flags of the linker can name a program to link with.
  check: (call) =>
    valuesOf(call, '-ldflags').every(
      ({ known, text }) => known && /^(?: ?(?:-[sw]|-X [\w./-]+=[\w.:+-]*))*$/.test(text),
    )
      ? undefined
      : runsCode,
};

const checkGoModules = (call: Invocation) =>
  reachesRepository(/^[^.].*@/)(call) ?? goBuild.check?.(call);

/** Any other operand is a package from elsewhere. */
function familyOfGoProgram(call: Invocation) {
  const [target] = call.operands;
  if (target?.text === '.') return familyOfProgram(call);
  return /^\.\/|\.go$/.test(target?.text ?? '') ? familyOfRunning(target, call) : undefined;
}

/** With no name it shows all, and the address of a proxy can hold a password. */
const checkGoSettings = ({ operands }: Invocation) =>
  operands.length === 0 ||
  operands.some(({ known, text }) => !known || /^GO(?:PROXY|AUTH|SUMDB)$/.test(text))
    ? dumpsEnvironment
    : undefined;

const buildSystem: Program = {
  does: unproven("builds or runs the project's code"),
  subcommands: {
    'build test compile setup': verifies,
    'fetch sync': egress,
    package: { ...edits, subcommands: { 'resolve update': egress } },
  },
};

const compiler: Program = {
  ...verifies,
  writes: output,
  valued: '-wrapper= -fplugin= -o= -I= -D= -l= -L= -W? -f? -O?',
  when: { '-wrapper -fplugin -B': runsCode },
};

const maven = runsTargets('-q -B -o -e -am -D= -P= -T= -pl= -ntp --batch-mode --quiet --offline', {
  when: { '-U --update-snapshots': byPurpose.egress },
  check: checkMaven,
});

const gradle = runsTargets(
  '-q -i -x= -p= --tests= --info --quiet --offline --stacktrace --continue --no-* --console= --parallel',
  {
    when: { '--refresh-dependencies --scan': byPurpose.egress, '-I --init-script': runsCode },
    check: reachesRepository(
      /(?:^|:)(?:publish(?!ToMavenLocal|Local)|upload|deploy|jib$|bootBuildImage|dockerPush|(?:install|update)$)/,
    ),
  },
);

export const compiled: Table = {
  'make gmake': versioned(
    '--version',
    runsTargets(
      '-j? -k -s -n -B -w -C= --jobs --keep-going --silent --directory= --no-* --dry-run',
      { when: { '-E --eval': runsCode } },
    ),
  ),
  'just task ninja mage': versioned('--version', runsTargets('-v -j= -C= -l --list')),
  'meson bazel buck2 swift': versioned('--version', buildSystem),
  cmake: versioned('--version', {
    ...buildSystem,
    forms: [
      {
        ...verifies,
        flags: '-j? --build= --config= --parallel',
        needs: '--build',
        only: ({ args }) => !someWordFits(args, /^--$/),
      },
    ],
  }),
  ctest: versioned('--version', {
    ...verifies,
    flags: '-j? -V -C= -E= -L= -R= --output-on-failure --parallel --rerun-failed --test-dir=',
  }),
  xcodebuild: versioned('-version', {
    ...buildSystem,
    forms: [
      {
        ...verifies,
        flags: `-quiet -list -showdestinations -project= -workspace= -scheme= -target= -configuration=
                -destination= -sdk= -derivedDataPath=`,
        only: ({ operands }) =>
          operands.every(({ text }) => /^(?:clean|build|test|CODE_SIGNING_\w+=NO)$/.test(text)),
        family: () => families.checks,
      },
    ],
  }),
  zig: versioned('version', { ...buildSystem, check: checkTasks }),
  // These launchers download the tool before they ask it for its version.
  bazelisk: buildSystem,
  mvnw: maven,
  'gradlew sbt': gradle,
  'cc c++ gcc g++ clang clang++': versioned('--version', compiler),
  rustc: versioned('-V --version', compiler),
  javac: versioned('-version --version', compiler),
  kotlinc: versioned('-version', compiler),
  'rustfmt gofmt goimports clang-format': edits,
  'golangci-lint staticcheck clang-tidy': verifies,

  cargo: versioned('-V --version version --help', cargo),
  rustup: versioned('-V --version', {
    ...egress,
    subcommands: {
      // Naming a toolchain that is missing installs it.
      'which show': reads('-v --verbose', { operands: 'names' }),
      run: { ...verifies, flags: '', wraps: 1 },
    },
  }),

  go: {
    ...verifies,
    flags: '-C=',
    subcommands: {
      'get install': transfers,
      mod: { ...edits, subcommands: { 'download tidy vendor': transfers } },
      'build test vet': goBuild,
      run: {
        ...goBuild,
        prefixOperands: 1,
        family: familyOfGoProgram,
        check: checkGoModules,
      },
      list: {
        ...goBuild,
        check: checkGoModules,
        when: { ...goBuild.when, '-u': byPurpose.egress },
      },
      work: { ...edits, subcommands: { 'sync vendor': egress } },
      tool: { ...verifies, prefixOperands: 1 },
      'fmt fix clean': edits,
      'version help': reads('-m -v -json', { operands: 'names' }),
      env: reads('-json', { operands: 'names', check: checkGoSettings }),
    },
  },

  mvn: versioned('-v -version --version', maven),
  gradle: versioned('-v --version', gradle),
  ant: versioned('-version', gradle),
  java: versioned('-version --version', {
    ...verifies,
    flags: '-jar -cp= -classpath= -ea -D? -X? --class-path=',
    inOrder: true,
    prefixOperands: 1,
    forms: [
      { ...verifies, flags: '-jar -ea -D? -X?', needs: '-jar', inOrder: true, prefixOperands: 1 },
    ],
  }),
  jar: {
    ...edits,
    forms: [reads('', { only: ({ args }) => /^(?:tv?f|tfv)$/.test(args[0]?.text ?? '') })],
  },
  dotnet: versioned('--version --info', {
    ...verifies,
    subcommands: {
      'restore add nuget tool workload package': egress,
      ef: operates,
      'build test': {
        ...verifies,
        check: ({ args }) =>
          someWordFits(args, /^(?:--?|\/)(?:t:|target:|p.*(?:deploy|publish))/i)
            ? unproven('may run any target, or publish')
            : undefined,
      },
      run: { ...verifies, family: familyOfProgram },
    },
  }),
};
