import { unescape } from 'node:querystring';
import { objectOrEmpty, type Json, type JsonObject } from '../../core/json.js';

const MAX_HOPS = 32;

export function listOrEmpty(value: Json | undefined): readonly Json[] {
  return Array.isArray(value) ? (value as readonly Json[]) : [];
}

export function textOrNone(value: Json | undefined): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

/** Follows `$ref`s within one document. It reads no other file and no URL. */
export class References {
  readonly #document: JsonObject;
  readonly #unresolved = new Set<string>();

  constructor(document: JsonObject) {
    this.#document = document;
  }

  get notes(): string[] {
    return [...this.#unresolved].map(
      (ref) => `Not followed, so nothing is drafted from it: ${ref}`,
    );
  }

  /** What `value` stands for, with the members beside its `$ref` on top. */
  resolve(value: Json | undefined): JsonObject {
    let resolved = objectOrEmpty(value);
    for (let hops = 0; typeof resolved.$ref === 'string'; hops++) {
      const { $ref, ...beside } = resolved;
      const target = hops < MAX_HOPS ? this.#find($ref) : undefined;
      if (target === undefined) this.#unresolved.add($ref);
      resolved = { ...objectOrEmpty(target), ...beside };
    }
    return resolved;
  }

  #find(ref: string): Json | undefined {
    const [start, ...steps] = unescape(ref).split('/');
    if (start !== '#') return undefined;
    return steps.reduce<Json | undefined>((parent, step) => {
      const name = step.replaceAll('~1', '/').replaceAll('~0', '~');
      return Array.isArray(parent)
        ? listOrEmpty(parent)[Number(name)]
        : objectOrEmpty(parent)[name];
    }, this.#document);
  }
}
