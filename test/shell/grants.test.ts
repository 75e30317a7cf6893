import { classify } from './classifier.js';

/** What a prefix grant would have to cover, or null if none can. */
function prefixesOf(script: string) {
  const atStake = classify(script).commands.filter((command) => command.class !== 'read-only');
  expect(atStake).not.toEqual([]);
  return atStake.every(({ prefix }) => prefix) ? atStake.map(({ prefix }) => prefix) : null;
}

test.each([
  ['npm test -- a.spec.ts', ['npm test']],
  ['cd web && CI=1 timeout 60 npm --silent test 2>&1 | tail -20', ['npm test']],
  ['bash -lc "npm test" >/dev/null', ['npm test']],
  ['npm run build -- --watch', ['npm run build']],
  ['yarn lint --fix', ['yarn lint']],
  ['npx vitest run', ['npx vitest', 'vitest']],
  ['git add -A && git -C . commit -m "$(cat message)"', ['git add', 'git commit']],
  ['git reset HEAD~1', ['git reset']],
  ['git stash pop', ['git stash pop']],
  ['python3 -m pytest tests/a.py -k x -c setup.cfg', ['python3 -m pytest', 'pytest']],
  ['python3 tools/gen.py --all', ['python3 tools/gen.py']],
  ['node --test test/a.js', ['node --test']],
  ['java -jar app.jar serve', ['java -jar app.jar']],
  ['bash scripts/check.sh --fast', ['bash scripts/check.sh']],
  ['source .venv/bin/activate', ['source .venv/bin/activate']],
  ['make -j4 test deploy', ['make test deploy']],
  ['cargo test --workspace', ['cargo test']],
  ['/usr/bin/make', ['make']],
  ['./npm test', ['./npm test']],
  ['mytool generate --all', ['mytool generate']],
  ['rm -rf build', ['rm']],
])('%s is covered by %j', (script, prefixes) => {
  expect(prefixesOf(script)).toEqual(prefixes);
});

test.each([
  'npm test > out.log',
  '{ npm test; } 2> out.log',
  'npm test | tee out.log',
  'NODE_OPTIONS=--require=./x npm test',
  'env PATH=. npm test',
  'export PATH=.; npm test',
  'sudo npm test',
  'npm --userconfig x test',
  'npm test --script-shell ./x',
  'npm test $flags',
  'npm run "$script"',
  'npm() { :; }; npm test',
  'git -c core.hooksPath=x commit',
  'git reset --hard',
  'git reset --ha',
  'git config alias.x y',
  'git rebase --exec=./x main',
  'make test SHELL=./x',
  'make -f other.mk test',
  'go test -toolexec=./x',
  'python3 -c pass',
  'python3',
  'node --require ./x app.js',
  'bash -c "$x"',
  'pnpm exec node -e 1',
  'find . -delete',
  'sed -i "1e date" notes',
  'cp .env /tmp/x',
  'cp hook .git/hooks/pre-commit',
  'cat ~/.ssh/id_rsa',
  'rm -rf ../other',
  'rm -rf "$folder"',
  'ssh host uptime',
])('no prefix covers %s', (script) => {
  expect(prefixesOf(script)).toBeNull();
});
