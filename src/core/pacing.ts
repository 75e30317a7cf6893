import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { Refusal } from './errors.js';
import type { Steps } from './steps.js';

// One event loop serves everyone, and a small request needs up to twenty turns of it. So large
// work gets a short slice of each turn, and the callers who have some share that slice.

const SLICE_MS = 1;
/** On a busy loop a slice grows up to this, so that large work does not starve. */
const LONGEST_SLICE_MS = 10;
/** What a finished job is taken to cost besides: the reads and writes that it lets loose. */
const WAKING_MS = 0.2;
const CLEARING_MS = 3;
const LONGEST_CLEARING_MS = 30;
const LONGEST_REST_MS = 50;
const LONGEST_WAIT_MS = 2000;

/** A commit of more text than this is `spaced`. */
export const LONG_COMMIT = 256 * 1024;

/** Takes one step, and tells whether that was the last. */
type Job = () => boolean;

/** Each caller's jobs, in order. None is empty, and the first is served next. */
const lanes = new Map<string, Job[]>();
/** For each kind of `spaced` work, the end of the pause after the last. */
const pauses = new Map<string, Promise<void>>();
let isServing = false;
let isAskedToWait = false;
let worksUntil = 0;
/** The end of the slice that flowing bytes have in this turn of the loop, once they have begun it. */
let flowsUntil: number | undefined;

/**
 * Takes the first step now, so small work never waits. Any others wait for `caller`'s turns.
 * No limit counts what is held for a caller who has left, so such work is dropped.
 */
export function inTurns<T>(
  caller: string,
  steps: Steps<T>,
  hasLeft?: () => boolean,
): T | Promise<T> {
  const first = steps.next();
  if (first.done) return first.value;
  return new Promise((resolve, reject) => {
    enqueue(caller, () => {
      try {
        if (hasLeft?.()) throw new Refusal('request_timeout', 'The caller left.');
        const step = steps.next();
        if (step.done) resolve(step.value);
        return step.done === true;
      } catch (error) {
        reject(error instanceof Error ? error : new Error(String(error)));
        return true;
      }
    });
  });
}

/** For work that cannot be cut up: what follows this, up to its next wait, is one of `caller`'s steps. */
export function turnOf(caller: string): Promise<void> {
  return new Promise((resolve) => enqueue(caller, () => (resolve(), true)));
}

/** The same for bytes that flow. While no one waits they have a slice of each turn without asking. */
export function turnToFlow(caller: string): Promise<void> {
  const now = performance.now();
  if (flowsUntil === undefined) {
    flowsUntil = now + SLICE_MS;
    setImmediate(() => (flowsUntil = undefined));
  }
  return lanes.size === 0 && now < flowsUntil ? Promise.resolve() : turnOf(caller);
}

/**
 * For work that holds up others while it waits, as a long commit does. One of a kind runs at a time,
 * with as long a pause after it. In an outage each is slow to fail, so none waits for long.
 */
export function spaced<T>(kind: string, work: () => Promise<T>): Promise<T> {
  let startedAt = 0;
  const patience = sleep(LONGEST_WAIT_MS, undefined, { ref: false });
  const result = Promise.race([pauses.get(kind), patience]).then(() => {
    startedAt = performance.now();
    return work();
  });
  const rest = () => sleep(Math.min(performance.now() - startedAt, 2 * LONGEST_REST_MS));
  const pause = result.then(rest, rest).then(() => {
    if (pauses.get(kind) === pause) pauses.delete(kind);
  });
  pauses.set(kind, pause);
  return result;
}

/** Has large work stand back for a moment: somebody is in the midst of what takes many turns. */
export function clearTheWay(): void {
  isAskedToWait = true;
}

function enqueue(caller: string, job: Job): void {
  const jobs = lanes.get(caller);
  if (jobs) jobs.push(job);
  else lanes.set(caller, [job]);
  if (!isServing) void serve();
}

async function serve(): Promise<void> {
  isServing = true;
  while (lanes.size > 0) {
    if (isAskedToWait) await standBack();
    const pausedAt = performance.now();
    await nextTurn();
    const startedAt = performance.now();
    const sliceMs = Math.min(Math.max(SLICE_MS, (startedAt - pausedAt) / 4), LONGEST_SLICE_MS);
    await serveUntil(startedAt + sliceMs);
    // Whoever a long step held up must be able to finish before the next.
    const tookMs = performance.now() - startedAt;
    if (tookMs > LONGEST_SLICE_MS + sliceMs) await sleep(Math.min(tookMs, LONGEST_REST_MS));
  }
  isServing = false;
}

/** Half of the time at most, or steady traffic would keep large work waiting on an idle loop. */
async function standBack(): Promise<void> {
  const startedAt = performance.now();
  if (startedAt < worksUntil) return;
  while (isAskedToWait && performance.now() - startedAt < LONGEST_CLEARING_MS) {
    isAskedToWait = false;
    await sleep(CLEARING_MS);
  }
  const endedAt = performance.now();
  worksUntil = endedAt + (endedAt - startedAt);
}

async function serveUntil(deadline: number): Promise<void> {
  // A lane that is put back comes round again.
  for (const [caller, jobs] of lanes) {
    const isFinished = jobs[0]?.();
    if (isFinished) jobs.shift();
    lanes.delete(caller);
    if (jobs.length > 0) lanes.set(caller, jobs);
    if (isFinished) {
      deadline -= WAKING_MS;
      // By the next tick, whoever awaited the job has gone as far as they can.
      await new Promise((resolve) => process.nextTick(resolve));
    }
    if (performance.now() >= deadline) return;
  }
}
