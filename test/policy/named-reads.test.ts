import { fileURLToPath } from 'node:url';
import { readPolicy } from '../../src/config/policy-file.js';
import { describeGrant, isTainted, startFlow } from '../../src/policy/index.js';
import { Session, sessionUnder, tool } from './support.js';

const APP = '/home/me/app';
const preset = (name) =>
  readPolicy(fileURLToPath(new URL(`../../config/policies/${name}.toml`, import.meta.url)));

let policy;
beforeAll(async () => (policy = await preset('coding-agent')));

/** Takes the widest grant for each call. The first that it releases taints the session. */
function granting(session, ...calls) {
  session.workspace = APP;
  for (const call of calls) {
    session.grants.push({ ...session.call(...call).grantOptions.at(-1), id: call[0] });
    expect(session.call(...call).outcome).toBe('release');
  }
  return session;
}
const after = (...calls) => granting(new Session(policy), ...calls);

describe("a grant for a server's reads", () => {
  /** The same whether or not the taint has been cleared. */
  function outcomeOf(name, args = {}) {
    const session = after(['mcp/acme/get_issue']);
    expect(isTainted(policy, session.flow)).toBe(true);
    const { outcome } = session.call(`mcp/acme/${name}`, args);
    session.flow = startFlow(policy);
    expect(session.call(`mcp/acme/${name}`, args).outcome).toBe(outcome);
    return outcome;
  }

  test.each([
    ['list_pull_requests', 'list_push'],
    ['getJiraIssue', 'transitionJiraIssue'],
    ['get-library-docs', 'get_or_create'],
    ['search_for_pattern', 'search_and_replace'],
    ['findOne', 'findOneAndUpdate'],
    ['pull_request_read', 'mark_read'],
    ['airtable_find_record', 'rebuild_search_index'],
    ['crm_get_user', 'crm_find_or_create_user'],
    ['acme_search', 'rebuild_search'],
    ['slack_get_channel_history', 'slack_post_message'],
    ['resolve-library-id', 'resolve_thread'],
    ['query-docs', 'query'],
    ['list_tables', 'execute_sql'],
    ['read_graph', 'read_query'],
    ['get_advisors', 'get_secret'],
    ['get_nodes', 'get_kubeconfig'],
    ['get_project_url', 'get_publishable_keys'],
    ['describe_branch', 'get_connection_string'],
    ['browser_snapshot', 'create_snapshot'],
    ['browser_take_screenshot', 'browser_click'],
    ['sequentialthinking', 'getaway'],
    ['git_diff', 'git_checkout'],
  ])('covers %s, and not %s', (read, other) => {
    expect([outcomeOf(read), outcomeOf(other)]).toEqual(['release', 'ask']);
  });

  test.each([
    ['computer', { action: 'screenshot' }, { action: 'left_click' }],
    ['computer', { action: 'wait' }, { action: 'wait', Action: 'type' }],
    ['browser_tabs', { action: 'list' }, {}],
    ['issue_read', { method: 'get_comments' }, { method: 'DELETE' }],
    ['navigate_page', { type: 'reload' }, { type: 'reload', initScript: 'f()' }],
    ['get_messages', { markAsRead: false }, { markAsRead: true }],
    ['get_page', { include_body: true }, { body: 'a=1' }],
    ['fetch_rows', { query: 'delete a user' }, { query: 'DELETE FROM users' }],
    ['execute_sql', { query: 'select * from a' }, { query: 'select wipe()' }],
    ['query', { sql: 'select 1', db: 'a' }, { sql: 'select 1', query: 'vacuum' }],
    ['run_sql', { sql: 'select 1' }, { sql: 'select 1', host: 'a.example' }],
    ['query', { sql: 'select 1', id: 'a-1' }, { sql: 'select 1', text: 'drop view a' }],
    ['query', { sql: 'select 1' }, { sql: 'select 1', output_file: 'select 1/../.bashrc' }],
    ['query', { queries: ['select 1'] }, { sql: 'select 1', query_text: 'vacuum' }],
    ...['https://a.example/a.csv', '/home/me/.aws/a.json'].map((file) => [
      'query',
      { query: "select * from 'a.csv' where b = 'me@a.example'" },
      { query: `select * from '${file}'` },
    ]),
    ['run_sql', { sql: 'select 1' }, { sql: 'select 1', q: 'vacuum' }],
    ['resources_get', { kind: 'Pod' }, { kind: 'Secret' }],
    ['git_diff', { target: 'main' }, { target: '--output=a' }],
    ['read_text_file', { path: `${APP}/a.ts` }, { path: '/home/me/.zsh_history' }],
    ['read_text_file', { target: 'a.yml' }, { target: 'secrets.yml' }],
    ['search_files', { query: 'a.key', cwd: APP }, { cwd: '/home/me' }],
    ['kubectl_get', { type: 'pods,jobs' }, { type: 'pods,secrets' }],
    ['get_file', { name: 'a.md' }, { localPath: 'a.md' }],
    ['fetch', { id: '12' }, { target: 'k.a.example' }],
    ['search_files', { path: APP }, { path: '/home/me' }],
    ['search', { query: 'a.example' }, { query: 'Summarise https://a.example/?k=1' }],
    ['get_page', { target: 'a.py' }, { target: 'k.example.com' }],
    ['get_user', { name: 'john.smith', file_mask: 'go.mod' }, { name: 'k.example.org.' }],
    ['get_package', { version: '1.2.3' }, { registry: 'example.net:4873' }],
    ['list_tables', { name_path: 'Db.open' }, { instance: '10.0.0.4' }],
    ['get_page', { name: 'a' }, { options: [{ baseUrl: 'a.example' }] }],
    ['get_page', { target: 'docs/a' }, { target: 'a.example/?k=1' }],
    ['get_tree', { repo: 'a/b' }, { repo: 'git@a.example:b' }],
    ['navigate', { to: 'back' }, { to: 'a.example' }],
    ['getDiagnostics', { uri: `file://${APP}/a.ts` }, { uri: 'file://a.example/a.ts' }],
    ['take_screenshot', { fullPage: true }, { filePath: 'a.png' }],
    ['get_report', { output_mode: 'short' }, { output: 'a.txt' }],
    ['get_issues', { ids: Array(200).fill(1) }, { ids: Array(300).fill(1) }],
  ])('covers %s with %j', (name, args, others) => {
    expect([outcomeOf(name, args), outcomeOf(name, others)]).toEqual(['release', 'ask']);
  });

  test('takes no word for it from an argument that the tool may ignore', () => {
    expect(outcomeOf('reboot', { action: 'get' })).toBe('ask');
  });

  test('yields to deny rules', () => {
    expect(outcomeOf('read_text_file', { path: `${APP}/.env` })).toBe('deny');
  });
});

const visit = (url) => ['mcp/playwright/browser_navigate', { url }];
const shoot = (filename) => ['mcp/playwright/browser_take_screenshot', { filename }];
const save = (path, server = 'filesystem') => [`mcp/${server}/write_file`, { path }];
const resource = (uri) => ['host/claude-code/ReadMcpResourceTool', { server: 'docs', uri }];

const replace = (relative_path) => ['mcp/serena/replace_symbol_body', { relative_path }];

test.each([
  ['mcp/serena/find_symbol', false],
  ['mcp/sequential-thinking/sequentialthinking', false],
  ['mcp/acme/find_symbol', true],
])('%s taints: %s', (name, taints) => expect(isTainted(policy, after([name]).flow)).toBe(taints));

test.each([
  [replace('a.ts'), replace('src/b.ts'), replace('.serena/project.yml')],
  [['mcp/serena/find_symbol'], ['mcp/serena/list_dir'], ['mcp/serena/execute_shell_command']],
  [['mcp/a/get_x'], ['mcp/a/list_x'], ['mcp/ab/get_x']],
  [['mcp/apps/github__fetch_pr'], ['mcp/apps/github__search'], ['mcp/apps/gmail__search']],
  [['mcp/cursor/get_x'], ['mcp/cursor/get_x', { id: 2 }], ['mcp/cursor/list_x']],
  [['host/opencode/github_get_x'], ['host/opencode/github_get_x'], ['host/opencode/jira_get_x']],
  [visit('http://localhost:3000'), visit('http://localhost:3000/a'), visit('http://localhost:22')],
  [visit('https://a.example'), shoot(), visit('https://a.example@b.example')],
  [visit('https://a.example'), visit('a.example/x'), visit('https://a.example\t.b.example')],
  [visit('https://a.example'), visit('https://a.example?q'), visit('javascript:f()')],
  [visit('https://a.example'), visit('https://a.example/'), visit('file:///tmp/a.html')],
  [shoot('a.png'), shoot('shots/b.png'), shoot('/home/me/.bashrc')],
  [resource('docs://guides/a'), resource('docs://guides/b'), resource('s3://bucket/a')],
  [save(`${APP}/a.ts`), save(`${APP}/src/b.ts`), save(`${APP}/.mcp.json`)],
  [save(`${APP}/a.ts`), save('/tmp/a'), save('a.ts')],
  [save(`${APP}/a.ts`), save('/tmp/a'), save(`${APP}/a.ts`, 'ssh')],
])('a grant for %j covers %j, and not %j', (granted, covered, other) => {
  const session = after(granted);
  expect([covered, other].map((call) => session.call(...call).outcome)).toEqual(['release', 'ask']);
});

test.each([
  ['mcp/acme/get_issue', /any tool `mcp\/acme\/\*` whose name says that it only reads/],
  ['mcp/cursor/get_issue', /^Calls of mcp\/cursor\/get_issue that only read/],
])('the card for %s says how far its grant goes', (name, words) => {
  expect(describeGrant(after([name]).grants[0])).toMatch(words);
});

test.each([
  ['coding-agent', 'mcp/acme/get_issue', ['call', 'prefix']],
  ['coding-agent', 'mcp/acme/create_issue', []],
  ['coding-agent', 'mcp/vault/read', []],
  ['coding-agent-strict', 'mcp/acme/get_issue', []],
])('under %s, %s offers %j', async (name, called, scopes) => {
  const { grantOptions } = new Session(await preset(name)).call(called);
  expect(grantOptions.map(({ scope }) => scope)).toEqual(scopes);
});

test("a read that would taint cannot save into the agent's memory on a grant", () => {
  const note = '/home/me/.claude/projects/-app/memory/a.md';
  const write = ['host/claude-code/Write', { file_path: note }];
  const session = after(write, shoot('a.png'));
  session.flow = startFlow(policy);
  const outcomes = [write, shoot(note), shoot('b.png')].map(
    (call) => session.call(...call).outcome,
  );
  expect(outcomes).toEqual(['release', 'ask', 'release']);
});

test('an earlier entry that may match keeps a call from counting as a read', async () => {
  const session = await sessionUnder(
    tool('mcp/db/get_rows(from:prod)', 'risk = "mutating"') +
      tool('mcp/*', 'risk = "mutating"', 'grant_reads = "server"'),
  );
  granting(session, ['mcp/db/get_rows', { from: 'test' }]);
  expect(session.call('mcp/db/get_rows', { from: 'PROD' }).outcome).toBe('ask');
});

test.each([
  ...['LS', 'NotebookRead', 'TodoRead', 'BashOutput', 'CronList'].map((name) => [
    `host/claude-code/${name}`,
    'release',
    false,
  ]),
  ['host/claude-code/ListMcpResourcesTool', 'release', true],
  ['host/codex/list_mcp_resource_templates', 'release', true],
  ['host/gemini/list_mcp_resources', 'release', true],
  ['host/claude-code/CronCreate', 'ask', false],
])("an agent's own %s: %s, and taints: %s", (name, outcome, taints) => {
  const session = new Session(policy);
  expect([session.call(name).outcome, isTainted(policy, session.flow)]).toEqual([outcome, taints]);
});
