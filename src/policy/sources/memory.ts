import { digest } from '../../core/digest.js';
import { isJsonObject, membersAsText, type Json, type JsonObject } from '../../core/json.js';
import type { Evidence, Memory, Sighting } from '../types.js';
import {
  asOneToken,
  isOnePart,
  isPair,
  partsOf,
  skeleton,
  tokensIn,
  tokensNeeded,
} from './tokens.js';

// Each function here returns the memory that it was given when nothing is new, which saves a write.

type Kind = Sighting['kind'];

/** 48 bits, which is enough where nobody outside knows the key. */
const DIGEST_LENGTH = 8;

/** For each kind apart, so that a flood of output cannot crowd out the user's words. */
export const MAX_TOKENS = 8192;
const MAX_READ = MAX_TOKENS * 8;
const ROOM = MAX_TOKENS * DIGEST_LENGTH;
/** What a sighting takes besides its digests and its tool's name. */
const OVERHEAD = 48;

/** Indexing a kind takes about as long as this many searches of it. Most calls make a few. */
const SEARCHES_BEFORE_INDEX = 32;

/** A memory, for looking tokens up. */
export class Recall {
  readonly #memory: Memory;
  readonly #indexes = new Map<Kind, Map<string, number>>();
  #searches = 0;

  constructor(memory: Memory = { key: '', sightings: [] }) {
    this.#memory = memory;
  }

  has(kind: Kind, token: string): boolean {
    return this.placeOf(kind, token) !== Infinity;
  }

  /** Which sighting of this kind has the token. Infinity if none does. */
  placeOf(kind: Kind, token: string): number {
    return this.placeOfDigest(kind, digestOf(this.#memory, token));
  }

  placeOfDigest(kind: Kind, wanted: string): number {
    if (++this.#searches > SEARCHES_BEFORE_INDEX)
      return this.#indexOf(kind).get(wanted) ?? Infinity;
    const place = this.#memory.sightings.findIndex(
      (sighting) => sighting.kind === kind && holds(sighting, wanted),
    );
    return place < 0 ? Infinity : place;
  }

  #indexOf(kind: Kind): Map<string, number> {
    let places = this.#indexes.get(kind);
    if (places) return places;
    this.#indexes.set(kind, (places = new Map<string, number>()));
    for (const [place, sighting] of this.#memory.sightings.entries()) {
      if (sighting.kind !== kind) continue;
      for (let at = 0; at < sighting.digests.length; at += DIGEST_LENGTH) {
        places.set(sighting.digests.slice(at, at + DIGEST_LENGTH), place);
      }
    }
    return places;
  }
}

/** A match that spans two digests is none. */
function holds({ digests }: Sighting, wanted: string): boolean {
  let at = digests.indexOf(wanted);
  while (at > 0 && at % DIGEST_LENGTH !== 0) at = digests.indexOf(wanted, at + 1);
  return at >= 0;
}

function digestOf({ key }: Memory, token: string): string {
  // As JSON, since a hash reads all lone surrogates alike.
  return digest(key + JSON.stringify(token)).slice(0, DIGEST_LENGTH);
}

function roomFor({ sightings }: Memory, kind: Kind): number {
  return sightings
    .filter((sighting) => sighting.kind === kind)
    .reduce((room, { tool = '', digests }) => room - OVERHEAD - tool.length - digests.length, ROOM);
}

/** Adds those of some distinct tokens that are new to this kind, and reads none past its room. */
function add(memory: Memory, where: Omit<Sighting, 'digests'>, tokens: Iterable<string>) {
  const { kind, tool = '' } = where;
  const room = roomFor(memory, kind) - OVERHEAD - tool.length;
  const known = new Recall(memory);
  let digests = '';
  let isWhole = true;
  for (const token of tokens) {
    const next = digestOf(memory, token);
    if (known.placeOfDigest(kind, next) !== Infinity) continue;
    isWhole = digests.length + DIGEST_LENGTH <= room;
    if (!isWhole) break;
    digests += next;
  }
  if (digests === '') return { memory, isWhole };
  return {
    memory: { ...memory, sightings: [...memory.sightings, { ...where, digests }] },
    isWhole,
  };
}

/** The distinct tokens at the start of a value: far more than there is room for, in bounded time. */
function read(value: Json) {
  const tokens = new Set<string>();
  let count = 0;
  for (const token of tokensIn(value)) {
    if (++count > MAX_READ) break;
    tokens.add(token);
  }
  return { tokens: [...tokens], isWhole: count <= MAX_READ };
}

export function rememberPrompt(memory: Memory, text: string): Memory {
  return add(memory, { kind: 'user' }, read(text).tokens).memory;
}

/** What a tainted agent sends may come back in a result, at once or when it is read again. */
export function rememberArguments(memory: Memory, args: JsonObject): Memory {
  if (memory.missesEchoes) return memory;
  const { tokens, isWhole } = read(args);
  const added = add(
    memory,
    { kind: 'agent' },
    new Set(tokens.flatMap((token) => [token, ...partsOf(token)]).map(skeleton)),
  );
  return isWhole && added.isWhole ? added.memory : { ...added.memory, missesEchoes: true };
}

/** `documents` are the parts of one result: a stream has many. */
export function rememberResult(
  before: Memory,
  tool: string,
  { trusted, vouches }: Evidence,
  documents: readonly Json[],
): Memory {
  const isNoEcho = echoTest(before);
  const { tokens } = read(documents);
  const fields = vouches
    .flatMap((path) => valuesAt(documents, path.split('.').filter(Boolean)))
    .slice(0, MAX_TOKENS)
    .filter((field) => tokensNeeded(field)?.some(isNoEcho));
  // The rest is only for cards. When room runs short, it goes to addresses, links and numbers.
  const worthKeeping = roomFor(before, 'output') > ROOM / 2 ? /./ : /[\d@/]|\.\w/;
  const words = tokens.filter((token) => !isPair(token) && worthKeeping.test(token));

  let memory = before;
  if (trusted) memory = add(memory, { kind: 'trusted', tool }, lazily(tokens, isNoEcho)).memory;
  memory = add(memory, { kind: 'vouched', tool }, new Set(fields.map(asOneToken))).memory;
  return add(memory, { kind: 'output', tool }, words).memory;
}

/** Gives the test that a token is nothing which the agent has sent. */
function echoTest(memory: Memory): (token: string) => boolean {
  if (memory.missesEchoes) return () => false;
  if (!memory.sightings.some(({ kind }) => kind === 'agent')) return () => true;
  const known = new Recall(memory);
  const wasSent = (text: string) => known.has('agent', skeleton(text));
  // A tool may give back a part of its input, or put parts together.
  const isEchoed = (part: string) => wasSent(part) || part.split('@').every(wasSent);
  return (token) =>
    !wasSent(token) &&
    (isOnePart(token) || skeleton(token) === '' || !partsOf(token).every(isEchoed));
}

function* lazily(tokens: readonly string[], isKept: (token: string) => boolean) {
  for (const token of tokens) if (isKept(token)) yield token;
}

/** A path names keys, and goes through every item of a list. With none, it is the result itself. */
function valuesAt(value: Json, path: readonly string[]): string[] {
  if (typeof value !== 'object' || value === null) {
    return typeof value === 'string' && path.length === 0 ? [value] : [];
  }
  const members = membersAsText(value);
  if (!isJsonObject(value)) return members.flatMap(([, item]) => valuesAt(item, path));
  const [, member] = members.find(([key]) => key === path[0]) ?? [];
  return member === undefined ? [] : valuesAt(member, path.slice(1));
}
