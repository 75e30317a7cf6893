import { parseJson, stringifyJson } from '../../../src/core/json.js';
import { closedUrl, sendJson, startRecorder, startServer } from '../../support/servers.js';
import { ask, CANARY, expectNoAnswer } from './support.js';

const good = { version: 1, answer: { body: 'clean' } };

test('posts the question with its bearer, and keeps digits both ways', async () => {
  const service = await startRecorder((_request, res) =>
    res.end('\uFEFF{"version":1,"answer":{"n":9007199254740995}}\r\n'),
  );
  const artifact = { arguments: parseJson('{"id":9007199254740993}', 8) };

  const answer = await ask(
    { url: `${service.url}/a?b=c`, token: 't0' },
    { kind: 'authority', artifact },
  );

  expect(stringifyJson(answer)).toBe('{"n":9007199254740995}');
  expect(service.requests).toMatchObject([
    {
      method: 'POST',
      url: '/a?b=c',
      headers: { authorization: 'Bearer t0', 'content-type': 'application/json' },
      body: '{"version":1,"kind":"authority","name":"scrub","declaration":{"hint":"h"},"artifact":{"arguments":{"id":9007199254740993}}}',
    },
  ]);
});

test.each([
  ['an error status', (res) => sendJson(res, good, 500), 'status 500'],
  ['HTML', (res) => res.end(`<p>${CANARY}`), 'not one JSON object'],
  ['an empty body', (res) => res.end(), 'not one JSON object'],
  ['a duplicate key', (res) => res.end(`{"${CANARY}":1,"${CANARY}":2}`), 'duplicate keys'],
  ['bytes that are not UTF-8', (res) => res.end(Buffer.from([0xff])), 'UTF-8'],
  ['another version', (res) => sendJson(res, { ...good, version: 2 }), '"version": 1'],
  ['no answer', (res) => sendJson(res, { version: 1 }), '"answer"'],
  ['an error beside the answer', (res) => sendJson(res, { ...good, error: CANARY }), '"answer"'],
  [
    'a long body that never ends',
    (res) => res.write(CANARY.repeat(999)),
    'reply is over the limit of 4096',
  ],
  ['a broken connection', (res) => res.write('{', () => res.destroy()), 'UND_ERR_SOCKET'],
  ['something other than HTTP', (res) => res.socket.end(CANARY), 'it failed'],
])('%s is no answer', async (_name, reply, why) => {
  const { url } = await startRecorder((_request, res) => reply(res));
  await expectNoAnswer(ask({ url }), why);
});

test('follows no redirect', async () => {
  const target = await startRecorder((_request, res) => sendJson(res, good));
  const { url } = await startServer((_req, res) =>
    res.writeHead(307, { location: target.url }).end(),
  );

  await expectNoAnswer(ask({ url }), 'status 307');
  expect(target.requests).toEqual([]);
  expect(await ask({ url: target.url })).toEqual(good.answer);
});

test('a question may be longer than a reply may', async () => {
  const { url, requests } = await startRecorder((_request, res) => sendJson(res, good));

  expect(await ask({ url }, { artifact: { body: 'x'.repeat(10_000) } })).toEqual(good.answer);
  expect(requests[0].headers.authorization).toBeUndefined();
});

test('the time-out covers a reply that trickles', async () => {
  const { url } = await startServer((_req, res) => {
    const drip = setInterval(() => res.write(' '), 10);
    res.on('close', () => clearInterval(drip));
  });
  await expectNoAnswer(ask({ url }, { timeoutMs: 200 }), 'more than 200 ms');
});

test('a closed port, or no binding, is no answer', async () => {
  await expectNoAnswer(ask({ url: await closedUrl() }), 'ECONNREFUSED');
  await expectNoAnswer(ask(undefined), 'no binding');
});

test('a builtin answers its own kind of question, and no other', async () => {
  const artifact = { body: 'ada@example.com token=abc' };
  expect(await ask({ builtin: 'approve' }, { kind: 'authority' })).toEqual({ ruling: 'approve' });
  expect(await ask({ builtin: 'redact-email' }, { artifact })).toEqual({
    body: '[redacted-email] token=abc',
  });
  expect(await ask({ builtin: 'redact-secrets' }, { artifact })).toEqual({
    body: 'ada@example.com token=[redacted-secret]',
  });
  await expectNoAnswer(ask({ builtin: 'approve' }), 'cannot answer');
  await expectNoAnswer(ask({ builtin: 'hitl' }, { kind: 'authority' }), 'cannot answer');
});
