import { once } from 'node:events';
import { realpathSync } from 'node:fs';
import { onCleanup } from '../../support/cleanup.js';
import { tempFolder } from '../../support/files.js';
import { startServer } from '../../support/servers.js';
import { ask, CANARY, expectNoAnswer } from './support.js';

const prelude = 'const reply = (answer) => console.log(JSON.stringify({ version: 1, answer }));';

const node = (script, ...args) => ({
  command: [process.execPath, '-e', prelude + script, ...args],
  cwd: tempFolder(),
});

/** A script that starts a child, which stays connected to `url` for as long as it lives. */
const startsChild = (url) => `
  const child = require('child_process').spawn(
    process.execPath,
    ['-e', 'require("http").get("${url}", () => process.send(1))'],
    { stdio: ['inherit', 'inherit', 'inherit', 'ipc'] },
  );`;

test('gets the question on stdin, its argv as written, its folder, and no secret', async () => {
  process.env.POSTERN_TEST_SECRET = CANARY;
  onCleanup(() => delete process.env.POSTERN_TEST_SECRET);
  const binding = node(
    `reply({
      question: JSON.parse(require('fs').readFileSync(0)),
      args: process.argv.slice(1), cwd: process.cwd(), env: process.env,
    })`,
    '$HOME *',
  );

  const answer = await ask({ ...binding, env: { OWN_TOKEN: 't0' } }, { maxBodyBytes: 65536 });

  expect(answer).toMatchObject({
    question: { version: 1, kind: 'sanitizer', name: 'scrub', artifact: { body: CANARY } },
    args: ['$HOME *'],
    cwd: realpathSync(binding.cwd),
    env: { PATH: process.env.PATH, OWN_TOKEN: 't0' },
  });
  expect(answer.env).not.toHaveProperty('POSTERN_TEST_SECRET');
});

test('may answer without reading a long question', async () => {
  const options = { artifact: { body: 'x'.repeat(2 ** 20) }, maxBodyBytes: 2 ** 21 };
  expect(await ask(node('reply({ body: "" })'), options)).toEqual({ body: '' });
});

test.each([
  ['exits 1 after answering', `reply({}); throw new Error('${CANARY}')`, 'status 1'],
  ['is killed', 'reply({}); process.kill(process.pid, "SIGKILL")', 'SIGKILL'],
  ['prints other text', `console.log('${CANARY}'); reply({})`, 'not one JSON object'],
  ['prints without end', 'setInterval(() => console.log("x".repeat(999)))', 'over the limit'],
])('one that %s gives no answer', async (_name, script, why) => {
  await expectNoAnswer(ask(node(script)), why);
});

test('a missing program gives no answer', async () => {
  await expectNoAnswer(ask({ command: ['./missing'], cwd: tempFolder() }), 'ENOENT');
});

test('one that hangs is given up at the time-out', async () => {
  await expectNoAnswer(ask(node('setInterval(() => {}, 999)'), { timeoutMs: 200 }), '200 ms');
});

test('one that is given up is killed with its children', async () => {
  const { url, server } = await startServer((_req, res) => res.flushHeaders());
  const childEnded = once(server, 'request').then(([, res]) => once(res, 'close'));
  const script = `${startsChild(url)} child.on('message', () => console.log('x'.repeat(9999)))`;

  await expectNoAnswer(ask(node(script)), 'over the limit');
  await childEnded;
});

test('a child that it leaves behind neither delays its answer nor lives on', async () => {
  const { url, server } = await startServer((_req, res) => res.flushHeaders());
  const childEnded = once(server, 'request').then(([, res]) => once(res, 'close'));
  const script = `${startsChild(url)} child.on('message', () => { reply({}); process.exit() })`;

  expect(await ask(node(script))).toEqual({});
  await childEnded;
});

test('sixteen run at once, and the next waits its turn', async () => {
  const held = [];
  const { url, server } = await startServer((_req, res) => held.push(res));
  const running = Array.from({ length: 16 }, () =>
    ask(node(`require('http').get('${url}', () => { reply({}); process.exit() })`)),
  );
  while (held.length < 16) await once(server, 'request');

  await expectNoAnswer(ask(node('reply({})'), { timeoutMs: 1000 }), '1000 ms');
  const waiting = ask(node('reply({})'));
  for (const res of held) res.end();

  expect(await Promise.all([...running, waiting])).toEqual(Array(17).fill({}));
});
