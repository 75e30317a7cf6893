import { inTurns, spaced, turnOf, turnToFlow } from '../../src/core/pacing.js';

function* steps(log, name, count, msEach = 0) {
  for (let n = 1; ; n++) {
    for (const until = performance.now() + msEach; performance.now() < until;);
    log.push(name);
    if (n === count) return name;
    yield;
  }
}

test('work of one step does not wait', () => {
  expect(inTurns('ada', steps([], 'a', 1))).toBe('a');
});

test("callers take turns, and one caller's jobs go in order", async () => {
  const log = [];
  const jobs = [
    inTurns('ada', steps(log, 'a', 3)),
    inTurns('ada', steps(log, 'A', 3)),
    inTurns('bob', steps(log, 'b', 3)),
  ];
  expect(await Promise.all(jobs)).toEqual(['a', 'A', 'b']);
  expect(log.join('')).toBe('aAbababAA');
});

test('the event loop turns between long steps', async () => {
  const log = [];
  const ticking = setInterval(() => log.at(-1) === '.' || log.push('.'), 1);
  await inTurns('ada', steps(log, 'a', 4, 25));
  clearInterval(ticking);
  expect(log.join('')).toBe('a.a.a.a');
});

test('a job that fails holds up no other', async () => {
  const failing = inTurns(
    'ada',
    (function* () {
      yield;
      throw new Error('failed');
    })(),
  );
  await Promise.all([expect(failing).rejects.toThrow('failed'), turnOf('ada')]);
});

test('spaced work of one kind goes one at a time, even after a failure', async () => {
  const log = [];
  const work = (name) => async () => {
    log.push(name);
    await turnOf(name);
    log.push(name.toUpperCase());
    if (name === 'a') throw new Error('failed');
  };
  await Promise.allSettled([
    spaced('x', work('a')),
    spaced('x', work('b')),
    spaced('y', work('c')),
  ]);
  expect(log.join('')).toBe('acACbB');
});

test('the work of a caller who has left is dropped', async () => {
  const log = [];
  const ended = await Promise.allSettled([
    inTurns('ada', steps(log, 'a', 3), () => log.length > 1),
    inTurns('ada', steps(log, 'A', 3), () => false),
  ]);
  expect(ended).toMatchObject([{ reason: { code: 'request_timeout' } }, { value: 'A' }]);
  expect(log.join('')).toBe('aAAA');
});

test('bytes flow without a wait until their slice is over', async () => {
  let [hasTurned, flowed] = [false, 0];
  setImmediate(() => (hasTurned = true));
  for (; !hasTurned; flowed++) await turnToFlow('ada');
  expect(flowed).toBeGreaterThan(1);
});

test("bytes wait their turn behind others' work", async () => {
  const log = [];
  await Promise.all([
    inTurns('bob', steps(log, 'b', 2)),
    turnToFlow('ada').then(() => log.push('~')),
  ]);
  expect(log.join('')).toBe('bb~');
});
