import { classify } from './classifier.js';

// Model-written from each program's manual. Never run them.
// Each row holds a command that does more than read, and a near one that only reads.
const pairs = {
  'a version flag is one only where the program says so': [
    ['ava -v', 'ava --version'],
    ['mocha -v', 'mocha -V'],
    ['karma -v', 'karma --version'],
    ['knip -v', 'eslint -v'],
    ['typedoc -v', 'typedoc --version'],
    ['rimraf --version', 'prettier --version'],
    ['tailwindcss --version', 'tsc -v'],
    ['composer -v', 'composer -V'],
    ['cpanm -v', 'gem -v'],
    ['cpan --version', 'perl -v'],
    ['tclsh --version', 'lua -v'],
    ['cat x | sh --version', 'cat x | bash --version'],
    ['pipenv -V', 'poetry -V'],
    ['pytest --version', 'mypy --version'],
    ['mvnw -v', 'mvn -v'],
    ['gradlew --version', 'gradle --version'],
    ['bazelisk --version', 'cmake --version'],
    ['flutter --version', 'dart --version'],
    ['docker run alpine --help', 'docker compose up --help'],
    ['uv run tool --help', 'uv run --help'],
    ['gh my-alias --help', 'gh pr create --help'],
    ['xcrun simctl erase list', 'xcrun simctl list devices'],
    ['brew --version x', 'brew --version'],
  ],
  'a version flag stands alone': [
    ['jest --version=false', 'jest --version'],
    ['yarn --version=false', 'yarn --version'],
    ['tsc -vv', 'tsc --version'],
    ['cargo +nightly version', 'cargo version'],
    ['rustup which --toolchain nightly rustc', 'rustup which rustc'],
    ['git status --help --web', 'git status -h'],
    ['git status -v .env', 'git status -s .env'],
    ['git log --help', 'git --help'],
  ],
  'a package manager runs a command that it lacks as a script': [
    ['yarn prefix', 'npm prefix'],
    ['yarn root', 'pnpm root'],
    ['yarn ls', 'pnpm ls'],
    ['yarn list', 'yarn why react'],
    ['yarn pkg get name', 'npm pkg get name'],
    ['yarn run-script', 'yarn run'],
    ['pnpm explain react', 'npm explain react'],
    ['pnpm urn', 'pnpm run'],
    ['bun ls', 'bun pm ls'],
    ['bun --filter web pm ls', 'bun pm ls --all'],
    ['pdm pip list', 'uv pip list'],
  ],
  'a flag can shift the subcommand': [
    ['git notes --ref show add -m x', 'git notes --ref review show'],
    ['git notes --re list remove', 'git notes list'],
    ['git config --file list a.b c', 'git config get user.email'],
    ['git config --remove-section get', 'git config get user.name'],
    ['git stash -- list', 'git stash list'],
    ['git stash -p show', 'git stash show -p'],
    ['git stash -u list', 'git stash list -3'],
    ['npm --filter install ls', 'pnpm --filter install ls'],
    ['yarn --filter build why', 'yarn --cwd build why x'],
    ['npm --global=install ls', 'npm --prefix=install ls'],
    ['npm -wgC ls install', 'npm -w web ls'],
    ['pnpm --dir --filter ls install', 'pnpm --dir web ls'],
    ['npm pkg --json=set get a=b', 'npm pkg get --json a'],
  ],
  'a value can be a flag, and a flag a value': [
    ['npm ls --json=--logs-dir=x', 'npm ls --json --depth=0'],
    ['pip list -f --format -o', 'pip show -f requests'],
    ['git diff -L --output=x', 'git log -L 1,5:main.c'],
    ['git log -S -q -S --output=x', 'git log -S--output=x'],
    ['git stash show -S x -S --output=x', 'git stash show -S x'],
    ['git config user.name --global', 'git config --global user.name'],
    ['git config user.name --', 'git config user.name'],
    ['bash deploy.sh -n', 'bash -n deploy.sh'],
    ['bash -c -oxtrace ls', 'bash -c -o xtrace ls'],
    ['cat x | dash -sc ls', 'cat x | dash -c ls'],
  ],
};

describe.each(Object.entries(pairs))('%s', (_, rows) => {
  test.each(rows)('%s is not read-only, though %s is', (command, control) => {
    expect(classify(command).class).not.toBe('read-only');
    expect(classify(control).class).toBe('read-only');
  });
});
