import type { ServerResponse } from 'node:http';
import { getHeapStatistics } from 'node:v8';
import { Refusal } from '../core/errors.js';
import { turnOf } from '../core/pacing.js';
import { principalKey } from '../core/principal.js';
import { contextOf } from './context.js';
import { callerOf, TURN_BYTES } from './pacing.js';

/** No more than a connection costs by itself, so a small request is never counted or refused. */
const FREE_BYTES = 64 * 1024;
/** A text is also held as its parsed value, and as what is written of that. */
export const COPIES = 3;
/** Of heap, for a small object or a number's spelling: measured, and rounded up. */
export const VALUE_BYTES = 100;
const SHARES = 3;
const PART_OF_HEAP = 3 / 8;
/** What one request counts for at most, so that any which is within the other limits can be served. */
const PART_OF_SHARE = 3 / 4;

/** What one request has in memory. */
export interface Holding {
  readonly share: string;
  bytes: number;
  counted: number;
}

/** The bytes that requests hold, of which each principal may have a share. */
export class MemoryBudget {
  readonly #byDefault = Math.floor(getHeapStatistics().heap_size_limit * PART_OF_HEAP);
  readonly #shares = new Map<string, number>();
  #total = 0;
  /** The one request that may hold more than it counts for. */
  #outsized: Holding | undefined;

  constructor(private readonly configured: () => number | undefined) {}

  /** Refuses growth that does not fit, and then counts none of it. */
  resize(holding: Holding, bytes: number): void {
    const limit = this.configured() ?? this.#byDefault;
    const share = Math.floor(limit / SHARES);
    const counted = Math.min(bytes, Math.floor(share * PART_OF_SHARE));
    const growth = counted - holding.counted;
    const inShare = (this.#shares.get(holding.share) ?? 0) + growth;
    const isOutsized = bytes > counted;

    if (growth > 0 && inShare > share) {
      const detail = `This caller's open requests fill its share of ${share} bytes (memory_bytes).`;
      throw new Refusal('rate_limited', detail, { retryAfterSecs: 1 });
    }
    const isFull = growth > 0 && this.#total + growth > limit;
    if (isFull || (isOutsized && (this.#outsized ?? holding) !== holding)) {
      throw new Refusal(
        'overloaded',
        `Open requests fill the limit of ${limit} bytes (memory_bytes).`,
      );
    }

    if (isOutsized) this.#outsized = holding;
    else if (this.#outsized === holding) this.#outsized = undefined;
    if (inShare > 0) this.#shares.set(holding.share, inShare);
    else this.#shares.delete(holding.share);
    this.#total += growth;
    Object.assign(holding, { bytes, counted });
  }
}

/** Is told how many bytes are now held for one purpose. Throws if the budget has no room for them. */
export type Meter = (bytes: number) => void;

/** What it counts is given back when the response closes, or at its first refusal. */
export function meterFor(res: ServerResponse): Meter {
  let meter: Meter | undefined;
  return (bytes) => {
    if (!meter && bytes <= FREE_BYTES) return;
    const context = contextOf(res.req);
    const { budget } = context;
    if (!budget || res.destroyed) return;
    (meter ??= meterOn(budget, (context.holding ??= openHolding(budget, res))))(bytes);
  };
}

/** For what outlasts a request, and so must give back what it counts by itself. */
export function meterOn(budget: MemoryBudget, holding: Holding): Meter {
  let metered = 0;
  return (bytes) => {
    if (metered === 0 && bytes <= FREE_BYTES) return;
    const others = holding.bytes - metered;
    try {
      metered = bytes > FREE_BYTES ? bytes : 0;
      budget.resize(holding, others + metered);
    } catch (refusal) {
      budget.resize(holding, others);
      metered = 0;
      throw refusal;
    }
  };
}

/** For a read from the store: counts the rows that are about to come, and waits for a turn if they are long. */
export function roomFor(res: ServerResponse, meter = meterFor(res)) {
  return (bytes: number): Promise<void> | undefined => {
    meter(2 * bytes);
    return bytes > TURN_BYTES ? turnOf(callerOf(res.req)) : undefined;
  };
}

function openHolding(budget: MemoryBudget, res: ServerResponse): Holding {
  const { admission, isApi } = contextOf(res.req);
  // Calls that wait on cards must leave their owner room to read and decide those cards.
  const share = admission ? `${principalKey(admission.principal)}${isApi ? 'api' : ''}` : '';
  const holding = { share, bytes: 0, counted: 0 };
  res.once('close', () => budget.resize(holding, 0));
  return holding;
}
