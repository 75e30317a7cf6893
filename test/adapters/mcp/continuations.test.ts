import { appendFileSync } from 'node:fs';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { InMemoryTaskStore, TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { onCleanup } from '../../support/cleanup.js';
import { eventually } from '../../support/eventually.js';
import { startGateway } from '../../support/gateway.js';
import { callerAt } from '../../support/guarded.js';
import {
  confine,
  outcomesIn,
  refusalOf,
  request,
  response,
  sendEvents,
  startMounted,
  startScripted,
  text,
  textOf,
} from '../../support/mcp.js';
import { sendJson } from '../../support/servers.js';

const EMAIL = 'ada@example.com';
const question = {
  message: 'Sure?',
  requestedSchema: { type: 'object', properties: { sure: { type: 'string' } } },
};
const needsInput = {
  resultType: 'input_required',
  inputRequests: { confirm: { method: 'elicitation/create', params: question } },
  requestState: 'servers-own',
};

/** Raises the card for a call and allows it. */
async function approve({ session }, call) {
  await call();
  await session.allow((await session.pending())[0]);
}

describe('a server that asks for input', () => {
  const client = {
    capabilities: { elicitation: {} },
    prepare: (it) =>
      it.setRequestHandler('elicitation/create', () => ({
        action: 'accept',
        content: { sure: 'yes' },
      })),
  };

  const elicit =
    (isRelated) =>
    async (_, { mcpReq }) => {
      const options = isRelated ? { relatedRequestId: mcpReq.id } : {};
      return text((await mcpReq.elicitInput(question, options)).content.sure);
    };

  test.each([
    ['2025-11-25', elicit(true)],
    [
      '2026-07-28',
      (_, { mcpReq: { inputResponses } }) =>
        inputResponses ? text(inputResponses.confirm.content.sure) : needsInput,
    ],
  ])('costs one card in %s, though the call itself taints', async (revision, run) => {
    const tools = [{ name: 'sync', run }];
    const mounted = await startMounted({ revision, replies: 'sse', tools }, { client });
    await approve(mounted, () => mounted.call('sync'));
    expect(textOf(await mounted.call('sync'))).toBe('yes');
    expect(await mounted.session.pending()).toEqual([]);
    expect(await outcomesIn(mounted.session)).toEqual(['completed']);
  });

  test.each([
    ['is attributed to the running call', 'mcp/other/*', /^yes$/],
    ['is turned down where a call could be confined', 'mcp/*/customer', /attribute to a call/],
  ])('on the listening stream %s', async (_name, confined, expected) => {
    const policy = `
      [policy]
      version = 2
      [policy.deployment]
      confined_results = ["${confined}"]
      [[policy.tool]]
      name = "mcp/*"
      delta = {}`;
    const tools = [{ name: 'read', run: elicit(false) }];
    const { call, server } = await startMounted(
      { revision: '2025-11-25', tools },
      { client, policy },
    );
    await eventually(() => server.requests.some(({ method }) => method === 'GET'));
    expect(await call('read').then(textOf, String)).toMatch(expected);
  });

  async function startPaused() {
    const mounted = await startScripted((message, res) => {
      const { name, inputResponses } = message.params;
      sendJson(
        res,
        response(message, name === 'write' && !inputResponses ? needsInput : text('ok')),
      );
    });
    const write = () => mounted.call('write', { path: 'a' });
    await approve(mounted, write);
    const { requestState } = (await write()).reply.result;
    const params = { name: 'write', arguments: { path: 'a' }, inputResponses: {}, requestState };
    const retry = async (changes, options) => {
      const { result, error } = (
        await mounted.rpc('tools/call', { ...params, ...changes }, options)
      ).reply;
      return error?.code ?? refusalOf(result)?.error ?? textOf(result);
    };
    return { ...mounted, retry };
  }

  test('gets one retry of the same call, with its own state back', async () => {
    const { retry, received } = await startPaused();
    expect(await retry({ arguments: { path: 'b' } })).toBe(-32602);
    expect(await retry({ name: 'sync' })).toBe(-32602);
    expect(await retry({ requestState: 'servers-own' })).toBe(-32602);
    expect(await retry({}, { token: 'ada' })).toBe(-32602);

    const outcomes = await Promise.all([retry(), retry(), retry()]);
    expect(outcomes.sort()).toEqual(['approval_pending', 'approval_pending', 'ok']);
    expect(received).toHaveLength(2);
    expect(JSON.parse(received[1].body).params.requestState).toBe('servers-own');
  });

  test('gets no retry unjudged once the session has read more', async () => {
    const { retry, call } = await startPaused();
    await call('fetch');
    expect(await retry()).toBe('approval_pending');
  });

  test.each([
    ['the same policy', '', 'ok'],
    ['a new deny rule', '[[policy.deny]]\ntool = "mcp/files/write"\nreason = "No."', 'denied'],
  ])('gets the retry that is due after a reload with %s', async (_name, added, outcome) => {
    const { retry, gateway, settings } = await startPaused();
    appendFileSync(settings.guard.policy, added);
    await gateway.reload(settings);
    expect(await retry()).toBe(outcome);
  });
});

describe('a resumed stream', () => {
  const run = (_args, { http }) => (http.closeSSE(), text(`Ada <${EMAIL}>`));
  const tools = ['read', 'customer'].map((name) => ({ name, run }));

  test('of the official server passes the check of its call', async () => {
    const mounted = await startMounted({
      revision: '2025-11-25',
      replies: 'sse',
      resumable: true,
      tools,
    });
    await confine(mounted, await mounted.call('customer'));
    expect(textOf(await mounted.call('customer'))).toMatch(/^Ada <[^@]*>$/);
    expect(textOf(await mounted.call('read'))).toContain(EMAIL);
    const resumed = mounted.server.requests.filter(({ headers }) => headers['last-event-id']);
    expect(resumed).toHaveLength(2);
    expect(await outcomesIn(mounted.session)).toEqual(['completed', 'completed']);
  });

  test('belongs to one session, and needs nothing of the process that began it', async () => {
    const mounted = await startScripted((message, res) =>
      sendEvents(res, message ? 'id: e1\ndata:\n\n' : response({ id: 1 }, text('the rest'))).end(),
    );
    const { call, send, session, received } = mounted;
    const headers = { 'last-event-id': (await call('fetch')).events[0].id };
    expect((await send('GET', undefined, { headers, token: 'ada' })).status).toBe(400);
    expect((await send('GET', undefined, { headers: { 'last-event-id': 'e1' } })).status).toBe(400);
    expect(received).toHaveLength(1);

    await session.clear();
    await mounted.gateway.close();
    const { url } = await startGateway(mounted.settings);
    const agent = callerAt(url, session.agentToken);
    expect((await agent.send('GET', '/mcp/files', undefined, { headers })).text).toContain(
      'the rest',
    );
    expect(received[1].headers['last-event-id']).toBe('e1');
    expect((await callerAt(url, 'ada').get(session.path)).body.tainted).toBe(true);
  });
});

describe('a task', () => {
  test('of 2026-07-28 passes the check of its call, between the official client and server', async () => {
    const store = new InMemoryTaskStore({ createTaskId: () => `task-${ids.length}` });
    onCleanup(() => store.close());
    const [ids, ofServer, tasks] = [[], new TasksExtension(store), new TasksClientExtension()];
    async function run(_args, context) {
      const task = await ofServer.create(context);
      ids.push(task.taskId);
      await store.handle(task.taskId).status(EMAIL);
      return task;
    }
    const mounted = await startMounted(
      { tools: ['read', 'customer'].map((name) => ({ name, run })), extensions: [ofServer] },
      { client: { extensions: [tasks] } },
    );
    async function statesOf(name) {
      const { task } = await tasks.callTool({ name, arguments: {} });
      const working = await tasks.get(task.taskId);
      await store.handle(ids.at(-1)).complete(text(`Ada <${EMAIL}>`));
      return [task, working, await tasks.waitFor(task.taskId)];
    }

    await confine(mounted, await mounted.call('customer'));
    const confined = await statesOf('customer');
    expect(confined.map(({ status }) => status)).toEqual(['working', 'working', 'completed']);
    expect(textOf(confined[2].result)).toMatch(/^Ada </);
    expect(JSON.stringify(confined)).not.toContain(EMAIL);

    const [, working, done] = await statesOf('read');
    expect([working.statusMessage, textOf(done.result)]).toEqual([EMAIL, `Ada <${EMAIL}>`]);
    expect(await outcomesIn(mounted.session)).toEqual(['completed', 'completed']);
  });

  test('has not ended while its result is null', async () => {
    let state = { taskId: 't1', status: 'working', result: null, error: null };
    const { call, rpc, session } = await startScripted((message, res) =>
      sendJson(res, response(message, { resultType: 'task', ...state })),
    );
    const { taskId } = (await call('read')).reply.result;
    await rpc('tasks/get', { taskId });
    expect(await outcomesIn(session)).toEqual([]);

    state = { ...state, status: 'completed', result: text('ok') };
    await rpc('tasks/get', { taskId });
    expect(await outcomesIn(session)).toEqual(['completed']);
  });

  const RELATED = 'io.modelcontextprotocol/related-task';
  const _meta = { [RELATED]: { taskId: 't1' } };
  const task = { taskId: 't1', status: 'working', statusMessage: EMAIL, ttl: 1000 };

  function older(message, res) {
    if (!message.method) return res.writeHead(202).end();
    if (message.method === 'tools/call') return sendJson(res, response(message, { task }));
    if (message.method !== 'tasks/result') return sendJson(res, response(message, task));
    const asking = request('elicitation/create', { ...question, _meta }, 'servers-1');
    sendEvents(res, asking, response(message, { ...text(EMAIL), _meta })).end();
  }

  test('of 2025-11-25 taints when its result is read, in its own session alone', async () => {
    const { rpc, send, session, received } = await startScripted(older);
    const { taskId } = (await rpc('tools/call', { name: 'fetch', task: {} })).reply.result.task;
    expect((await rpc('tasks/result', { taskId }, { token: 'ada' })).reply.error.code).toBe(-32602);
    expect((await rpc('tasks/get', { taskId })).reply.result).toEqual({ ...task, taskId });
    expect(await outcomesIn(session)).toEqual([]);

    await session.clear();
    const [asking, { result }] = (await rpc('tasks/result', { taskId })).messages;
    expect([asking.params._meta, result._meta]).toEqual(Array(2).fill({ [RELATED]: { taskId } }));
    expect((await session.view()).tainted).toBe(true);
    expect(await outcomesIn(session)).toEqual(['completed']);

    await send('POST', response(asking, { action: 'cancel', _meta: asking.params._meta }));
    expect(JSON.parse(received.at(-1).body).result._meta).toEqual(_meta);
  });

  test('of 2025-11-25 stays confined', async () => {
    const mounted = await startScripted(older);
    const begin = () => mounted.rpc('tools/call', { name: 'customer', task: {} });
    await confine(mounted, { _meta: { 'postern/refusal': (await begin()).reply.error.data } });
    const begun = await begin();
    const { taskId } = begun.reply.result.task;
    const answers = [begun];
    for (const method of ['get', 'result', 'result', 'cancel']) {
      answers.push(await mounted.rpc(`tasks/${method}`, { taskId }));
    }
    expect(answers[1].reply.result).toMatchObject({ taskId, status: 'working', ttl: 1000 });
    expect(answers[3].reply.result).toMatchObject({
      ...text(expect.any(String)),
      _meta: { [RELATED]: { taskId } },
    });
    expect(answers.map(({ text: said }) => said).join()).not.toContain(EMAIL);
  });
});
