import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { runCli } from '../support/cli.js';
import { closedUrl, sendJson, startRecorder } from '../support/servers.js';
import { authority, HITL, policyFile, sanitizer, tool } from '../policy/support.js';

function run(args, toml, files = {}) {
  return runCli(['policy', ...args], { cwd: dirname(policyFile(toml, files)) });
}

const toml =
  'deployment.confined_results = ["ticket"]\n' +
  tool('web', 'risk = "safe"') +
  tool('edit', 'risk = "mutating"', 'delta = {}') +
  tool('wipe', 'risk = "dangerous"') +
  tool('sh', 'shell = "command"') +
  tool('ticket', 'delta.audience = ["internal"]', 'effects = ["seen"]') +
  tool('send', 'requires.audience.contains = ["public"]') +
  tool('sign', 'requires.attention = ["legal"]') +
  sanitizer('out', 'tool_output', 'audience = { from = ["internal"], to = ["public"] }') +
  sanitizer('in', 'tool_input', 'audience = { from = ["internal"], to = ["public"] }') +
  authority('ada', 'attention = ["legal"]', HITL);

const trace = (...steps) => steps.map(([name, want]) => `${name} {}\nexpect ${want}\n`).join('');
const probe = (requires, want) => `appa/do_something {\nrequires: ${requires}\n}\nexpect ${want}\n`;
const replay = (files, ...paths) =>
  run(['replay', '--policy', 'policy.toml', ...paths], toml, files);

describe('check', () => {
  test.each([
    ['a valid policy', toml, 0, /ticket: limits readers to internal; records seen[^]*is valid/],
    ['a warning', '[[policy.authority]]\nname = "a"\npermits = {}', 0, /policy\.toml:3: warning/],
    ['a hidden entry', tool('a') + tool('a'), 1, /policy\.toml:6: error/],
    ['an unknown key', tool('a', 'rsik = 1'), 1, /policy\.toml:5: .*rsik/],
    ['broken TOML', 'x = ', 1, /policy\.toml:3/],
  ])('%s', async (_name, text, code, expected) => {
    const result = await run(['check', 'policy.toml'], text);
    expect([result.code, result.stdout + result.stderr]).toEqual([
      code,
      expect.stringMatching(expected),
    ]);
  });

  test('a file that is not there could not be checked', async () => {
    expect((await run(['check', 'absent.toml'], '')).code).toBe(2);
  });
});

describe('replay', () => {
  test('passes every kind of expectation, each file in a session of its own', async () => {
    const files = {
      't/a.appa':
        trace(['ticket', 'allow'], ['send', 'sanitizer in']) +
        probe('{"audience": {"contains": ["self"]}}', 'allow'),
      't/b.appa': trace(['ticket', 'sanitizer'], ['ticket', 'withhold'], ['send', 'allow']),
      't/deep/c.appa': trace(
        ['edit', 'ask'],
        ['wipe', 'deny'],
        ['sign', 'authority ada'],
        ['sign', 'ask'],
      ),
      't/d.appa':
        probe('{"trust": "trusted"}', 'allow') +
        trace(['web', 'allow']) +
        probe('{"trust": "trusted"}', 'deny'),
      't/notes.txt': 'not a trace',
    };
    const { code, stdout } = await replay(files, 't');
    expect([code, stdout]).toEqual([0, expect.stringContaining('4 traces: 4 ok')]);
  });

  test('prints each miss and exits 1', async () => {
    const steps = [
      ['wipe', 'allow'],
      ['web', 'deny'],
      ['edit', 'allow'],
      ['sign', 'authority bob'],
      ['ticket', 'deny'],
    ];
    const { code, stdout } = await replay({ 'a.appa': trace(...steps) }, 'a.appa');
    expect(code).toBe(1);
    expect(stdout.split('\n').filter((line) => line.startsWith('a.appa'))).toEqual([
      'a.appa:1: wipe: got deny, want allow',
      'a.appa:3: web: got allow, want deny',
      'a.appa:5: edit: got ask, want allow',
      'a.appa:7: sign: got authority ada, want authority bob',
      'a.appa:9: ticket: got allow, want deny',
    ]);
  });

  test.each([
    [
      'an undeclared tool',
      { 't/a.appa': trace(['wipe', 'allow'], ['typo', 'deny']) },
      /a\.appa:3: typo: No entry/,
    ],
    ['invalid arguments', { 't/a.appa': trace(['sh', 'deny']) }, /"command" is required/],
    [
      'a probe of an unknown rank',
      { 't/a.appa': probe('{"trust": "high"}', 'deny') },
      /not in the trust chain/,
    ],
    ['a broken trace', { 't/a.appa': 'web {}' }, /a\.appa:1/],
    ['no trace', { 't/a.txt': '' }, /No trace/],
    ['no such path', {}, /no such file/],
  ])('%s exits 2', async (_name, files, expected) => {
    expect(await replay(files, 't')).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(expected),
    });
  });

  test('really asks an annotator, and its outage is no denial', async () => {
    const answer = { delta: {}, requires: { history: [], attention: ['blocked'] }, emits: [] };
    const service = await startRecorder((_request, res) => sendJson(res, { version: 1, answer }));
    const replayAgainst = (url) =>
      run(
        ['replay', '--policy', 'policy.toml', 'a.appa'],
        `${tool('t', 'annotator = "a"')}[[policy.annotator]]\nname = "a"\nmarks = ["blocked"]\n[externals.annotators.a]\nurl = "${url}"`,
        { 'a.appa': trace(['t', 'deny']) },
      );
    expect((await replayAgainst(service.url)).code).toBe(0);
    expect((await replayAgainst(await closedUrl())).code).toBe(2);
  });

  test('passes the shipped example', async () => {
    const example = fileURLToPath(new URL('../../config/policies/support-desk', import.meta.url));
    const result = await runCli([
      'policy',
      'replay',
      '--policy',
      `${example}.toml`,
      `${example}.appa`,
    ]);
    expect(result.code).toBe(0);
  });
});

describe('explain', () => {
  const push = '{"command": "ls && git push"}';

  test.each([
    [
      ['sh', push],
      /envelope +policy\.toml:\d+: .*`git push`.*\[hard\][^]*decision +deny \(envelope\)/,
    ],
    [['--human', 'sh', push], /envelope +no gap[^]*decision +ask a person/],
    [['--after', 'a.appa', 'edit'], /flow +policy\.toml:7: .*tainted by the output of web/],
    [['ticket'], /\[accept or sanitizer out or withhold\]/],
    [['web'], /decision +allow\nafterwards +suspicious/],
    [['typo'], /decision +refused: undeclared_tool/],
  ])('%j', async (args, expected) => {
    const result = await run(['explain', '--policy', 'policy.toml', ...args], toml, {
      'a.appa': trace(['web', 'allow']),
    });
    expect(result).toMatchObject({ code: 0, stdout: expect.stringMatching(expected) });
  });

  test('arguments that are not an object exit 2', async () => {
    expect((await run(['explain', '--policy', 'policy.toml', 'web', '[]'], toml)).code).toBe(2);
  });
});
