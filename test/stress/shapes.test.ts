import { outlineOf } from '../../src/core/json-outline.js';
import { atOnce } from '../../src/core/steps.js';
import { KiB, MiB, PATIENCE_MS, startCapped, waysIn } from '../limits/support.js';

const ROOM = 4 * MiB - KiB;

const MOST_VALUES = 499_990;

/** As many as `body_bytes` and `json_values` let in. */
function listOf(item) {
  const { values } = atOnce(outlineOf(item, 64));
  return `[${Array(Math.floor(Math.min(ROOM / (item.length + 1), MOST_VALUES / values))).fill(item)}]`;
}
const keysIn = (count) =>
  `{${Array.from({ length: count }, (_, n) => `"k${n.toString(36).padStart(4, '0')}":1.0`)}}`;
/** As many as `json_keys` lets in, in as many objects as fit. */
const manyKeys = () => `{"a":[${Array(6).fill(keysIn(50_000))}]}`;

const shapes = {
  'numbers that a double would respell': () => `{"a":${listOf('1.0')}}`,
  'empty objects': () => `{"a":${listOf('{}')}}`,
  'objects whose key is a high index': () => `{"a":${listOf('{"1000":0}')}}`,
  'arrays of one such number': () => `{"a":${listOf('[-0]')}}`,
  'deep arrays': () => `{"a":${listOf('['.repeat(60) + ']'.repeat(60))}}`,
  keys: manyKeys,
  escapes: () => `{"a":"${'\\n'.repeat(ROOM / 2)}"}`,
};

test.each(Object.keys(shapes))(
  'the most %s reach a tool as they were sent',
  async (shape) => {
    const { send, received } = await startCapped();
    const args = shapes[shape]();
    expect((await send('/tools/read', args)).refusal).toBeUndefined();
    // A failed `toBe` would print both.
    expect(received[0].body === args).toBe(true);
  },
  PATIENCE_MS,
);

test.each(Object.keys(waysIn))(
  '4 MiB of keys fit on a card that can be allowed, through %s',
  async (way) => {
    const { send, raiseCards } = await startCapped();
    const args = manyKeys();
    const [{ id, sessionId, subject }] = await raiseCards(way, [args]);
    expect(subject === args).toBe(true);
    const decision = JSON.stringify({ allow: true, subject });
    expect(
      (await send(`/_postern/sessions/${sessionId}/approvals/${id}/decide`, decision)).status,
    ).toBe(200);
  },
  PATIENCE_MS,
);

test.each([
  ['tiny messages', 413, () => `{"from":0,"messages":${listOf('{"role":"u","content":0}')}}`],
  ['faulty messages', 400, () => `{"from":0,"messages":[${Array(4096).fill('{}')}]}`],
  ['unknown keys', 400, () => keysIn(50_000)],
  ['keys in one object', 413, () => keysIn(ROOM / 12)],
  ['one key twice', 400, () => `{${Array(2).fill(`"${'k'.repeat(ROOM / 2)}":0`)}}`],
])(
  '4 MiB of %s get a short %i',
  async (_shape, status, body) => {
    const { send } = await startCapped();
    const answer = await send('/_postern/sessions/default/messages', body());
    expect(answer.status).toBe(status);
    expect(answer.text.length).toBeLessThan(KiB);
  },
  PATIENCE_MS,
);

test.each([
  ['commands', 'ls;'],
  ['stages of a pipeline', 'cat|'],
  ['substitutions', 'echo $(ls) '],
  ['quotes', 'echo \'\'"" '],
])(
  '2,000 %s are classified, and 256 KiB of them refused by name',
  async (_shape, piece) => {
    const { send } = await startCapped();
    const run = (count) =>
      send('/tools/shell', JSON.stringify({ command: `${piece.repeat(count)}ls` }));
    expect((await run(2000)).refusal).toBeUndefined();
    expect((await run((256 * KiB - 2) / piece.length)).refusal).toContain('16384 words');
  },
  PATIENCE_MS,
);
