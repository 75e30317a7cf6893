import { LRUCache } from 'lru-cache';
import { matchesGlob } from './glob.js';
import type { Selector } from './selector.js';

/** Callers choose the names, so what is remembered of them is bounded, in characters. */
const REMEMBERED = 1 << 20;

/** Finds what applies to a tool's name, in the order given, at the cost of one look-up. */
export class ToolIndex<T extends { readonly selector: Selector }> {
  readonly all: readonly T[];
  readonly #byName = new LRUCache<string, readonly T[]>({
    maxSize: REMEMBERED,
    sizeCalculation: (_items, name) => name.length + 32,
  });

  constructor(all: readonly T[]) {
    this.all = all;
  }

  named(tool: string): readonly T[] {
    if (this.all.length === 0) return this.all;
    let items = this.#byName.get(tool);
    if (!items) {
      const name = tool.toLowerCase();
      items = this.all.filter(({ selector }) => matchesGlob(selector.name, name));
      this.#byName.set(tool, items);
    }
    return items;
  }
}
