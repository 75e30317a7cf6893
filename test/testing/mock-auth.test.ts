import { join } from 'node:path';
import request from 'supertest';
import { ada, startMock } from '../identity/support.js';
import { runCli, spawnCli } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { tempFolder } from '../support/files.js';

const validate = (url, body) => request(url).post('/v1/validate').send(body);

describe('startMockAuth', () => {
  test.each([
    [{ token: 'good' }, 200],
    [{ token: 'good', required_role: 'member', resource_id: 'any' }, 200],
    [{ token: 'good', required_role: 'admin' }, 403],
    [{ token: 'bound', resource_id: 'project:1' }, 200],
    [{ token: 'bound', resource_id: 'project:2' }, 403],
    [{ token: 'unknown' }, 401],
    [{ token: 'constructor' }, 401],
    [{ token: 7 }, 400],
    ['not JSON', 400],
  ])('answers %j with %d', async (body, status) => {
    const { url } = await startMock({ good: ada, bound: { ...ada, resources: ['project:1'] } });
    const response = await validate(url, body);

    expect(response.status).toBe(status);
    expect(Object.keys(response.body).sort()).toEqual(
      response.ok ? ['email', 'roles', 'user_id'] : ['detail'],
    );
  });

  test('holds callers to its service key', async () => {
    const { url } = await startMock({ good: ada }, { serviceKey: 'sk' });
    expect((await validate(url, { token: 'good' })).status).toBe(401);
    expect((await validate(url, { token: 'good' }).set('x-service-key', 'sk')).status).toBe(200);
  });

  test("does not change the caller's tokens, so tests can share them", async () => {
    const tokens = { good: ada };
    (await startMock(tokens)).revoke('good');
    expect(tokens).toEqual({ good: ada });
  });

  test('names a mistake in a mode or a user', async () => {
    const mock = await startMock();
    expect(() => mock.setMode('down')).toThrow('normal, outage, hang, garbage');
    await expect(startMock({ t: { id: 'ada' } })).rejects.toThrow('user_id');
    await expect(startMock({ t: { ...ada, roles: 'admin' } })).rejects.toThrow('arrays');
  });

  test('closes while a call hangs', async () => {
    const mock = await startMock();
    mock.setMode('hang');
    const call = validate(mock.url, { token: 'good' }).catch(({ code }) => code);
    await eventually(() => mock.requests.length > 0);
    await mock.close();
    expect(await call).toBe('ECONNRESET');
  });
});

describe('postern mock-auth', () => {
  const listen = ['mock-auth', '--listen', '127.0.0.1:0'];
  const tokensFile = (text) => join(tempFolder({ 'tokens.json': text }), 'tokens.json');

  test('is controlled over HTTP, and stops cleanly', async () => {
    const file = tokensFile(`\ufeff${JSON.stringify({ good: ada })}\r\n`);
    const cli = spawnCli([...listen, '--tokens', file]);
    const [, url] = await cli.printed(/(http:\S+)\n/);
    const control = (name, body) => request(url).post(`/_mock/${name}`).send(body);
    const statusOf = async (token) => (await validate(url, { token })).status;

    await control('tokens', { added: ada }).expect(200);
    await control('revoke', { token: 'good' }).expect(200);
    expect([await statusOf('good'), await statusOf('added')]).toEqual([401, 200]);
    await control('mode', { mode: 'down' }).expect(400);
    await control('mode', { mode: 'outage' }).expect(200);
    expect(await statusOf('added')).toBe(503);

    await control('reset').expect(200);
    expect([await statusOf('good'), await statusOf('added')]).toEqual([200, 401]);
    const { requests } = (await request(url).get('/_mock/requests')).body;
    expect(requests.map(({ token }) => token)).toEqual(['good', 'added']);

    cli.child.kill('SIGTERM');
    expect((await cli.exited).code).toBe(0);
  });

  test.each([
    ['{oops', 'not JSON'],
    ['{"t": {"id": 1}}', 'user_id'],
  ])('exits 2 on the tokens file %s', async (text, message) => {
    const { code, stderr } = await runCli([...listen, '--tokens', tokensFile(text)]);
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  });
});
