import { runCli } from '../../support/cli.js';
import { mcpRevisions, startMcpServer } from '../../support/mcp-server.js';
import { closedUrl, startServer } from '../../support/servers.js';
import { draft, hostileText } from './support.js';

const readOnly = { annotations: { readOnlyHint: true } };
const inputSchema = {
  $schema: 'http://json-schema.org/draft-07/schema#',
  type: 'object',
  properties: { path: { $ref: '#/definitions/path' } },
  required: ['path'],
  definitions: { path: { type: 'string', default: null } },
};
const tools = [
  { name: 'read', inputSchema, ...readOnly },
  { name: 'write' },
  { name: 'wipe', annotations: { readOnlyHint: true, destructiveHint: true } },
];

test.each(
  mcpRevisions.flatMap((revision) => ['json', 'sse'].map((replies) => [revision, replies])),
)('drafts every page of a %s server that replies in %s', async (revision, replies) => {
  const capabilities = { resources: {} };
  const server = await startMcpServer({ revision, replies, tools, capabilities, pageSize: 1 });

  const { entries, settings, judge } = await draft(['--mcp', server.url]);

  expect(entries.map(({ name, risk }) => [name, risk])).toEqual([
    ['mcp/files/read', 'safe'],
    ['mcp/files/write', 'mutating'],
    ['mcp/files/wipe', 'mutating'],
    ['mcp/files/resources.read', 'safe'],
  ]);
  expect(settings).toEqual({
    mcp: [{ name: 'files', path: '/mcp/files', upstream: { url: server.url } }],
  });
  expect(judge('mcp/files/read', { path: 'a' })).toMatchObject({
    outcome: 'release',
    flow: { taintSources: ['mcp/files/read'] },
  });
  expect(judge('mcp/files/read', { path: 1 }).outcome).toBe('invalid');
  const listings = server.requests.filter(({ body }) => body?.includes('tools/list'));
  expect(listings.map(({ headers }) => headers['mcp-protocol-version'])).toEqual(
    Array(3).fill(revision),
  );
  expect(server.calls).toEqual([]);
});

test("a server's text stays text, and no name reaches another tool", async () => {
  const names = ['*', 'write(path:*)', hostileText, 'WRITE'];
  const { url } = await startMcpServer({
    name: '*/../Odd (name)',
    tools: [
      ...names.map((name) => ({ name, ...readOnly })),
      { name: 'write' },
      { name: 'a"b', description: hostileText },
    ],
  });

  const { entries, judge, text } = await draft(['--mcp', url]);

  expect(entries.map(({ name }) => name)).toEqual(['mcp/odd_name/WRITE', 'mcp/odd_name/a"b']);
  expect(judge('mcp/odd_name/write', { path: 'a' }).outcome).toBe('ask');
  expect(judge('mcp/odd_name/other').outcome).toBe('undeclared');
  expect(text).toContain('# Left out, and so refused, as a policy cannot name it: "*"');
  expect(text.replaceAll('\n', '')).not.toMatch(/\p{C}/u);
});

test('sends the token that --token-env names, and keeps it out of the draft', async () => {
  const { url } = await startMcpServer({ tools, token: 'sesame' });

  const { text, settings } = await draft(['--mcp', url, '--token-env', 'T', '--name', 'docs'], {
    env: { T: 'sesame' },
  });

  expect(text + JSON.stringify(settings)).not.toContain('sesame');
  expect(settings.mcp).toMatchObject([{ name: 'docs' }]);
  expect(await runCli(['policy', 'init', '--mcp', url])).toMatchObject({ code: 2, stdout: '' });
});

test.each([
  ['is down', closedUrl],
  ['is a web page', async () => (await startServer((_req, res) => res.end('<p>Hi'))).url],
])('says so when the server %s', async (_name, start) => {
  expect(await runCli(['policy', 'init', '--mcp', await start()])).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('Could not list its tools'),
  });
});
