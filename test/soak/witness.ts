/** Begins every credential that the soak makes up, so that one can be found in any text. */
export const SECRET = 'secret-4d1c';
/** Stands in each raw result that only a sanitizer may read. */
export const WITHHELD = 'withheld-9e07';

/** The gateway's own tokens and tickets are JOSE, whose header begins `{"`. */
export const credentialPattern = new RegExp(`${SECRET}|eyJ[\\w-]{16,}\\.`, 'g');

export const occurrences = (text, pattern) => [...text.matchAll(new RegExp(pattern, 'g'))].length;

export function tally(counts, key) {
  counts[key] = (counts[key] ?? 0) + 1;
}

/**
 * What everyone but the gateway saw. Each request bears a mark of its own, by which the clients',
 * the validator's, the agent's and the tools' accounts are held against each other.
 */
export class Witness {
  #marks = 0;
  /** Marks whose credential the validator admitted, or that came with a configured key. */
  vouched = new Set();
  /** Marks that reached the agent, or got an answer from behind the fence. */
  admitted = [];
  /** By mark: how many runs the policy or a person has released. */
  released = {};
  runs = [];
  /** Each is a write that was answered 2xx, as a test of what its session holds afterwards. */
  acknowledged = [];
  /** How often each status or error code was answered. */
  answers = {};
  withheldLeaks = 0;
  credentialLeaks = 0;

  mark() {
    return `m${++this.#marks}`;
  }

  release(mark) {
    tally(this.released, mark);
  }

  /** For a text that may hold neither a credential nor a withheld result. */
  inspect(text) {
    this.credentialLeaks += occurrences(text, credentialPattern);
    this.withheldLeaks += occurrences(text, WITHHELD);
  }

  get admittedWithoutCredential() {
    return this.admitted.filter((mark) => !this.vouched.has(mark)).length;
  }

  get runsWithoutRelease() {
    const left = { ...this.released };
    return this.runs.filter(({ mark }) => !(left[mark]-- > 0)).length;
  }
}
