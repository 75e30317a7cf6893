import { followCards } from '../../support/guarded.js';
import { mcpRevisions, startMcpServer } from '../../support/mcp-server.js';
import { connect, refusalOf, startMounted, text, textOf } from '../../support/mcp.js';

const EMAIL = 'ada@example.com';

async function tell({ mcpReq }, said) {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return;
  const params = { progressToken, progress: 1, message: said };
  await mcpReq.notify({ method: 'notifications/progress', params });
}

const tools = [
  {
    name: 'read',
    run: async ({ path }, context) => (await tell(context, path), text(`in ${path}`)),
  },
  { name: 'fetch' },
  { name: 'write' },
  { name: 'wipe' },
  { name: 'unknown_to_policy' },
  {
    name: 'customer',
    outputSchema: { type: 'object', properties: { email: { type: 'string' } } },
    async run(_args, context) {
      await tell(context, EMAIL);
      return { ...text(`Ada <${EMAIL}>`), structuredContent: { email: EMAIL } };
    },
  },
];

const reads = {
  capabilities: { resources: {}, prompts: {} },
  extend(server) {
    server.setRequestHandler('resources/read', ({ params: { uri } }) => ({
      contents: [{ uri, text: 'a page' }],
    }));
    server.setRequestHandler('prompts/get', ({ params }) => ({
      messages: [{ role: 'user', content: { type: 'text', text: `Hi ${params.arguments.who}` } }],
    }));
  },
};

const variants = mcpRevisions.flatMap((revision) =>
  ['json', 'sse'].map((replies) => ({ revision, replies })),
);

describe.each(variants)('the official client and server, $revision, $replies', (variant) => {
  const start = (more, settings) => startMounted({ ...variant, tools, ...more }, settings);

  test('lists only what can be called, and the remedy tool once', async () => {
    const { client } = await start({ pageSize: 2 });
    expect(client.getNegotiatedProtocolVersion()).toBe(variant.revision);
    const names = (await client.listTools()).tools.map(({ name }) => name);
    expect(names).toEqual(['read', 'fetch', 'execute_remedy_plan', 'write', 'customer']);
  });

  test('runs an allowed call, and answers the others with feedback', async () => {
    const { call, server, session } = await start();
    expect(textOf(await call('read', { path: 'a.txt' }))).toBe('in a.txt');

    const denied = await call('read', { path: '/home/ada/.ssh/id' });
    expect(denied.isError).toBe(true);
    expect(textOf(denied)).toContain('Key material is off limits.');
    expect(refusalOf(denied)).toMatchObject({ error: 'denied', layer: 'denylist' });
    expect(refusalOf(await call('wipe')).layer).toBe('risk');
    expect(refusalOf(await call('unknown_to_policy')).error).toBe('undeclared_tool');

    expect(server.calls.map(({ name }) => name)).toEqual(['read']);
    const outcomes = (await session.records()).filter(({ kind }) => kind === 'outcome');
    expect(outcomes).toMatchObject([{ tool: 'mcp/files/read', event: 'completed' }]);
  });

  test('waits for a card, and runs once if it is allowed', async () => {
    const { url, call, server, session } = await start({}, { guard: { hold_ms: 20_000 } });
    const cards = await followCards(url, 'ada');

    const declined = call('write', { path: 'a' });
    await session.decline(await cards.next());
    expect(refusalOf(await declined).error).toBe('declined');

    const allowed = call('write', { path: 'b' });
    const card = await cards.next();
    expect(card).toMatchObject({ tool: 'mcp/files/write', subject: '{"path":"b"}' });
    expect(server.calls).toEqual([]);
    await session.allow(card);
    expect(textOf(await allowed)).toBe('ok');
    expect(server.calls).toMatchObject([{ arguments: { path: 'b' } }]);
  });

  test('does not run a waiting call that the client has cancelled', async () => {
    const { url, call, server, session, logged } = await start({}, { guard: { hold_ms: 20_000 } });
    const cards = await followCards(url, 'ada');
    const cancel = new AbortController();
    const waiting = call('write', {}, { signal: cancel.signal });
    const card = await cards.next();
    cancel.abort();
    await expect(waiting).rejects.toThrow();
    await logged(({ tool }) => tool === 'mcp/files/write');

    await session.allow(card);
    await call('read', { path: 'a' });
    expect(server.calls.map(({ name }) => name)).toEqual(['read']);
    expect(textOf(await call('write'))).toBe('ok');
  });

  test('sanitizes a confined result, by an offer that the text names', async () => {
    const { client, call, session } = await start();
    await client.listTools();
    const [, offerId] = /"(offer_[\w-]+)","kind":"sanitizer"/.exec(textOf(await call('customer')));
    expect((await call('execute_remedy_plan', { offer_id: offerId })).isError).toBeUndefined();
    expect(refusalOf(await call('execute_remedy_plan', { offer_id: offerId })).error).toBe(
      'conflict',
    );

    const progress = [];
    const onprogress = ({ message }) => progress.push(message);
    const result = await call('customer', {}, { onprogress });
    expect(textOf(result)).toMatch(/^Ada </);
    expect(result.structuredContent).toHaveProperty('email');
    expect(JSON.stringify(result)).not.toContain(EMAIL);
    expect((await session.view()).label.audience).toBe('public');

    await call('read', { path: 'a' }, { onprogress });
    const hasStream = variant.replies === 'sse' || variant.revision > '2026';
    expect(progress).toEqual(hasStream ? ['a'] : []);
  });

  test('guards resources and prompts', async () => {
    const { client, session } = await start(reads);
    const prompt = await client.getPrompt({ name: 'greet', arguments: { who: 'Ada' } });
    expect(prompt.messages[0].content.text).toBe('Hi Ada');
    const refused = { code: 403, data: { error: 'undeclared_tool' } };
    await expect(client.getPrompt({ name: 'other' })).rejects.toMatchObject(refused);
    await expect(client.readResource({ uri: 'file:///hr/pay' })).rejects.toMatchObject(refused);
    expect((await session.view()).tainted).toBe(false);

    const { contents } = await client.readResource({ uri: 'file:///public/a' });
    expect(contents[0].text).toBe('a page');
    expect((await session.view()).taintSources).toEqual(['mcp/files/resources.read']);
  });

  test('keeps taint across mounts and connections', async () => {
    const mail = await startMcpServer({ ...variant, tools });
    const mounts = [{ name: 'mail', path: '/mcp/mail', upstream: { url: mail.url } }];
    const { url, call, session } = await start({}, { mounts });
    const write = async () => {
      const client = await connect(`${url}/mcp/mail`, session.agentToken, variant.revision);
      return client.callTool({ name: 'write', arguments: {} });
    };
    await write();
    await session.allow((await session.pending())[0], 'tool');
    expect([textOf(await write()), textOf(await write())]).toEqual(['ok', 'ok']);

    await call('fetch');
    expect(refusalOf(await write()).error).toBe('approval_pending');
    expect(await session.pending()).toMatchObject([{ taintSources: ['mcp/files/fetch'] }]);
    expect(mail.calls).toHaveLength(2);
  });
});
