import { byPurpose, runsCode, unproven } from '../finding.js';
import { hasFlag } from '../options.js';
import {
  type Call,
  edits,
  egress,
  informs,
  operates,
  type Program,
  reads,
  type Table,
  verifies,
  version,
} from '../program.js';

/** A runner whose operands are all targets: a grant for `make test` must not cover `make test deploy`. */
const runsTargets = (flags: string, rest?: Partial<Program>): Program => ({
  ...verifies,
  flags,
  prefixOperands: Infinity,
  forms: version('--version'),
  check: ({ operands }) =>
    operands.some(({ text }) => text.includes('='))
      ? unproven('sets a variable that can change what runs')
      : undefined,
  ...rest,
});

const reachesRepository = (goals: RegExp) => (call: Call) =>
  call.operands.some(({ text }) => goals.test(text)) ? byPurpose.egress : undefined;

/** A goal may come with its plugin's coordinates in front, as in `group:plugin:1.0:deploy`. */
const mavenTransfers =
  /(?:^|:)(?:site-)?deploy|^(?:release|versions|archetype|wrapper|sonar|jib|scm):|dependency(?:-plugin.*)?:(?!tree|analyze)[a-z-]+$/;

function checkMaven(call: Call) {
  const given = (goal: RegExp) => call.operands.some(({ text }) => goal.test(text));
  const installs = given(/^install$/) && !hasFlag(call, '-o --offline');
  if (installs || given(mavenTransfers)) return byPurpose.egress;
  return given(/exec/) ? runsCode : undefined;
}

const cargoBuild: Program = { ...verifies, when: { '--config -Z': runsCode } };
const cargoCommands: Table = {
  [`install publish fetch update search add vendor login logout owner yank info audit binstall
    generate-lockfile upgrade outdated install-update`]: egress,
  'build b check c test t bench run r clippy doc nextest': cargoBuild,
  'fmt fix clean new init remove': edits,
  version: informs,
};

const cargo: Program = {
  ...verifies,
  flags: '-q -v -C= --quiet --verbose --locked --offline --frozen --color=',
  forms: version('-V --version --help'),
  skips: /^\+[\w.-]+$/,
  subcommands: cargoCommands,
};

const goBuild: Program = {
  ...verifies,
  valued: '-exec= -toolexec= -vettool= -ldflags= -overlay= -run= -tags= -o=',
  when: { '-exec -toolexec -vettool -ldflags -overlay': runsCode },
};

export const compiled: Table = {
  'make gmake': runsTargets(
    '-j? -k -s -n -B -w -C= --jobs --keep-going --silent --directory= --no-* --dry-run',
    {
      when: { '-E --eval': runsCode },
    },
  ),
  'just task ninja mage': runsTargets('-v -j= -C= -l --list'),
  'cmake ctest meson bazel bazelisk buck2 swift zig xcodebuild': {
    does: unproven("builds or runs the project's code"),
    forms: version(),
    subcommands: {
      'build test compile setup': verifies,
      'fetch sync': egress,
      package: { ...edits, subcommands: { 'resolve update': egress } },
    },
  },
  'cc c++ gcc g++ clang clang++ rustc javac kotlinc': {
    ...verifies,
    valued: '-wrapper= -fplugin= -o= -I= -D= -l= -L= -W? -f? -O?',
    when: { '-wrapper -fplugin -B': runsCode },
    forms: version('-V -version --version'),
  },
  'rustfmt gofmt goimports clang-format': edits,
  'golangci-lint staticcheck clang-tidy': verifies,

  cargo,
  rustup: {
    ...egress,
    forms: version('-V --version'),
    subcommands: { 'which show': informs, run: { ...verifies, flags: '', wraps: 1 } },
  },

  go: {
    ...verifies,
    flags: '-C=',
    subcommands: {
      'get install': egress,
      mod: { ...edits, subcommands: { 'download tidy vendor': egress } },
      'build test vet': goBuild,
      run: { ...goBuild, prefixOperands: 1, check: reachesRepository(/^[^.].*@/) },
      list: { ...goBuild, when: { ...goBuild.when, '-u': byPurpose.egress } },
      work: { ...edits, subcommands: { 'sync vendor': egress } },
      tool: { ...verifies, prefixOperands: 1 },
      'fmt fix clean': edits,
      'version help': informs,
      env: reads('-json', { operands: 'names' }),
    },
  },

  'mvn mvnw': runsTargets('-q -B -o -e -am -D= -P= -T= -pl= -ntp --batch-mode --quiet --offline', {
    forms: version('-v -version --version'),
    when: { '-U --update-snapshots': byPurpose.egress },
    check: checkMaven,
  }),
  'gradle gradlew sbt ant': runsTargets(
    '-q -i -x= -p= --tests= --info --quiet --offline --stacktrace --continue --no-* --console= --parallel',
    {
      when: { '--refresh-dependencies --scan': byPurpose.egress, '-I --init-script': runsCode },
      check: reachesRepository(
        /(?:^|:)(?:publish(?!ToMavenLocal|Local)|upload|deploy|jib$|bootBuildImage|dockerPush|(?:install|update)$)/,
      ),
    },
  ),
  java: {
    ...verifies,
    flags: '-jar -cp= -classpath= -ea -D? -X? --class-path=',
    inOrder: true,
    prefixOperands: 1,
    forms: [
      ...version('-version --version'),
      { ...verifies, flags: '-jar -ea -D? -X?', needs: '-jar', inOrder: true, prefixOperands: 1 },
    ],
  },
  jar: {
    ...edits,
    forms: [reads('', { only: ({ args }) => /^(?:tv?f|tfv)$/.test(args[0]?.text ?? '') })],
  },
  dotnet: {
    ...verifies,
    forms: version('--version --info'),
    subcommands: { 'restore add nuget tool workload package': egress, ef: operates },
  },
};
