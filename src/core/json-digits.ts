import { endOfNumber } from './json-tokens.js';

/** A number's text, or where that starts in the source: a string for each is slow to collect. */
type Spelling = string | number | undefined;

/** A list's are by position. An object's are key, spelling, key, spelling. */
export type Spellings = Spelling[];

/** Up to this many are quicker to search than a Map is to make. */
const FEW = 16;

/** A base class that returns another object puts its subclass's private fields on that one. */
// eslint-disable-next-line @typescript-eslint/no-extraneous-class
class Onto {
  constructor(container: object) {
    return container;
  }
}

/**
 * Numbers that a double might respell, such as `9007199254740993` or `1.0`, kept unseen on the
 * object or array that holds them, since a WeakMap of many is slow. Values stay plain for schemas
 * and policies, and are written back as they came.
 */
export class AsWritten extends Onto {
  #spellings: Spellings | Map<Spelling, Spelling>;
  readonly #source: string;

  /** Only while the container is being made. */
  constructor(container: object, spellings: Spellings, source = '') {
    super(container);
    this.#spellings = spellings;
    this.#source = source;
  }

  /** Each position that has one, with its text. */
  static in(container: object): [string, string][] {
    if (!(#spellings in container)) return [];
    return Object.keys(container).flatMap((position) => {
      const written = AsWritten.at(container, position);
      return written === undefined ? [] : [[position, written]];
    });
  }

  static at(container: object, position: string | number): string | undefined {
    if (!(#spellings in container)) return undefined;
    const spelling = AsWritten.#find(container, position);
    if (typeof spelling !== 'number') return spelling;
    return container.#source.slice(spelling, endOfNumber(container.#source, spelling));
  }

  static #find(container: AsWritten, position: string | number): Spelling {
    const spellings = container.#spellings;
    if (spellings instanceof Map) return spellings.get(position);
    if (Array.isArray(container)) return spellings[Number(position)];
    if (spellings.length <= FEW) {
      let at = spellings.length - 2;
      while (at >= 0 && spellings[at] !== position) at -= 2;
      return at < 0 ? undefined : spellings[at + 1];
    }
    const byKey = (container.#spellings = new Map<Spelling, Spelling>());
    for (let at = 0; at < spellings.length; at += 2) byKey.set(spellings[at], spellings[at + 1]);
    return byKey.get(position);
  }
}
