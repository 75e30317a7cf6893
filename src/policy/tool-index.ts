import { LRUCache } from 'lru-cache';
import { matchesGlob } from './glob.js';
import type { Selector } from './selector.js';

/** Callers choose the names, so what is remembered of them is bounded, in characters. */
const REMEMBERED = 1 << 20;

/** Finds what applies to a tool's name, in the order given, at the cost of one look-up. */
export class ToolIndex<T extends { readonly selector: Selector }> {
  readonly all: readonly T[];
  readonly #exact = new Map<string, [position: number, item: T][]>();
  readonly #wild: [position: number, item: T][] = [];
  readonly #found = new LRUCache<string, readonly T[]>({
    maxSize: REMEMBERED,
    sizeCalculation: (_items, name) => name.length + 32,
  });

  constructor(all: readonly T[]) {
    this.all = all;
    for (const [position, item] of all.entries()) {
      const [name = '', ...afterStars] = item.selector.name;
      const list = afterStars.length > 0 ? this.#wild : (this.#exact.get(name) ?? []);
      list.push([position, item]);
      if (list !== this.#wild) this.#exact.set(name, list);
    }
  }

  named(tool: string): readonly T[] {
    if (this.all.length === 0) return this.all;
    let items = this.#found.get(tool);
    if (!items) {
      const name = tool.toLowerCase();
      const wild = this.#wild.filter(([, { selector }]) => matchesGlob(selector.name, name));
      items = [...(this.#exact.get(name) ?? []), ...wild]
        .sort(([a], [b]) => a - b)
        .map(([, item]) => item);
      this.#found.set(tool, items);
    }
    return items;
  }
}
