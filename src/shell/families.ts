import { namesIn } from './word.js';

/**
 * A family stands in for a prefix where its members can each do what the others can, so that
 * asking for each would tell a person nothing new. It completes "commands that are…".
 */
const family = (description: string): string => `(${description})`;

export const describeFamily = (prefix: string): string | undefined =>
  /^\((.*)\)$/.exec(prefix)?.[1];

export const families = {
  checks: family('the usual builds, tests, linters and formatters'),
  code: family(
    "any code that the agent writes, inline or as a script, and the workspace's program",
  ),
  commits: family('git init, add, rm, mv, commit, branch, switch and stash'),
  merges: family('git merge, rebase, cherry-pick and revert, and resets that keep your files'),
  remoteReads: family("reads from the project's git remotes, forge and package registry"),
  containerReads: family('lists and logs of containers'),
  containers: family(
    "ways to start and stop containers, and to run whatever the project's compose file says",
  ),
  hostedReads: family('lists, status and logs from the cluster or hosting that is set up'),
  queries: family('SQL queries that only read, by psql or mysql'),
  terminals: family('reads of other terminals'),
  closings: family('ways to close a terminal'),
  otherAgents: family('workmux add, open and send, which start and prompt other agents'),
  issueReads: family('reads by bd'),
  issueChanges: family("changes to bd's issues"),
} as const;

/** One script of the workspace, whatever starts it. */
export const runsOf = (script: string): string => family(`runs of the workspace's ${script}`);
export const isScriptRun = (prefix = ''): boolean => prefix.startsWith('(runs of ');

export const signalsTo = (name: string): string => family(`signals to processes named ${name}`);

export const settingsOf = (name: string): string => family(`given any plain value for ${name}`);

const lesser = new Map([
  [families.code, families.checks],
  [families.merges, families.commits],
  [families.containers, families.containerReads],
]);

/** What a grant of this prefix names as well. Any code can run the tests, and the card says so. */
export const impliedBy = (prefix = ''): string | undefined => lesser.get(prefix);

export const runsWorkspaceCode = (prefix: string | undefined): boolean =>
  prefix === families.code || prefix === families.checks;

const oneOf = (names: string) => `(?:${namesIn(names).join('|')})`;
const whole = (...patterns: string[]) => new RegExp(`^(?:${patterns.join('|')})$`);

const outwardWord = new RegExp(
  `(?<![a-z])${oneOf(`
    deploy publish release ship push upload send install uninstall setup migrat(?:e|ions?) seed flush
    delete drop destroy nuke purge reset wipe prod production staging live remote download bootstrap pip
    docker terraform disk db dbshell loaddata`)}(?![a-z])`,
);

/** Such as `deploy.py` and `test:prod`. A person who allows a family does not have these in mind. */
export const soundsOutward = (text: string): boolean =>
  outwardWord.test(text.replace(/(?<=[a-z])(?=[A-Z])/g, ' ').toLowerCase());

const runner = new RegExp(
  `^${oneOf(`
    npm pnpm yarn bun deno mise turbo nx lerna make gmake just task mage ninja rake rails mvnw? gradlew?
    sbt ant bazel bazelisk buck2 meson dotnet mix rebar3 swift zig composer cabal stack dart flutter
    dune lein poe vite next nuxt astro ng playwright expo
    react-scripts vitepress`)}(?: run| task)? (.{1,200})$`,
);
const verb = oneOf(`
  tests? spec build compile assemble check type-?check types tsc lint fmt format analy[sz]e vet
  cov(?:erage)? bench credo dialyzer
`);
/** `test:unit`, `build-web` and Gradle's `:app:testDebug`, `docs:check` and `ktlintCheck`. */
const task = whole(
  String.raw`(?:[\w:-]*:)?${verb}(?:[:_-][\w:-]+|[A-Z]\w*)?`,
  '[a-z]+(?:Check|Test|Format)',
);

function runsChecks(prefix: string): boolean {
  // Only for Maven and Gradle is it known what these do.
  const isPhase = (word: string) =>
    /^(?:mvn|gradle)/.test(prefix) && /^(?:clean|verify|package)$/.test(word);
  const tasks = runner.exec(prefix)?.[1]?.split(' ');
  const isCheck = (word: string) => (task.test(word) || isPhase(word)) && !soundsOutward(word);
  return tasks?.every(isCheck) ?? false;
}

const checker = oneOf(`
  pytest py.test unittest doctest py_compile compileall tox nox mypy pyright basedpyright ty pyrefly ruff
  flake8 pylint bandit black isort tsc tsgo vue-tsc svelte-check jest vitest mocha ava eslint oxlint oxfmt
  stylelint markdownlint biome dprint prettier knip tsup tsdown esbuild golangci-lint staticcheck gofmt
  gofumpt goimports rustfmt rspec rubocop standardrb phpunit pest phpstan psalm pint phpcs php-cs-fixer
  swiftlint swiftformat ktlint shellcheck shfmt actionlint yamllint ctest clang-format clang-tidy cspell markdownlint-cli2
  webpack rollup swc babel postcss tailwindcss
  cc c\\+\\+ gcc g\\+\\+ clang clang\\+\\+ rustc javac kotlinc
`);
/** Such as `bin/test` and `python tests/runtests.py`. */
const testScript = String.raw`(?:(?:python3?|bash|sh) )?(?:\./)?(?:(?:bin|scripts|tests?)/)?(?:run[_-]?)?tests?(?:\.(?:py|sh))?(?: \w+)?`;

const checkingTool = whole(
  `${checker}(?: ${oneOf('check format fmt lint run fix analy[sz]e')})?`,
  `(?:go|cargo) ${oneOf('build check test bench vet clippy fmt doc list tree metadata nextest')}`,
  'prisma (?:generate|format|validate)|venv|virtualenv',
  'go mod (?:graph|why|verify)|go tool cover',
  'node (?:--test|--check)|cmake --build|pre-commit run|coverage (?:report|html|xml)',
  String.raw`(?:source|\.) (?:.*/)?\.?v?env[\d.]*/(?:bin|Scripts)/activate`,
  testScript,
  String.raw`python3? (?:\w+/)*test_\w+\.py`,
);

const byPrefix: readonly (readonly [RegExp, string])[] = [
  [
    /^git (?:init|add|rm|mv|restore (?:-S|--staged)|commit|branch|switch|checkout (?:-b|-t|--track|--detach|-|main|master|develop|(?:feat|fix|bugfix|hotfix|chore|refactor)\/\S+)|stash(?: push| pop| apply)?)$/,
    families.commits,
  ],
  [/^git (?:merge|rebase|cherry-pick|revert|reset)$/, families.merges],
  [/^bd (?:create|update|close|note|comments?|dep|label)$/, families.issueChanges],
  [/^workmux (?:add|open|send)$/, families.otherAgents],
  [/^(?:workmux close|tmux kill-(?:session|window|pane))$/, families.closings],
];

/** `declared` is what the program's table says, where the prefix cannot tell. */
export function familyOf(prefix: string, declared: string | undefined): string | undefined {
  if (runsChecks(prefix) || checkingTool.test(prefix)) return families.checks;
  return declared ?? byPrefix.find(([members]) => members.test(prefix))?.[1];
}

const launcher = whole(
  String.raw`(?:(?:uv|poetry|pdm|pipenv|rye|coverage) run|(?:npm|pnpm|yarn|bun|bundle|composer) exec)(?: -m)?(?: \S+)?`,
  String.raw`(?:npx|bunx|pnpm|yarn|yarn workspace|bun|python[\d.]* -m) \S+`,
);

/** Whether it does no more than start another command with the project's own packages. */
export const isLauncher = (prefix: string): boolean => launcher.test(prefix);

/** The launchers that never take a command's name for a script's. They do no more than the tests do. */
export const entersEnvironment = (prefix: string): boolean =>
  /^(?:(?:uv|poetry) run|(?:npm|pnpm|bundle) exec|npx|bunx|python[\d.]* -m) \S+$/.test(prefix);

/** Where a project keeps its own copy of a tool, such as `.venv/bin/pytest` and `./gradlew`. */
export const isProjectsCopy = (program: string): boolean =>
  /(?:^|\/)(?:(?:\.?venv[\d.]*\/(?:bin|Scripts)|node_modules\/\.bin|vendor\/bin)\/[^/]+|bin\/(?:rails|rake|rspec|rubocop)|gradlew|mvnw)$/.test(
    program,
  );
