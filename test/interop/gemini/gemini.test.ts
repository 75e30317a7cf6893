import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { jest } from '@jest/globals';
import { keepsThePromises, lenient, setUp, stream, survivesACrash } from '../coding-agent.js';

jest.setTimeout(120_000);

const quiet = {
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
  security: { auth: { selectedType: 'gemini-api-key' } },
};

const gemini = {
  name: 'gemini',
  shell: (command) => ['run_shell_command', { command }],
  anything: ['--approval-mode', 'yolo'],

  start({ home, model }) {
    const file = join(home, '.gemini/settings.json');
    writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), ...quiet }));
    return {
      program: fileURLToPath(new URL('node_modules/.bin/gemini', import.meta.url)),
      args: ['--prompt', 'Go on.', '--model', 'gemini-2.5-flash', '--skip-trust'],
      env: { GOOGLE_GEMINI_BASE_URL: model, GEMINI_API_KEY: 'dummy' },
    };
  },

  reply({ url }, res, nextCall) {
    if (!url.includes(':streamGenerateContent')) return res.writeHead(404).end();
    const [name, args] = nextCall() ?? [];
    const parts = [name ? { functionCall: { name, args } } : { text: 'Done.' }];
    return stream(res, {
      candidates: [{ content: { role: 'model', parts }, finishReason: 'STOP' }],
    });
  },
};

keepsThePromises(gemini);
survivesACrash(gemini);

test('the hook gets its key in CI, where Gemini CLI hides the environment', async () => {
  const agent = await setUp(gemini, { policy: lenient });
  agent.env.GITHUB_SHA = 'abc';
  await agent.run([gemini.shell('touch canary')], { args: gemini.anything });
  expect(agent.has('canary')).toBe(true);
});
