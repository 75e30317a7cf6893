import { codex } from '../../src/adapters/hooks/codex.js';
import { cursor } from '../../src/adapters/hooks/cursor.js';
import { gemini } from '../../src/adapters/hooks/gemini.js';
import { opencode } from '../../src/adapters/hooks/opencode.js';
import { followCards, sessionAt, startGuarded } from '../support/guarded.js';

const dialects = { codex, cursor, gemini, opencode };

const named = (hook_event_name, ids) => (tool_name, tool_input, more) => ({
  hook_event_name,
  ...ids,
  tool_name,
  tool_input,
  ...more,
});
const before = {
  codex: named('PreToolUse', { session_id: 's', cwd: '/app' }),
  gemini: named('BeforeTool', { session_id: 's', cwd: '/app' }),
  cursor: named('preToolUse', {
    conversation_id: 's',
    tool_use_id: '1',
    cwd: '',
    workspace_roots: ['/app'],
  }),
  opencode: (tool, args) => {
    return { event: 'before', sessionID: 's', callID: '1', directory: '/app', tool, args };
  },
};

const patch = [
  '*** Begin Patch',
  '*** Add File: a b.txt\r',
  '+*** Add File: only text',
  '  *** Update File: src/b.ts',
  '*** Move to: ../c.ts',
  '\u0085*** Delete File: /etc/d',
  '*** End Patch',
].join('\n');
const paths = ['a b.txt', 'src/b.ts', '../c.ts', '/etc/d'];
const prompt = 'Compare https://a.example/x with http://b.example';

test.each([
  ['codex', 'Bash', { command: 'ls' }, 'host/agent/shell_run', { command: 'ls' }],
  ['codex', 'apply_patch', { command: patch }, 'host/agent/edit_file', { command: patch, paths }],
  ['codex', 'mcp__git__log', { path: 'a' }, 'mcp/git/log', { path: 'a' }],
  ['codex', 'collaborationwait_agent', {}, 'host/agent/plan', {}],
  ['codex', 'memoriesadd_ad_hoc_note', {}, 'host/codex/memoriesadd_ad_hoc_note', {}],
  ['gemini', 'read_background_output', { pid: 7 }, 'host/agent/plan', { pid: 7 }],
  ['gemini', 'invoke_agent', {}, 'host/gemini/invoke_agent', {}],
  ['opencode', 'list', { path: 'src' }, 'host/agent/list_dir', { path: 'src' }],
  ['codex', 'constructor', {}, 'host/codex/constructor', {}],
  [
    'gemini',
    'run_shell_command',
    { command: 'ls', dir_path: '/etc', cwd: '/made/up' },
    'host/agent/shell_run',
    { command: 'ls', workdir: '/etc' },
  ],
  ['gemini', 'read_many_files', { include: ['.env'] }, 'host/agent/search', { path: ['.env'] }],
  [
    'gemini',
    'web_fetch',
    { prompt },
    'host/agent/web_fetch',
    { prompt, url: ['https://a.example/x', 'http://b.example'] },
  ],
  ['cursor', 'Delete', { file_path: '/app/a' }, 'host/agent/edit_file', { file_path: '/app/a' }],
  ['cursor', 'MCP:query', {}, 'mcp/cursor/query', {}],
  [
    'opencode',
    'write',
    { filePath: '/a', path: 'made up' },
    'host/agent/write_file',
    { path: '/a' },
  ],
  ['opencode', 'grep', { include: '.env*' }, 'host/agent/grep', { glob: '.env*' }],
  [
    'opencode',
    'apply_patch',
    { patchText: patch },
    'host/agent/edit_file',
    { patchText: patch, paths },
  ],
])("%s's %s is known to a policy by the presets' names", (agent, name, given, tool, args) => {
  const dialect = dialects[agent];
  const event = dialect.parse(dialect.input.parse(before[agent](name, given)));
  expect([event.tool, event.arguments, event.cwd]).toEqual([tool, args, '/app']);
});

const policy = `
[policy]
version = 2
[[policy.tool]]
name = "host/agent/shell_run"
shell = "command"
delta = {}
[[policy.tool]]
name = "host/claude-code/Bash"
shell = "command"
delta = {}
`;

async function start(agent) {
  const started = await startGuarded({ policy, guard: { hic_aware: true } });
  return { ...started, hook: (event) => started.as('ada').post(`/hooks/${agent}`, event) };
}

test("Codex's own question is answered only about a running call that a person allowed", async () => {
  const { url, hook } = await start('codex');
  const send = (hook_event_name, command, more) =>
    hook(before.codex('Bash', { command, ...more }, { hook_event_name }));
  const asks = async (command) =>
    (await send('PermissionRequest', command, { description: 'Why.' })).body.hookSpecificOutput;

  const cards = await followCards(url, 'ada');
  const released = send('PreToolUse', 'npm test');
  const card = await cards.next();
  expect(await asks('npm test')).toBeUndefined();
  await sessionAt(url, { id: card.sessionId, agentToken: '' }).allow(card);
  await released;
  await send('PreToolUse', 'ls');

  expect(await asks('npm test')).toMatchObject({ decision: { behavior: 'allow' } });
  expect(await asks('ls')).toBeUndefined();
  await send('PostToolUse', 'npm test');
  expect(await asks('npm test')).toBeUndefined();
});

test('two equal calls of an agent that gives no ids both get their results', async () => {
  const { hook } = await start('gemini');
  for (const hook_event_name of ['BeforeTool', 'BeforeTool', 'AfterTool', 'AfterTool']) {
    const event = before.gemini('run_shell_command', { command: 'ls' }, { hook_event_name });
    expect((await hook(event)).status).toBe(200);
  }
});

test.each([
  ['claude-code', named('PreToolUse', { session_id: 's' }), 'Bash'],
  ['codex', before.codex, 'Bash'],
  ['gemini', before.gemini, 'run_shell_command'],
])("%s's first `cwd` is the workspace, and a later one only a `cd`", async (agent, event, tool) => {
  const { url, hook } = await start(agent);
  const cards = await followCards(url, 'ada');
  const run = (command, cwd) => hook(event(tool, { command }, { cwd }));
  const cardFor = async (command, cwd) => {
    const answered = run(command, cwd);
    const card = await cards.next();
    await sessionAt(url, { id: card.sessionId, agentToken: '' }).allow(card);
    await answered;
    return [card.workspace, card.alwaysOptions];
  };

  await run('ls', '/work/app');
  expect(await cardFor('touch a', '/work/other')).toEqual(['/work/app', ['call', 'folder']]);
  expect(await cardFor('touch a', '/work/app/src')).toEqual(['/work/app', ['call', 'workspace']]);
});

test.each(['claude-code', 'codex'])("%s's start settles the workspace", async (agent) => {
  const { as, hook } = await start(agent);
  await hook({ hook_event_name: 'SessionStart', session_id: 's', cwd: '/work/app' });
  await hook(before.codex('Bash', { command: 'ls' }, { cwd: '/work/other' }));
  const { body } = await as('ada').get('/sessions');
  expect(body.sessions).toMatchObject([{ workspace: '/work/app' }]);
});
