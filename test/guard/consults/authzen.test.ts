import { parseJson } from '../../../src/core/json.js';
import { consult } from '../../../src/guard/consults/index.js';
import { closedUrl, sendJson, startRecorder } from '../../support/servers.js';
import { CANARY, expectNoAnswer, testDispatcher } from './support.js';

const principal = {
  id: 'human:ada',
  verifier: 'static',
  email: null,
  roles: ['member'],
  actor: 'human',
};
const call = {
  tool: 'mcp/pay/send',
  arguments: parseJson('{"id":9007199254740993}', 8),
  actor: 'agent',
};

const evaluate = (url, token) =>
  consult(
    { kind: 'external', key: 'k', call },
    {
      externals: { timeoutMs: 20_000, maxBodyBytes: 4096 },
      dispatcher: testDispatcher(),
      authzen: { url, token, principal, sessionId: 's1' },
    },
  );

const serviceThatSays = (reply, status = 200, requestId = undefined) =>
  startRecorder(({ headers }, res) => {
    res.setHeader('x-request-id', requestId ?? headers['x-request-id']);
    sendJson(res, reply, status);
  });

test("sends an evaluation for the call's actor", async () => {
  const { url, requests } = await serviceThatSays({ decision: true });

  expect(await evaluate(url, 't0')).toEqual({ decision: true });

  const [{ headers, body }] = requests;
  expect(headers).toMatchObject({ authorization: 'Bearer t0', 'content-type': 'application/json' });
  expect(body).toContain('"arguments":{"id":9007199254740993}');
  expect(JSON.parse(body)).toEqual({
    subject: {
      type: 'agent',
      id: 'human:ada',
      properties: { verifier: 'static', roles: ['member'] },
    },
    action: { name: 'call' },
    resource: { type: 'tool', id: 'mcp/pay/send', properties: { arguments: expect.any(Object) } },
    context: { session_id: 's1', time: expect.any(String) },
  });
});

test.each([
  ['/', ''],
  ['/tenant', '/tenant'],
  ['/access/v1', ''],
  ['/access/v1/evaluation', ''],
  ['/tenant/access/v1/evaluation/', '/tenant'],
])('finds the endpoint from %j', async (configured, base) => {
  const { url, requests } = await serviceThatSays({ decision: true });
  await evaluate(url + configured);
  expect(requests).toMatchObject([{ method: 'POST', url: `${base}/access/v1/evaluation` }]);
});

test.each([
  [undefined, undefined],
  [{ reason: 'Closed.\n' }, 'Closed.\\n'],
  [{ reason_user: { fr: 'Fermé.', en: 'Closed.' }, reason_admin: { en: 'Rule 7' } }, 'Closed.'],
  [{ reason_user: { 403: 'Closed.' } }, 'Closed.'],
  [{ reason_admin: { en: 'Rule 7' } }, undefined],
])('a denial with the context %j gives the reason %j', async (context, reason) => {
  const { url } = await serviceThatSays({ decision: false, context });
  expect(await evaluate(url)).toEqual({ decision: false, reason });
});

test.each([
  [[{ decision: 'true', error: CANARY }], 'no boolean'],
  [[{}], 'no boolean'],
  [[{ decision: false }, 403], 'status 403'],
  [[{ decision: true }, 200, 'another'], 'X-Request-ID'],
])('%j is an outage, not a decision', async (reply, why) => {
  await expectNoAnswer(evaluate((await serviceThatSays(...reply)).url), why);
});

test('so is a service that is down', async () => {
  await expectNoAnswer(evaluate(await closedUrl()), 'ECONNREFUSED');
});
