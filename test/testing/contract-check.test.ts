import { checkValidateContract } from '../../src/testing/index.js';
import { ada, startMock } from '../identity/support.js';
import { closedUrl, sendJson, startRecorder } from '../support/servers.js';

const token = 'the-secret-token';

async function checkAnswer(answer, { toStrangers = 401, ...options } = {}) {
  const { url } = await startRecorder(({ body }, res) =>
    sendJson(res, answer, JSON.parse(body).token === token ? 200 : toStrangers),
  );
  return checkValidateContract({ url, token, ...options });
}

test('the mock keeps the contract', async () => {
  const { url } = await startMock({ [token]: { ...ada, resources: ['r'] } }, { serviceKey: 'sk' });
  const settings = { service_key: 'sk', required_role: 'member', resource_id: 'r' };
  const report = await checkValidateContract({ url: `${url}/v1/validate`, token, ...settings });

  expect(report).toMatchObject({ ok: true, problems: [] });
  expect(report.findings.map(({ result }) => result)).toEqual(Array(7).fill('ok'));
});

test.each([
  [{ userId: token }, 'user_id: is absent; the answer has userId.'],
  [{ user_id: '' }, 'user_id: is an empty string.'],
  [{ user_id: 1, email: [token] }, 'email: is an array of strings.'],
  [{ user_id: 1, roles: token }, 'roles: is a string.'],
  [{ user_id: 1, roles: [{ name: token }] }, 'roles: is an array that holds an object.'],
  [{ user_id: 1, valid: 'false' }, 'valid: is a string.'],
  [{ user_id: 1, active: false }, 'the token: is rejected'],
  ['<html>', 'without a JSON object'],
])('the answer %j is reported as "%s", without its values', async (answer, problem) => {
  const report = await checkAnswer(answer);
  expect(report.ok).toBe(false);
  expect(report.problems.at(-1)).toContain(problem);
  expect(JSON.stringify(report)).not.toContain(token);
});

test.each([
  [200, 'a made-up token: is admitted'],
  [500, 'a made-up token: the service answered 500'],
])('a service that answers %d to a made-up token fails', async (toStrangers, problem) => {
  const { problems } = await checkAnswer(ada, { toStrangers });
  expect(problems).toEqual([expect.stringContaining(problem)]);
});

test('a service that ignores the role gets a warning', async () => {
  const { ok, findings } = await checkAnswer(ada, { required_role: 'member' });
  expect(ok).toBe(true);
  expect(findings.at(-1)).toMatchObject({ check: 'a made-up required_role', result: 'warn' });
});

test('a service that is down fails, and a missing URL is an error', async () => {
  const { problems } = await checkValidateContract({ url: await closedUrl() });
  expect(problems).toEqual([expect.stringContaining('ECONNREFUSED')]);
  await expect(checkValidateContract({ token })).rejects.toThrow('url: This is required');
});
