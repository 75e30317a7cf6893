import { Agent } from 'undici';
import { consult } from '../../../src/guard/consults/index.js';
import { onCleanup } from '../../support/cleanup.js';

export const CANARY = 'canary-7f3a';

export function testDispatcher() {
  const dispatcher = new Agent();
  onCleanup(() => dispatcher.destroy());
  return dispatcher;
}

/** Asks the service `scrub`, which is bound by `binding`. */
export function ask(binding, options = {}) {
  const { kind = 'sanitizer', artifact = { tool: 't', body: CANARY }, ...limits } = options;
  const bindings = { [kind]: new Map(binding && [['scrub', binding]]) };
  return consult(
    { kind, key: 'k', name: 'scrub', declaration: { hint: 'h' }, artifact },
    {
      externals: { timeoutMs: 20_000, maxBodyBytes: 4096, bindings, ...limits },
      dispatcher: testDispatcher(),
    },
  );
}

export async function expectNoAnswer(answer, why) {
  const refusal = await answer.catch((error) => error);
  expect(refusal).toMatchObject({
    code: 'guard_unavailable',
    reason: expect.stringContaining(why),
  });
  expect(JSON.stringify([refusal, refusal.stack, String(refusal.cause)])).not.toContain(CANARY);
}
