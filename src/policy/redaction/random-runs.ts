import { forLongText } from '../../core/text.js';
import { forEachMatch, spansOf } from './spans.js';
import type { Span } from './types.js';

const SHORTEST = 20;
const SHORTEST_HEX = 32;
/** In bits a character. Hex cannot pass 4, and a short run stays well under its alphabet's. */
const LEAST_ENTROPY = 3.5;
const LEAST_HEX_ENTROPY = 3;

/** Random to look at, and no secret. They are matched so as to be stepped over. */
const harmless = [
  String.raw`-----BEGIN (?:[A-Z ]{0,32}PUBLIC KEY|CERTIFICATE)-----[a-zA-Z\d+/=\s]*-----END`,
  String.raw`\b(?:[Cc]ommits?|sha\d{0,3}|md5|digest|checksum)[ :=/]{1,3}[\da-f]{32,128}\b`,
  // A colour code or an escape is no part of the run that follows it.
  String.raw`\[[\d;]{1,16}m|\\[nrt]|\\u[\da-fA-F]{4}`,
];
const runs = new RegExp(String.raw`${harmless.join('|')}|([\w+/-]{${SHORTEST}}[\w+/-]*)`, 'g');
const parts = forLongText(/[a-zA-Z\d]+/g);
const plainPart = /^(?:[A-Z]?[a-z]{1,12}|[A-Z]{1,12}|v?\d{1,8})$/;
const uuid = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/i;
const pieces = forLongText(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g);
const shortWord = /^(?:[Aa][st]|[Bb]y|[Ii][dfns]|[Oo][fnr]|[Tt]o|[Uu]p)$/;
const rarePair = /q[^ul]|[jvwxz][^aeiouycfhtprsn]|[^aeiouybdn]j/i;

/** Long runs of letters and digits that are too mixed to be words: keys of no known form. */
export function randomRuns(text: string): Span[] {
  const spans: Span[] = [];
  const isRandomAt = ({ start, end }: Span) => isRandom(text.slice(start, end));
  forEachMatch(runs, text, ({ index, 1: run }) => {
    if (run === undefined) return;
    const all = spansOf(parts, run).map(({ start, end }) => ({
      start: index + start,
      end: index + end,
    }));
    // Words at either end are a path or a prefix. Those within may be the key's own.
    const odd = all.filter(({ start, end }) => !plainPart.test(text.slice(start, end)));
    const core = { start: odd.at(0)?.start ?? 0, end: odd.at(-1)?.end ?? 0 };
    for (const span of isRandomAt(core) ? [core] : odd.filter(isRandomAt)) spans.push(span);
  });
  return spans;
}

function isRandom(run: string): boolean {
  if (run.length < SHORTEST || !/[a-z]/i.test(run) || uuid.test(run)) return false;
  if (!/[^\da-f]/i.test(run)) {
    return run.length >= SHORTEST_HEX && entropyOf(run) >= LEAST_HEX_ENTROPY;
  }
  return entropyOf(run) >= LEAST_ENTROPY && readableLength(run) < run.length * 0.6;
}

/** How much of a run is words, numbers, and the marks between them. */
function readableLength(run: string): number {
  let unreadable = 0;
  forEachMatch(pieces, run, ({ index, 0: piece }) => {
    const standsAlone = !/[a-z\d]/i.test(run.charAt(index - 1) + run.charAt(index + piece.length));
    if (!isWord(piece) && !(standsAlone && piece.length <= 12)) unreadable += piece.length;
  });
  return run.length - unreadable;
}

/** Or a number. Consonants pile up in compounds, but those have their share of vowels. */
function isWord(piece: string): boolean {
  if (piece.length < 3) return shortWord.test(piece);
  if (/\d/.test(piece)) return true;
  const vowels = piece.replace(/[^aeiouy]/gi, '').length / piece.length;
  return !rarePair.test(piece) && vowels > (/[^aeiouy]{5}/i.test(piece) ? 0.26 : 0);
}

function entropyOf(run: string): number {
  const counts = new Map<string, number>();
  for (const character of run) counts.set(character, (counts.get(character) ?? 0) + 1);
  const shares = [...counts.values()].map((count) => count / run.length);
  return shares.reduce((bits, share) => bits - share * Math.log2(share), 0);
}
