import { forEachMatch } from './spans.js';
import type { Detector, Span } from './types.js';

const atSign = '(?:@|%40)';
const label = String.raw`[\p{L}\p{M}\p{N}_-]{1,63}`;
const topLevel = String.raw`xn--[a-zA-Z\d-]{1,59}|[a-zA-Z]{2,63}|\p{L}[\p{L}\p{M}]{1,62}`;
const domain = String.raw`(?:${label}\.){1,16}(?:${topLevel})|\[[\w:.]{7,50}\]`;
const localPart = String.raw`(?:[\p{L}\p{M}\p{N}_.%+-]|(?<=\p{L})['’]){1,128}|"[^"@\n]{1,64}"`;

/** Starts at the at sign and looks back, so that a long word is not read once for each letter. */
const address = new RegExp(`${atSign}(?=(${domain}))(?<=((?:${localPart})${atSign}))`, 'gu');

export const emails: Detector = {
  marker: '[redacted-email]',
  find(text) {
    const spans: Span[] = [];
    forEachMatch(address, text, ({ index, 0: sign, 1: after = '', 2: before = '' }) => {
      const domainStart = index + sign.length;
      spans.push({ start: domainStart - before.length, end: domainStart + after.length });
    });
    return spans;
  },
};
