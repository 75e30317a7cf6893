import { forLongText } from '../core/text.js';

const alphanumeric = String.raw`\p{L}\p{N}\p{M}`;
/** No quotes, `%`, `!` or encoded words: with those, mail can go to another domain. */
const address = `[${alphanumeric}._+'=#&-]{1,256}@[${alphanumeric}._^~-]{1,256}`;
const displayName = `"[${alphanumeric} .,'()-]{0,256}" ?|[${alphanumeric} .'-]{0,256}`;
const mailbox = new RegExp(
  ` {0,8}(?:(${address})|(?:${displayName})<(${address})>) {0,8}(?:[,;] {0,8}|$)`,
  'uy',
);
const blanks = forLongText(/\s+/g);
const marks = forLongText(/[\s,;:?<>()[\]"']+/);

/**
 * The addresses in a list such as `ada@corp.example, Bob <bob@corp.example>`. Mail libraries
 * disagree on the rest of RFC 5322, so text that uses any of it has none.
 */
export function plainAddresses(text: string): string[] {
  const addresses: string[] = [];
  mailbox.lastIndex = 0;
  while (mailbox.lastIndex < text.length) {
    const [, bare, named] = mailbox.exec(text) ?? [];
    const found = bare ?? named;
    if (found === undefined) return [];
    addresses.push(found);
  }
  return addresses;
}

/** All that some library might take for an address or a host in this text. */
export function possibleAddresses(text: string): string[] {
  const closedUp = text
    .replace(/\([^()]*\)|["\\]/g, '')
    .replace(blanks, ' ')
    .replace(/ ?([@.]) ?/g, '$1');
  return `${text} ${closedUp}`.split(marks).map((word) => word.replace(/\.$/, ''));
}
