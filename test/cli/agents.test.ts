import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileNames } from '../../src/cli/agents/places.js';
import { isPosterns, merge, parseSettings, settingsFor } from '../../src/cli/agents/settings.js';
import { runCli } from '../support/cli.js';
import { tempFolder } from '../support/files.js';
import { startGuarded } from '../support/guarded.js';

describe('merging', () => {
  const wanted = parseSettings(settingsFor('claude-code'), 'wanted');
  const merged = (text) => merge(text, 'settings.json', wanted);
  const mine = { type: 'command', command: 'lint' };

  test('keeps comments, tabs, line ends and other hooks, and is done once', () => {
    const lines = ['{', '\t// Mine.', '\t"model": "opus",', '\t"hooks": { "PreToolUse": ['];
    const text = merged(
      [...lines, `{"hooks": [${JSON.stringify(mine)}]},`, ']},', '}'].join('\r\n'),
    );
    expect(text).toContain('{\r\n\t// Mine.\r\n\t"model": "opus",');
    expect(text).not.toMatch(/[^\r]\n|\n /);
    expect(parseSettings(text, '').hooks).toEqual({
      ...wanted.hooks,
      PreToolUse: [{ hooks: [mine] }, ...wanted.hooks.PreToolUse],
    });
    expect(merged(text)).toBe(text);
  });

  test('replaces an earlier install where it stands, among the comments', () => {
    const earlier = JSON.stringify({ hooks: [{ command: 'old/postern hook claude-code' }] });
    const own = JSON.stringify({ hooks: [mine] });
    const text = merged(`{"hooks": {"PreToolUse": [ // One.\n${earlier}, // Two.\n${own} ]}}`);
    expect(text).toMatch(/One\.[^]*Two\./);
    expect(parseSettings(text, '').hooks.PreToolUse).toEqual([
      ...wanted.hooks.PreToolUse,
      { hooks: [mine] },
    ]);
  });

  test('replaces the HTTP hook, and keeps its neighbour', () => {
    const http = { type: 'http', url: 'http://127.0.0.1:8080/_postern/hooks/claude-code' };
    const text = JSON.stringify({ hooks: { PreToolUse: [{ matcher: '*', hooks: [http, mine] }] } });
    expect(JSON.parse(merged(text)).hooks.PreToolUse).toEqual([
      { matcher: '*', hooks: [mine] },
      ...wanted.hooks.PreToolUse,
    ]);
  });

  test.each([
    ['{\n"model": opus }', /settings.json:2: Not JSON/],
    ['[]', /expected object/],
    ['{"hooks": []}', /hooks/],
    ['{"hooks": {"PreToolUse": {}}}', /PreToolUse/],
    ['{"hooks": {}, "hooks": {}}', /twice/],
  ])('refuses %j', (text, message) => {
    expect(() => merged(text)).toThrow(message);
  });
});

async function start(files = {}) {
  const [HOME, cwd, { url, open }] = [tempFolder(files), tempFolder(), await startGuarded()];
  const run = (args, env = {}) =>
    runCli(args, { cwd, env: { HOME, POSTERN_URL: url, POSTERN_AGENT_KEY: 'bot', ...env } });
  return { HOME, cwd, run, open };
}

test('init --for prints the settings, and writes nothing', async () => {
  const { HOME, cwd, run } = await start();
  const { stdout } = await run(['init', '--for', 'codex']);
  expect(JSON.parse(stdout).hooks.PreToolUse[0].hooks[0].command).toContain(' hook codex ');
  expect([...readdirSync(HOME), ...readdirSync(cwd)]).toEqual([]);
});

test('an empty variable does not move the settings', async () => {
  const { HOME, run } = await start();
  await run(['init', '--for', 'codex', '--install'], { CODEX_HOME: '' });
  expect(readdirSync(join(HOME, '.codex'))).toEqual(['hooks.json']);
});

describe.each(['claude-code', 'codex', 'gemini', 'cursor'])('the command for %s', (agent) => {
  const hooksFor = (platform) =>
    Object.values(JSON.parse(settingsFor(agent, platform)).hooks).flatMap(
      ([one]) => one.hooks ?? one,
    );

  test('gets the event, and turns a silent failure into a block', () => {
    const [{ command }] = hooksFor('linux');
    // Cursor appends the event as a here-document.
    const [appended, input] = agent === 'cursor' ? [" <<'END'\n{}\nEND", ''] : ['', '{}\n'];
    const run = (body) => {
      const line = command.replace(/'.*'/, 'postern') + appended;
      return spawnSync('/bin/sh', ['-c', `postern() { ${body}; }; ${line}`], {
        input,
        encoding: 'utf8',
      });
    };
    expect(run('cat')).toMatchObject({ status: 0, stdout: '{}\n' });
    const stderr = /codex|gemini/.test(agent) ? 'Postern blocked this.\n' : '';
    expect(run('return 1')).toMatchObject({ status: 2, stderr });
  });

  test('on Windows is for PowerShell, and for cmd too where the agent may use that', () => {
    for (const hook of hooksFor('win32')) {
      const [powerShell, cmd = ''] = hook.command.split(' # ');
      expect(powerShell).toMatch(/'.+' hook \S+; if \(\$LASTEXITCODE -ne 0\) \{ .+; exit 2 \}$/);
      expect(cmd).toMatch(agent === 'codex' ? /".+" hook codex & .+ & exit 2$/ : /^$/);
      expect([isPosterns(hook), hook.shell]).toEqual([
        true,
        agent === 'claude-code' ? 'powershell' : undefined,
      ]);
    }
  });
});

test.each([
  ['gemini', { '.gemini/settings.json': '\ufeff{ "theme": "dark" }' }],
  ['cursor', { '.cursor/hooks.json': '' }],
  ['opencode', {}],
])('doctor passes %s only once it is installed, and with a good key', async (agent, files) => {
  const { run } = await start(files);
  const doctor = (env) => run(['doctor', '--for', agent], env);
  expect(await doctor({})).toMatchObject({ code: 1, stdout: expect.stringContaining('It has no') });
  await run(['init', '--for', agent, '--install']);
  expect((await doctor({})).code).toBe(0);
  expect((await doctor({ POSTERN_AGENT_KEY: 'wrong' })).stdout).toMatch(/FAIL.*invalid_token/);
});

test("doctor fails a person's key, and passes an agent token", async () => {
  const { run, open } = await start();
  await run(['init', '--for', 'gemini', '--install']);
  const doctor = (POSTERN_AGENT_KEY) => run(['doctor', '--for', 'gemini'], { POSTERN_AGENT_KEY });
  expect((await doctor('approver')).stdout).toMatch(/FAIL.*is a person's/);
  expect((await doctor((await open()).agentToken)).code).toBe(0);
});

test.each([
  ['claude-code', '"disableAllHooks": false', '"disableAllHooks": true', /"disableAllHooks", so/],
  ['claude-code', '"PreSkillShellCommand"', '"Stop"', /no PreSkillShellCommand hook/],
  ['claude-code', '"timeout": 660', '"timeout": 60', /needs a timeout of 660/],
  ['claude-code', '"hooks": [', '"matcher": "Bash", "hooks": [', /only some tools/],
  ['claude-code', '/dist/', '/moved/', /which is gone/],
  ['gemini', '"enabled": true', '"disabled": ["postern"]', /switches it off/],
  ['cursor', ' || exit 2', '', /may not block when it fails/],
  ['codex', '', '', /skips SessionStart, PreToolUse/],
])('doctor finds, unasked, that %s with %j as %j is off', async (agent, from, to, fault) => {
  const { cwd, run } = await start();
  const name = fileNames[agent];
  const file = join(cwd, `.${agent.replace('-code', '')}`, name);
  await run(['init', '--for', agent, '--install', file]);
  writeFileSync(file, readFileSync(file, 'utf8').replaceAll(from, to));
  const { stdout } = await run(['doctor']);
  expect(stdout).toContain(`FAIL  ${agent}: `);
  expect(stdout).toMatch(fault);
});
