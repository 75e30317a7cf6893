import { outlineOf } from '../core/json-outline.js';
import { readJson } from '../core/json-reader.js';
import { isJsonObject, stringifyJson, type Json } from '../core/json.js';
import { STEP_LENGTH, type Steps } from '../core/steps.js';
import { EACH, isList, KEYS, valuesAt, type Place } from '../routes/places.js';
import { keyOf } from './ids.js';

// An answer's message as the items that its ids belong to: those of a list, or else itself.

export interface Parsed {
  readonly value: Json;
  readonly write: (value: Json) => string;
}

export interface Item {
  readonly value: Json;
  /** The ids that the places find in it. */
  readonly ids: { readonly id: string; readonly key: string; readonly place: Place }[];
}

const MAX_DEPTH = 1000;

/** Only a long number or a long text needs our own parser, which is several times slower. */
export function* parseMessage(text: string): Steps<Parsed | undefined> {
  if (text.length > STEP_LENGTH) yield;
  const isExact = /\d{16}/.test(text);
  const write = isExact ? stringifyJson : JSON.stringify;
  try {
    if (!isExact && text.length <= STEP_LENGTH) return { value: JSON.parse(text) as Json, write };
    const outline = yield* outlineOf(text, MAX_DEPTH);
    return { value: yield* readJson(text, outline, { lastKeyWins: !isExact }), write };
  } catch {
    return undefined;
  }
}

/**
 * By the list or object that holds them, in its order; the message itself is under `undefined`.
 * A list that is empty has an entry, and one that is absent has none.
 */
export function itemsIn(message: Json, places: readonly Place[]): Map<Json | undefined, Item[]> {
  const found = new Map<Json | undefined, Item[]>();
  for (const place of places) {
    const { steps, kind, test } = place;
    const last = steps.findLastIndex((step) => step === EACH || step === KEYS);
    for (const holder of last < 0 ? [undefined] : valuesAt(message, steps.slice(0, last))) {
      const values = holder === undefined ? [message] : membersOf(holder, steps[last]);
      if (!values) continue;
      const items = found.get(holder) ?? values.map((value): Item => ({ value, ids: [] }));
      found.set(holder, items);
      for (const { value, ids } of items) {
        if (test && !test(value)) continue;
        for (const id of valuesAt(value, steps, last + 1)) {
          const key = keyOf(id, kind);
          if (key !== undefined) ids.push({ id: id as string, key, place });
        }
      }
    }
  }
  return found;
}

function membersOf(holder: Json, step: string | undefined): readonly Json[] | undefined {
  if (step === EACH) return isList(holder) ? holder : undefined;
  return isJsonObject(holder) ? Object.keys(holder) : undefined;
}

/** Writes `count` over each of these fields that a message has, in place. Tells whether it had any. */
export function recount(message: Json, totals: readonly Place[], count: number): boolean {
  const fields = totals.flatMap(({ steps, name }) =>
    valuesAt(message, steps.slice(0, -1))
      .filter(isJsonObject)
      .flatMap((holder) => (Object.hasOwn(holder, name) ? { holder, name } : [])),
  );
  for (const { holder, name } of fields) Reflect.set(holder, name, count);
  return fields.length > 0;
}

/** Takes the items that fail `stays` out of their list or object, in place. Tells whether any did. */
export function prune(
  holder: Json,
  items: readonly Item[],
  stays: (item: Item) => boolean,
): boolean {
  const kept = new Set(items.filter(stays));
  if (Array.isArray(holder)) {
    holder.length = 0;
    for (const { value } of kept) holder.push(value);
  } else {
    for (const item of items) {
      if (!kept.has(item)) Reflect.deleteProperty(holder as object, item.value as string);
    }
  }
  return kept.size < items.length;
}
