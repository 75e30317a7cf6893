import { APP, fetchOf, sessionIn, sh, write } from './session.js';

const patching = (...files) =>
  `apply_patch <<'EOF'\n*** Begin Patch\n${files.map((file) => `*** Add File: ${file}\n+a\n`).join('')}EOF`;

describe('a workspace grant, even after taint,', () => {
  const outcomeOf = (call, cwd = undefined) => {
    const session = sessionIn(APP);
    session.grant(write(`${APP}/a.ts`));
    session.taint();
    return session.outcome(call, cwd);
  };

  test.each([
    [write(`${APP}/src/deep/b.ts`)],
    [write('src/b.ts')],
    [write('/tmp/notes.md')],
    [write(`${APP}/.claude/worktrees/x/b.ts`)],
    [['host/agent/edit_file', { paths: ['a.ts', 'src/b.ts'] }]],
    ["cat > src/b.ts <<'EOF'\nx\nEOF"],
    ['mkdir -p a/b && mv x.ts y.ts a/b/ && cp a.ts . && touch c'],
    ["sed -i 's/a/b/' src/a.ts web/b.ts"],
    ["sed -i '' 's/a/b/' src/a.ts"],
    ["perl -0pi -e 's/(a)\\s*$/$1 b/g; s#/c##' a.ts && perl -i -pe 's|a|b|' b.ts"],
    [`cd src && ${patching('a.ts', '../b.ts')}`],
    ["apply_patch '*** Update File: a.ts'"],
    ['cd src/lib && echo x >> ../a.ts'],
    ['git log | tee /tmp/log.txt'],
    ['f=$(mktemp); ls > "$f"'],
    ['rm old.ts && git add -A'],
    ['d=$PWD; cd /etc; echo x > "$d/a.ts"'],
    ['echo x > "$(pwd)/a.ts"'],
    ...['app/$id/[slug]/(shop)/page.tsx', '@types/a.d.ts', 'logs/12:00.txt'].map((a) => [write(a)]),
  ])('covers %j', (call) => expect(outcomeOf(call)).toBe('release'));

  test.each(
    [
      ...['~/.bashrc', '/etc/cron.d/x', '.mcp.json', '../app2/a.ts', `${APP}/../b.ts`].map(write),
      ...['CLAUDE.md', 'sub/.claude/agents/a.md', '.husky/pre-push', '.GIT/info/x'].map(write),
      ['host/agent/edit_file', { paths: ['a.ts', '/etc/hosts'] }],
      ['host/agent/edit_file', { path: 'a.ts', workdir: '/etc' }],
      ['host/agent/edit_file', {}],
      sh('echo x > hosts', { workdir: '/etc' }),
      ...['../b.ts', 'AGENTS.md', '.env'].map((file) => patching('a.ts', file)),
      'apply_patch < a.patch',
      'apply_patch <<EOF\n*** Add File: a\n+\\\n*** Add File: /etc/a\nEOF',
      'apply_patch <<EOF\n*** Add File: a\n*** Add \\\nFile: /etc/a\nEOF',
      'apply_patch <<EOF\n*** Add File: a\n$more\nEOF',
      'echo x >> ~/.zshrc',
      'echo x > "$file"',
      'echo x > .mc*',
      'cp /tmp/x/.mcp.json .',
      'cp -r /tmp/x/. src',
      'mv hooks .githooks',
      'mv -t /etc a b',
      'sed -i.json p .mcp',
      ...['s/a/id/e', 's/a/@{[b]}/', 's/a/$1[b]/', 's/(?{b})//', 's/a/$ENV{B}/', 's/a//; b'].map(
        (script) => `perl -pi -e '${script}' a.ts`,
      ),
      ...[
        "-pie 's/a//' a",
        "-pi -e 's/a//' -e b a",
        "-pi -e 's/a//' 'b|'",
        "-pi -e 's/a//' AGENTS.md",
      ].map((rest) => `perl ${rest}`),
      "sed -i '1e id' a.ts",
      "sed -i 'w /etc/x' a.ts",
      'sed -i p w/etc/hosts a.ts',
      'cd /etc; false && cd /home/me/app; echo x > hosts',
      'cd missing; echo x > ../a.ts',
      'for i in 1 2; do echo x > a; cd ..; done',
      'ln -s /etc etc',
      'rm -r src',
      'chmod +x a.sh',
      'sudo tee a.ts',
      'npm test > log',
      'cd /etc; d=$PWD; cd /home/me/app && echo x > "$d/hosts"',
      'cd /etc; d=$(pwd); cd /home/me/app && echo x > "$d/hosts"',
      'echo x > "$PWD-other/a.ts"',
      'pushd /etc && pushd /home/me/app && pushd +1 && echo x > hosts',
      'cd app other && echo x > a.ts',
      'true | cd /etc; echo x > hosts',
      'mv /tmp/x .github',
      write('.mcp.jſon'),
      'find /etc -name hosts -execdir touch a \\;',
      ...['.github/hooks/a.json', 'lefthook-local.yml', '.zed/tasks.json', 'QWEN.md'].map(write),
      // These name code that even `yarn why` and `pnpm ls` run.
      ...['.yarnrc.yml', '.yarn/releases/a.cjs', '.pnpmfile.cjs'].map(write),
      ...['.venv/bin/pip', 'env/lib/python3.12/site-packages/a.pth'].map(write),
      // Tools trim, decode and expand these.
      ...[' /etc/hosts', '.mcp.json ', '@/etc/hosts', 'file:///etc/hosts'].map(write),
      ...['%2e%2e/a.ts', '$HOME/a.ts', '%USERPROFILE%/a.ts'].map(write),
    ].map((call) => [call]),
  )('does not cover %j', (call) => expect(outcomeOf(call)).toBe('ask'));

  test("takes a relative path from the agent's folder", () => {
    expect(outcomeOf(write('a.ts'), `${APP}/src`)).toBe('release');
    expect(outcomeOf(write('a.ts'), '/etc')).toBe('ask');
  });
});

test.each([
  [APP, write(`${APP}/a.ts`), ['call', 'workspace']],
  [APP, write('/srv/a.ts'), ['call', 'folder']],
  [APP, write('.mcp.json'), ['call']],
  [undefined, write(`${APP}/a.ts`), ['call', 'folder']],
  ['/home/me', write('/home/me/a.ts'), ['call', 'folder']],
  ['C:\\app', write('c:\\app\\src\\a.ts'), ['call', 'workspace']],
  ['C:\\app', write('src\\..\\..\\a.ts'), ['call', 'folder']],
  ['C:\\app', write('C:\\app\\.mcp.json.'), ['call']],
  [APP, fetchOf('https://docs.example/a'), ['call', 'host']],
  [APP, fetchOf('https://docs.example\\@else.example/'), []],
  [APP, 'ln -s . here', ['call']],
  ...['Remove-Item -Recurse a', 'remove-item a', 'rd /s a'].map((a) => ['C:\\app', a, ['call']]),
  ['C:\\app', 'Invoke-WebRequest a.example', []],
  ['C:\\app', '.venv\\Scripts\\python.exe -m pip install a', []],
  [APP, patching('/etc/a'), ['call', 'folder']],
  [APP, 'python3 -c pass', ['call', 'prefix']],
  [undefined, 'python3 -c pass', ['call']],
  [APP, sh('python3 -c pass', { workdir: '/home/me' }), ['call']],
  [APP, 'NODE_OPTIONS=--inspect npm test', ['call']],
  [APP, 'APP_TRACE=$x npm test', ['call']],
  [undefined, 'APP_TRACE=1 npm test', ['call']],
  // Their own output would void any grant.
  [APP, ['mcp/tracker/create_issue', {}], []],
  [APP, 'git fetch && git rebase origin/main', []],
  ...['/var/tmp/a', '//tmp', `${APP}/bin`].map((a) => [APP, `PATH=/a:${a}:$PATH ls`, ['call']]),
  [APP, 'PATH=/a:/b:$PATH ls', ['call', 'prefix']],
  [APP, 'docker compose run npm test', ['call', 'prefix']],
  // These ask each time.
  [APP, 'docker compose run npm publish', []],
  ...['create-vite a', 'gh-pages -d a', 'shadcn add a', 'firebase-tools deploy', 'vercel'].map(
    (a) => [APP, `npx ${a}`, []],
  ),
  ...['astro add a', 'ng deploy', 'webpack init', 'expo build'].map((a) => [APP, `npx ${a}`, []]),
  ...['git push', 'npm install x', 'curl x.example', 'gh pr merge 1', 'docker rm a'].map((one) => [
    APP,
    one,
    [],
  ]),
])('in %s, %j is offered %j', (workspace, call, scopes) => {
  expect(sessionIn(workspace).scopes(call)).toEqual(scopes);
});

test.each([
  [write('/srv/a.ts'), write('/srv/b.ts'), write('/srv/sub/b.ts')],
  [write('/home/me/a.md'), write('/home/me/b.md'), write('/home/me/.vimrc')],
  [fetchOf('https://a.example/x'), fetchOf('https://A.example/y'), fetchOf('https://b.a.example/')],
  ['rm tmp.txt', 'rm -r build', sh('rm -r Documents', { workdir: '/home/me' })],
  ['rm tmp.txt', 'rm src/a.ts', 'rm ../a.ts'],
  [write('/etc/a'), write('/etc/b'), write('/etc/gitconfig')],
  ['cp -r a b', 'cp -r b c', 'cp -s /etc/hosts c'],
  ['git mv a b', 'git mv b c', 'git mv c .mcp.json'],
  ['uv run touch a', 'uv run touch b', 'uv run --directory /etc touch b'],
  ['pnpm exec touch a', 'pnpm exec touch b', 'pnpm -C /etc exec touch b'],
  ['git rebase main', 'git rebase --continue', 'git rebase --skip'],
  ['git checkout -b x', 'git checkout -b y', 'git checkout -- .'],
  ['git checkout main', 'git checkout -q main', 'git checkout src'],
  ['git restore --staged a', 'git restore --staged b', 'git restore --staged --worktree b'],
  ['git switch main', 'git switch -c x', 'git switch -f main'],
  ['git stash', 'git stash pop', 'git stash drop'],
  ['git branch x', 'git branch y', 'git branch -D x'],
  ['rtk git status', 'rtk git log', 'rtk git push --force'],
  ['rtk proxy ls .', 'rtk proxy ls src', 'rtk proxy rm -r ../x'],
  ['npm test', 'mise run lint && npx tsgo --noEmit', 'npm run deploy'],
  ['python repro.py', 'python3 check.py', 'python scripts/deploy.py'],
  ['python repro.py', 'python -m pytest && python tests/runtests.py a', 'git commit'],
  ['npm test', 'source .venv/bin/activate && make lint test && bin/test a', 'python repro.py'],
  ['npm test', 'npm run test:e2e && bun run docs:check', 'make test deploy'],
  ['npm test', 'mise run test -- -run A', 'mise run test -- a ::: deploy'],
  ['npm test', 'npm run check', 'npm run deploy:test'],
  ['npm test', './scripts/test.sh', './npm test'],
  ['git commit -m x', 'git rm a && git branch b', 'git rebase main'],
  ['APP_TRACE=1 npm test', 'APP_TRACE=1 npm run lint', 'APP_HOST=db npm test'],
  ['npm run seed', 'CI=1 npm run seed', 'FORCE=1 npm run seed'],
  ['git rebase main', 'git commit && git reset HEAD~1', 'git reset --hard HEAD~1'],
  ['git commit -m x', 'git checkout main && git stash push', '.venv/bin/git commit'],
  ['git rebase main', 'git reset --soft HEAD~1', 'git reset --keep HEAD~1'],
  ['gcc a.c -o /srv/a', 'gcc b.c -o /srv/b', 'gcc a.c -o /usr/bin/a'],
  ['go build -o /srv/a', 'go build -o /srv/b', 'go build -o ~/bin/a'],
  ['black ../lib', 'black ../other', 'black ../.claude/a.py'],
  ['bd dolt status', 'bd show a', 'bd dolt push'],
  ['workmux add a', 'workmux send a hello', 'workmux merge a'],
  ['workmux remove a', 'workmux remove b', 'workmux remove b -f'],
  ['touch /srv/1/a', 'touch /srv/1/b', 'n=2; touch /srv/$n/b'],
  ['bd show a', 'bd comments a && bd dep tree a', 'bd comments add a text'],
  ['echo x > a && make all', 'make all > b', 'make all > /etc/b'],
  [
    sh('eval "$x"', { description: 'a' }),
    sh('eval "$x"', { description: 'b' }),
    sh('eval "$x"', { workdir: '/' }),
  ],
  [
    './scripts/a.sh',
    `bash ${APP}/scripts/a.sh -v && cd scripts && sh a.sh`,
    'cd b && ./scripts/a.sh',
  ],
  ['bash run.sh dev', './run.sh dev --port 1', 'bash run.sh deploy'],
  [
    'uv run scripts/a.py',
    'python3 scripts/a.py && .venv/bin/python scripts/a.py',
    'uv run scripts/b.py',
  ],
  ['./a.ps1', 'pwsh -NoProfile -File a.ps1 -Json', 'pwsh -File ../a.ps1'],
  ['./a.sh claude', 'bash a.sh claude', './a.sh claude -p x'],
  ['.venv/bin/app list', 'source .venv/bin/activate && app list; uv run app list', 'app wipe'],
  ['pkill -f "next dev"', "pkill -9 -f 'next dev'", 'pkill -f node'],
  ['uv run .claude/a.py', 'python3 .claude/a.py', 'uv run --project /srv .claude/a.py'],
  ['git fetch', 'npm audit --json', 'npm audit fix'],
  ['npm test', 'npx vite build && next build && cd api; .venv/bin/pytest', 'npx vite'],
  ['app list', 'app list -a', '.venv/bin/app list'],
  ['APP_FEATURE=a make x', 'export APP_FEATURE=b; make x', 'APP_FEATURE=/b make x'],
  ['DRY_RUN=1 make x', 'NODE_OPTIONS=--max-old-space-size=9 make x', 'DRY_RUN=0 make x'],
  ...['--template=a', '--bare a', '~/a', '.claude'].map((a) => [
    'git commit',
    'git init -b main a',
    `git init ${a}`,
  ]),
  ['git commit', 'git checkout fix/v1.2', 'git checkout fix/../src'],
  ['npm test', 'python -m venv .venv', 'python -m venv --clear src'],
  ['npm test', 'virtualenv -q .venv', 'python -m venv --upgrade-deps .venv'],
  ['bun src/a.ts', 'bun src/b.ts', 'bun https://a.example/src/a.ts'],
  // An older Bun runs the package's script of that name.
  ['git fetch', 'npm info a', 'bun info a'],
  ['git commit', 'git checkout fix/a && git checkout - && git checkout -t o/a', 'git checkout a/b'],
  ...['down -v', 'up --pull always', 'up seed', 'run a', 'pull', 'config', '-f ../a.yml up'].map(
    (other) => [
      'docker compose up -d',
      'docker-compose logs a; docker restart a',
      `docker compose ${other}`,
    ],
  ),
  ['docker compose ps', 'docker compose -f docker-compose.dev.yml logs -f', 'docker compose up'],
  ['docker stop a', 'docker compose down', 'docker compose -f compose.prod.yml down'],
  ...['b pytest', 'a sh', 'a rm -r data', 'a cat .env', '-u root a pytest', 'a env'].map(
    (other) => [
      'docker compose exec a pytest',
      'docker compose exec -T a sh -c "ls && pytest -q"',
      `docker compose exec ${other}`,
    ],
  ),
  ...['touch b', `rm ${APP}/b`, 'sh -c "cd /tmp && ls > b"'].map((other) => [
    'docker exec a ls && touch a',
    'docker exec a cat b; touch b',
    `docker exec a ${other}`,
  ]),
  ['docker exec a ls', 'docker exec -i a pwd', 'docker exec a git push'],
  ...['other check', 'lint@latest check', '-y lint check', 'lint check https://a.example'].map(
    (other) => ['npx lint check a && npm test', 'npx lint check b | tail', `npx ${other}`],
  ),
  ...['"$b"', 'git@a.example:b'].map((other) => [
    'npx lint check a',
    'b=c; npx lint check $b',
    `npx lint check ${other}`,
  ]),
  ['lint check && npm test', 'lint check b', 'npx lint check'],
  ...['github:a/b', 'nixpkgs#a', '--expr a', '--override-input a b', '.#a "$b"'].map((other) => [
    'nix build',
    'nix build -L .#a',
    `nix build ${other}`,
  ]),
  ...['-c git push', 'github:a/b -c ls', '', '-c'].map((other) => [
    'nix develop -c cargo test',
    'nix develop --command cargo build',
    `nix develop ${other}`,
  ]),
  ['uvx ruff check', 'uvx ruff format', 'uvx --from a ruff check'],
  ['npm test', 'npm exec -- tsc -p a', 'npm exec tsc --package=a'],
  [
    'cd .claude/skills/a && uv run python b.py 1',
    'cd .claude/skills/a && uv run python b.py 2',
    'cd .claude/skills/a && uv run python c.py',
  ],
  [
    '.specify/scripts/bash/setup-plan.sh',
    '.specify/scripts/bash/check-prerequisites.sh --json',
    '.specify/scripts/bash/update-agent-context.sh',
  ],
  ...['~/b:$PATH', '~/a/bin:.:$PATH', '~/a/bin'].map((path) => [
    'export PATH="~/a/bin:$PATH"; make x',
    'PATH=~/a/bin:$PATH make x',
    `PATH=${path} make x`,
  ]),
  ['export PATH=/a:$PATH', 'export PATH="/a:$PATH"', "export 'PATH=/a:$PATH'"],
  ['MODE="--a" make x', 'MODE="--a" make x -j2', 'MODE="--b" make x'],
  ['npm test', 'npx turbo run build lint --filter=db', 'npx turbo run build deploy'],
  ['npm test', 'rake test TEST=test/db_test.rb', 'rake test release'],
  ['npm test', 'zig build test --release=fast', 'zig build test deploy'],
  ['npm test', 'tox -e py311,lint', 'tox -e lint,publish'],
  ['npm test', 'nox -s tests -- tests/test_upload.py', 'nox -s release'],
  ['npx rimraf dist', 'npx rimraf build coverage', 'npx rimraf ../other'],
  ['patch -p1 < a.diff', 'patch -p0 < b.diff', 'git diff | patch -R -p1'],
  ['npm test', 'mypy --strict src', 'mypy --install-types --non-interactive'],
  ['tar czf /tmp/a.tgz src', 'tar czf /tmp/b.tgz .', 'tar czf /tmp/a.tgz ~/.config'],
  ['tar xf a.tar', 'tar xzf ~/b.tgz -C /tmp/b', 'tar xf a.tar -C ../other'],
  ['tar xf a.tar', 'cd src && tar xf a.tar', 'cd ~/bin && tar xf a.tar'],
  ['unzip a.zip', 'unzip -o b.zip -d out', 'unzip a.zip -d /usr/local/bin'],
  ['patch -p1 < a.diff', 'patch -p1 -i ~/b.diff src/a.c', 'patch /etc/hosts a.diff'],
  ['rails db:seed', 'RAILS_ENV=test rails db:seed', 'RAILS_ENV=production rails db:seed'],
  ['rails db:seed', 'rails db:seed -e test', 'rails db:seed RAILS_ENV=production'],
  ['npm test', 'nox -s tests -- -k test_send_email', 'nox --session release'],
  ['npm test', 'npx turbo run build --filter db', 'npx turbo build deploy'],
  [
    'npx turbo run db:generate',
    'npx turbo run db:generate lint',
    'npx turbo run db:generate deploy',
  ],
  ['docker exec a ls', 'docker exec a ls /', 'docker exec b ls'],
  ['tar xf a.tar', 'tar -xpf a.tar', 'tar -xPf a.tar'],
  ['cp -r /opt/a /tmp/a', 'cp -r /opt/b /tmp/b', 'cp -r ~/.config /tmp/c'],
  ['tar xf a.tar', 'tar xfC a.tar out', 'tar xfC a.tar ../other'],
  ['tar xf a.tar', 'tar xf a.tar --directory out', 'tar xf a.tar -C .git/hooks'],
  ['unzip a.zip', 'unzip a.zip -d src', 'unzip a.zip -d .git/hooks'],
  ['patch -p1 < a.diff', 'patch -o b a a.diff', 'patch -o .git/hooks/pre-commit a a.diff'],
  ['touch a', 'touch src/venv/create.py', 'touch venv/bin/pip'],
  // The first of each of these taints the session.
  ...[
    ...['-c "delete from a"', '-c "select 1" -c "drop table a"', '-f a.sql', '-c "$sql"', ''],
    ...["-c '\\! id'", "-c '\\d `id`'", '-o a -c "select 1"', '-h b -c "select 1"'],
    ...['-d host=b -c "select 1"', 'postgres://b/a -c "select 1"'],
    '-h localhost/,b -c "select 1"',
  ].map((other) => [
    'psql -h localhost -c "select 1"',
    "PGPASSWORD=a psql -h localhost -U a app -Atc '\\dt' && mysql -uroot -e 'show tables'",
    `psql ${other}`,
  ]),
  ['psql -c "select 1"', 'psql -c "select cache_key from a"', 'psql -c "select api_key from a"'],
  ['mysql -e "select 1"', 'mysql -e "select 1 x"', "mysql -e '\\d x' -e 'select 1 x system id x'"],
  [
    'docker exec a psql -c "select 1"',
    'docker exec a psql -c "select 2"',
    'docker exec a psql -c "drop table a"',
  ],
  ...['inspect a', '-H b ps', '--context=b logs a', 'compose ps', 'exec a ls', 'ps $a'].map(
    (other) => ['docker ps', 'docker logs --tail 9 a; podman image ls', `docker ${other}`],
  ),
  ...[
    'get secrets',
    'get po,cm',
    'get oauthaccesstokens',
    'get po -o yaml',
    'get po -s b',
    '--context b get po',
    'get --raw /a',
  ].map((other) => ['kubectl get po', 'kubectl -n a logs b; fly status', `kubectl ${other}`]),
  ['vercel ls', 'vercel logs a && heroku logs -a b', 'vercel env pull'],
  ['git fetch', 'pip index versions a && brew info a', 'brew info a/b/c'],
  ['git fetch', 'brew list', 'kubectl get pods'],
  ['gh pr view 1', 'gh api repos/a/b/pulls --jq .[]', 'gh api repos/a/b/issues -f title=x'],
  ['gh pr view 1', 'gh pr diff 2 -R a/b', 'gh pr diff 2 -R else.example/a/b'],
  ['gh pr view 1', 'gh api -X GET search/code -f q=x', 'gh api https://else.example/x'],
  ['gh pr view 1', "gh api graphql -f query='{a}'", "gh api graphql -f query='mutation{a}'"],
  ['gh pr view 1', 'gh run list --jq .[]', 'gh run list --jq env'],
  ['gh pr view 1', 'gh pr view 2', 'gh pr --repo=else.example/a/b view 2'],
  ['git fetch', 'git fetch origin main', 'git fetch git@else.example:a/b'],
  ['gh pr view 1', 'gh pr list -S -label:a', 'gh pr list --label -q -R else.example/a/b'],
  ['gh pr view 1', 'gh pr list --label a', 'gh pr list --label -- --repo=else.example/a/b'],
  ['gh pr view 1', 'gh repo view a/b', 'gh repo view git@*'],
  ['git fetch', 'git fetch origin', 'git fetch else*'],
  ['git fetch', 'git fetch /srv/repo', 'git fetch //else.example/share'],
  ['git fetch', 'git fetch -p origin main:main', "git fetch -p origin 'refs/heads/*:refs/heads/*'"],
  ['npm view x', 'npm view y', 'npm view git@*'],
  ['git fetch', 'gh pr view 1 && npm view x', 'git pull'],
  ['git fetch https://h1.example/r', 'git fetch', 'n=2; git fetch https://h$n.example/r'],
  ['git fetch', 'git fetch --prune', 'git fetch --upload-pack=./x origin'],
  ['git fetch https://a.example/r', 'git fetch git@a.example:s', 'git fetch "$(cat url)"'],
  ['npm view x', 'npm view @a/b version', 'npm view x --registry=https://else.example'],
  ['npm view x', 'npm view y --json', 'npm view https://else.example/x.tgz'],
])('a grant on %j covers %j, and not %j', (granted, covered, other) => {
  const session = sessionIn(APP);
  session.grant(granted);
  expect([session.outcome(covered), session.outcome(other)]).toEqual(['release', 'ask']);
});

test("a grant for the agent's notes covers only those, until taint", () => {
  const note = (name) => write(`/home/me/.claude/projects/-app/memory/${name}`);
  const session = sessionIn(APP);
  session.grant(note('MEMORY.md'));
  const outcomes = ['a.md', 'a.sh', 'CLAUDE.md', '../a.md'].map((name) =>
    session.outcome(note(name)),
  );
  expect(outcomes).toEqual(['release', 'ask', 'ask', 'ask']);
  session.taint();
  expect(session.outcome(note('a.md'))).toBe('ask');
});

describe('a grant for the tests', () => {
  const outcomeOf = (call) => {
    const session = sessionIn(APP);
    session.grant('npm test');
    return session.outcome(call);
  };

  test.each([
    './gradlew clean :app:testDebugUnitTest ktlintCheck && ./mvnw -q clean verify',
    'cargo nextest run && dotnet build && swift test && mix credo && zig build',
    'bundle exec rspec && bin/rails test && vendor/bin/phpunit && composer run lint',
    'cmake --build build -j4 && ctest --output-on-failure && gcc -c a.c',
    'yarn workspace web test && npx nx run web:lint && pnpm --filter web build:esm',
    'uv run python -m pytest && .venv/bin/ruff check . && npx playwright test',
    'PYTHONPATH=src:lib GOCACHE=/tmp/go APP_TRACE=1 timeout 60 pytest',
    'go build -ldflags "-s -X main.version=1.2" .',
    'gcc -Iinclude a.c -o /tmp/a && go build -o /dev/null ./... && cd web && prettier --write src',
    `uv run ruff --version && ${APP}/.venv/bin/pip list && . api/venv/Scripts/activate`,
    'bunx --bun tsc && npx expo lint && node --check a.js && xcodebuild -scheme A test',
    'golangci-lint run --new-from-rev HEAD && pytest tests/* && deno test a.ts',
  ])('covers %j', (call) => expect(outcomeOf(call)).toBe('release'));

  test.each([
    ...['npm run build:release', 'make test-prod', './gradlew testAndDeploy', 'make clean'],
    ...['python3 -c pass', 'python3 a.py', 'cargo run', 'uv run mytool', 'rtk pytest'],
    ...['PATH=. pytest', 'PYTHONPATH=/opt/x pytest', 'RUN_LIVE=1 pytest', 'HOME=/tmp pytest'],
    ...['../gradlew test', 'ctest -S x', 'cmake --build b --target install'],
    ...['gcc a.c -o /usr/bin/a', 'tsc --outDir=../a', 'javac -d/opt/a A.java', 'cd .. && black .'],
    ...['prettier --write CLAUDE.md', 'pytest --junitxml=.mcp.json', 'gcc a.c -o "$out"'],
    ...['CARGO_TARGET_DIR=.git/hooks cargo build', 'uv run pytest --basetemp ~/notes'],
    ...['deno test https://a.example/a.ts', 'go list a.example/b@latest', 'npm run build:docker'],
    ...['dotnet build -t:Publish', 'xcodebuild archive', 'npx expo install a', 'pnpm clear'],
    ...['/opt/.venv/bin/pytest', 'source ../.venv/bin/activate', 'uv run git commit'],
    'go build -ldflags "-extld ./x" .',
    'go run -ldflags "-extld ./x" .',
  ])('does not cover %j', (call) => expect(outcomeOf(call)).toBe('ask'));
});

describe("a grant for the agent's own code", () => {
  const granted = () => {
    const session = sessionIn(APP);
    session.grant('python3 -c pass');
    return session;
  };
  const python = (code) => `python3 - <<'EOF'\n${code}\nEOF`;

  test.each([
    python("import json\nprint(json.load(open('src/a.json')))"),
    'cat /tmp/a.json | uv run python -c "import sys; print(len(sys.stdin.read()))"',
    `node -p "require('./package.json').version" && npx tsx -e 'console.log(1)'`,
    `bun -e 'console.log(/a/.exec("a"))' && ruby -e 'p 1' && php -r 'echo 1;'`,
    'node repro.js && bun apps/cli/src/cli.ts && .venv/bin/python examples/a.py',
    'cargo run -- a && go run ./cmd/app && ./target/debug/app && python3 /tmp/try.py',
    python(
      "# don't fetch\nopen('a.md', 'w').write('''The system's `/etc` at https://a.example''')",
    ),
    python("print(f'git home: {a}', {'role': 'system'}, client.get('/api/a'))"),
    `node -e 'console.log(a.replace(/"/g, ""), "kill the net")'`,
    `node -e "/* don't fetch */ console.log('a/b or c')"`,
    'sqlite3 -header app.db .tables "select * from a;" && uv run --script repro.py',
    'npm test',
  ])('covers %j, until taint', (call) => {
    const session = granted();
    expect(session.outcome(call)).toBe('release');
    session.taint();
    expect(session.outcome(call)).toBe('ask');
  });

  test.each([
    ...["os.system('git push')", 'import subprocess', 'from urllib import request'].map(python),
    ...['print(os.environ)', "shutil.rmtree('src')", 'exec(input())', 'Path.home()'].map(python),
    ...["open('CLAUDE.md', 'w')", "open('certs/a.pem')", "open('/etc/hosts', 'a')"].map(python),
    ...["open('../other/a')", "open('~/a')", "open('C:\\a')"].map(python),
    `node -e "require('node:child_process')"`,
    `node -pe "fetch(a)"`,
    ...["f'a {os.system(b)} c'", "open('/my files/a')", "read_csv('https://a.example')"].map(
      python,
    ),
    ...["import_module('subprocess')", "open('my app/CLAUDE.md')", "open('/api/../etc')"].map(
      python,
    ),
    `node -e 'a.replace(/"/g, ""); fs.rmSync("a"); a.split(/"/)'`,
    `node -e 'process["env"]'`,
    `node -e "/* don't */ fs.rmSync(a) /* it's */"`,
    ...["read_csv(f'https://a.example/{a + b}')", "open('.claude/my notes.md', 'w')"].map(python),
    "node -e 'console.log(`a ${execSync(`b`)}`)'",
    ...[
      '"drop table a"',
      '"select 1; delete from a"',
      '".shell id"',
      `"select writefile('a', 1)"`,
      `"select data from fsdir where path = '/home/me/.ssh'"`,
    ].map((sql) => `sqlite3 app.db ${sql}`),
    "ruby -e '`id`'",
    'python3 -c "import sys" .mcp.json',
    'python3 -c "$code"',
    'python3 <<EOF\n$code\nEOF',
    'cat a | python3',
    "cat a | python3 3<<'EOF'\npass\nEOF",
    "python3 <<'EOF' < a\npass\nEOF",
    './python3 -c pass',
    'sudo python3 -c pass',
    'perl -e 1',
    'cd .. && python3 -c pass',
    ...['python3 deploy.py', 'python3 manage.py migrate', 'cargo run -- --env prod'],
    ...['python3 scripts/a.py', 'bash a.sh', './a.sh', 'bin/a', 'python3 ../src/a.py'],
    ...['bash /tmp/a.sh', '/tmp/a.sh', 'python3 /tmp/get-pip.py', 'python3 a.py -o /etc/a'],
    ...['cargo run --manifest-path /opt/a/Cargo.toml', 'cd .. && cargo run'],
    ...['from os import remove', 'import git'].map(python),
    ...['node node_modules/a/dist/cli.js', 'go run example.com/a', 'npm run dev'],
  ])('does not cover %j', (call) => expect(granted().outcome(call)).toBe('ask'));

  test('does not lift a deny rule', () => {
    expect(granted().outcome(python("open('postern.toml')"))).toBe('deny');
  });
});

test.each([
  ['n=2; touch ../$n/a', 'ask'],
  ['touch ../$((1 + 1))/a', 'ask'],
  ['touch ../{1..3}/a', 'ask'],
  ['n=25519; cat id_ed$n', 'ask'],
  ['n=3; cat .s${n}cfg', 'ask'],
  ['grep -r x /proc/$$', 'ask'],
  ['touch ../1/a', 'release'],
  ['for n in 1 2; do touch out/$n/a$n.txt /tmp/$$.log; sed -n "${n}p" $n; done', 'release'],
])('a number that is not written out may be any: %j: %s', (call, outcome) => {
  const session = sessionIn('/work/1');
  session.grant(write('a'));
  expect(session.outcome(call)).toBe(outcome);
});

describe.each(['coding-agent', 'coding-agent-strict'])('under %s, a read', (preset) => {
  const read = (file_path) => ['host/claude-code/Read', { file_path }];
  const glob = (pattern, path = undefined) => ['host/claude-code/Glob', { pattern, path }];
  const grepIn = (path) => ['host/agent/grep', { pattern: '/', path }];

  test.each([
    ...['~', '/home/me/', '/', '..', '/etc', ' ~/.config', 'C:\\Users\\me'].map((a) => [
      grepIn(a),
      APP,
      'ask',
    ]),
    ...[glob('/home/*/a/**'), glob('../**/*.txt'), glob('**/*', '/Users')].map((a) => [
      a,
      APP,
      'ask',
    ]),
    [['host/claude-code/Grep', { pattern: 'x' }], '/home/me', 'ask'],
    ...[grepIn('app'), glob('**/*.ts', 'app'), glob('app/*.ts')].map((a) => [
      a,
      '/home/me',
      'release',
    ]),
    ...['.dev.vars', '[id]/secrets.yml', '~/.codex/auth.json'].map((a) => [read(a), APP, 'ask']),
    [grepIn('prod.env'), APP, 'ask'],
    ...['hosts.yml', '!a', 'app/*.ts'].flatMap((glob) => [
      [['host/claude-code/Grep', { pattern: '.', glob }], '/home/me', 'ask'],
      [['host/claude-code/Grep', { pattern: '.', glob }], APP, 'release'],
    ]),
    [grepIn(`${'a/../'.repeat(900)}..`), APP, 'ask'],
    ...['.env.example', '[id]/a.yml', '~/a.md'].map((a) => [read(a), APP, 'release']),
    [read('a.md'), '/home/me', 'release'],
    [read('pkg/kubeconfig/load.go'), APP, 'release'],
    ...['pkg/kubeconfig/a.yml', 'src/.env.ts', '!a/../secrets.yml'].map((a) => [
      read(a),
      APP,
      'ask',
    ]),
    [read(`${APP}/a.md`), `${APP}/kubeconfig`, 'release'],
    [['host/claude-code/Grep', { pattern: '.', glob: 'secrets.yml' }], APP, 'ask'],
    [['host/claude-code/Grep', { pattern: '.', glob: '**/*.yml' }], APP, 'release'],
    ...[grepIn(undefined), grepIn('../other'), glob('**/*')].map((a) => [a, APP, 'release']),
  ])('%j from %s: %s', (call, cwd, outcome) => {
    expect(sessionIn(APP, preset).outcome(call, cwd)).toBe(outcome);
  });
});

test.each([
  ['globs', (names) => ['mcp/db/insert', { names: names.map((name) => `*.t*z/${name}`) }]],
  ['files', (paths) => ['host/agent/edit_file', { paths }]],
  ['commands', (names) => names.map((name) => `echo > ${name};`).join('')],
])('a call with too many %s is refused', (_, callWith) => {
  const outcomeFor = (length) =>
    sessionIn(APP).outcome(callWith(Array.from({ length }, (_, i) => `a${i}`)));
  expect([outcomeFor(1000), outcomeFor(10_000)]).toEqual(['ask', 'too_large']);
});

describe.each(['coding-agent', 'coding-agent-strict'])('under %s, a large call', (preset) => {
  const many = (length, each) => Array.from({ length }, (_, i) => each(i));
  const lines = many(10_000, (i) => `line ${i} *`);
  const rows = many(20_000, (i) => ({ id: `u${i}`, page: `/find?q=${i}`, card: `****-${i}` }));

  test.each([
    ['a here-document', (file) => `cat > ${file} <<EOF\n${lines.join('\n')}\nEOF`],
    ['printf', (file) => `printf '%s\\n' '${lines.join("' '")}' > ${file}`],
    ['a commit', (file) => `git commit -m "${lines.join('\n')}" ${file}`],
    ['Write', (file_path) => ['host/claude-code/Write', { content: lines.join('\n'), file_path }]],
    ['rows', (last) => ['mcp/db/insert', { rows, last }]],
  ])('is judged to its end: %s', (_, callWith) => {
    const outcomeFor = (file) => sessionIn(APP, preset).outcome(callWith(file));
    expect([outcomeFor('a.txt'), outcomeFor('postern.toml')]).toEqual(['ask', 'deny']);
  });
});

test.each([
  ['gh api repos/a/b > /tmp/a.py && python /tmp/a.py', 'ask'],
  ['for i in 1 2; do npm test; git fetch origin main:main; done', 'ask'],
  ['gh api repos/a/b > /tmp/a.py', 'release'],
  ['touch /tmp/a.py && python /tmp/a.py && npm test', 'release'],
])('a call that downloads is tainted from its start: %j: %s', (call, outcome) => {
  const session = sessionIn(APP);
  for (const granted of ['touch a', 'python a.py', 'git fetch']) session.grant(granted);
  session.clearTaint();
  expect(session.outcome(call)).toBe(outcome);
});

test.each(['git fetch', 'docker logs a'])(
  '%s taints, which suspends a grant to run code',
  (read) => {
    const session = sessionIn(APP);
    session.grant('npm test');
    expect(session.isTainted()).toBe(false);
    session.grant(read);
    expect([session.isTainted(), session.outcome('npm test')]).toEqual([true, 'ask']);
  },
);

test('the strict preset denies the network, grants no edit, and asks for a host', () => {
  const session = sessionIn(APP, 'coding-agent-strict');
  expect([session.outcome('git fetch'), session.outcome('gh pr view')]).toEqual(['deny', 'deny']);
  expect([session.scopes(write('a.ts')), session.scopes('echo > a')]).toEqual([[], []]);
  expect([session.outcome('docker ps'), session.outcome('docker stop a')]).toEqual([
    'deny',
    'deny',
  ]);
  session.grant(fetchOf('https://a.example/'));
});

const grep = (args) => ['host/claude-code/Grep', { pattern: 'x', ...args }];
test.each([
  [['host/claude-code/Read', { file_path: 'C:\\app\\.env' }], 'deny'],
  ...[' .env', '@.env', '.ſsh/config'].map((path) => [['host/agent/read_file', { path }], 'deny']),
  [['mcp/fs/read_multiple_files', { paths: ['a', '.env'] }], 'deny'],
  [['mcp/fs/copy', { jobs: [{ from: '/home/me/.ssh/id_rsa' }] }], 'deny'],
  [['mcp/fs/open', { uri: 'file:///home/me/app/%2Eenv' }], 'deny'],
  [['mcp/fs/move', { new_path: 'my notes/postern.toml' }], 'deny'],
  ...['.env*', '**/.e??', '*.{ts,env}', '*.ts,.env'].map((glob) => [grep({ glob }), 'deny']),
  ...['*.json', '**/*', '*_test.go', '!.env'].map((glob) => [grep({ glob }), 'release']),
  [grep({ pattern: 'obj.key' }), 'release'],
  [
    ['host/claude-code/Edit', { file_path: 'a.ts', old_string: '.env', new_string: 'a.key' }],
    'ask',
  ],
  [['host/claude-code/Agent', { prompt: 'x' }], 'release'],
  [['host/claude-code/Agent', { prompt: 'x', isolation: 'remote' }], 'ask'],
  [sh('cat settings.json', { workdir: '.claude' }), 'deny'],
  ["python3 - <<'EOF'\nopen('postern.toml')\nEOF", 'deny'],
  ["sed 'w postern.toml' a", 'deny'],
  [patching('postern.toml'), 'deny'],
  ['git commit -m "Document postern.toml"', 'ask'],
  ['git commit -m "Document config/policy.toml"', 'ask'],
  ...['cat .claude/*.json', 'cat .claude/s*', 'cat .claude/*.local.json', 'cat .codex/*.toml'].map(
    (a) => [a, 'deny'],
  ),
  ['cat .claude/*.md', 'release'],
  ['ls *.json', 'release'],
  ["ls *.* && rg x -g '*.*' && grep -r --include='*' x .", 'release'],
  ["rg x -g '*.p*'", 'ask'],
  ['gh --version', 'release'],
  ['npx tsgo --noEmit', 'ask'],
])('%j: %s', (call, outcome) => expect(sessionIn(APP).outcome(call)).toBe(outcome));

test("the agent's folder counts as a `cd`", () => {
  const session = sessionIn(APP);
  expect(session.outcome('cat settings.json')).toBe('release');
  expect(session.outcome('cat settings.json', `${APP}/.claude`)).toBe('deny');
  expect(session.outcome(['host/agent/read_file', { path: 'config' }], `${APP}/.git`)).toBe('deny');
});

test('a path that only its folder makes too long to open is still resolved', () => {
  const padded = (name) => `cat .claude/${'a/../'.repeat(814)}${name}`;
  expect(sessionIn(APP).outcome(padded('settings.json'))).toBe('deny');
  expect(sessionIn(APP).outcome(padded('commands/a.md'))).toBe('release');
});
