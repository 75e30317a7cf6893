/** The lane of callers who were admitted before. It has every other slot, and is never full. */
export const RECHECKS = Symbol('rechecks');

type Waiter = (hasSlot: boolean) => void;

/** Slots for calls in flight, which go round the lanes that wait, so that a crowd delays only its own. */
export class Slots {
  /** In the order in which they are served. None is empty. */
  readonly #lanes = new Map<string, Waiter[]>();
  readonly #rechecks: Waiter[] = [];
  #waiting = 0;
  #rechecksAreNext = true;

  constructor(
    private free: number,
    private readonly maxWaiting: number,
  ) {}

  takeIfFree(): boolean {
    if (this.free === 0) return false;
    this.free--;
    return true;
  }

  /** False if it lost its place: when too many wait, the last of the longest lane does. */
  wait(lane: string | typeof RECHECKS): Promise<boolean> {
    return new Promise((waiter) => {
      if (lane === RECHECKS) return void this.#rechecks.push(waiter);
      const waiters = this.#lanes.get(lane) ?? [];
      this.#lanes.set(lane, waiters);
      waiters.push(waiter);
      if (++this.#waiting > this.maxWaiting) this.#shed(lane, waiters);
    });
  }

  giveBack(): void {
    const next = this.#rechecksAreNext
      ? (this.#rechecks.shift() ?? this.#nextInLanes())
      : (this.#nextInLanes() ?? this.#rechecks.shift());
    this.#rechecksAreNext = !this.#rechecksAreNext;
    if (next) next(true);
    else this.free++;
  }

  #nextInLanes(): Waiter | undefined {
    const [first] = this.#lanes;
    if (!first) return undefined;
    const [lane, waiters] = first;
    this.#lanes.delete(lane);
    if (waiters.length > 1) this.#lanes.set(lane, waiters);
    this.#waiting--;
    return waiters.shift();
  }

  #shed(lane: string, longest: Waiter[]): void {
    for (const [other, waiters] of this.#lanes) {
      if (waiters.length > longest.length) [lane, longest] = [other, waiters];
    }
    if (longest.length === 1) this.#lanes.delete(lane);
    this.#waiting--;
    longest.pop()?.(false);
  }
}
