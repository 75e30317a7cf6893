import { knownSubjectOf, onceIfLong } from '../../core/json-writer.js';
import { stringifyMember, type JsonObject } from '../../core/json.js';
import { counted, forLongText, visible } from '../../core/text.js';
import type { NeedsPerson } from '../../policy/types.js';

const LINE_LENGTH = 160;
/** How far a line stretches, so that where a call goes stays whole. */
const LONGEST_LINE = 2000;
const MAX_ADDRESSES = 50;
const LONGEST_HOST = 300;

const saysWhere = /^(to|b?cc|recipients?|channel|urls?|uri|(file_?)?path)$/i;

/** An e-mail address, or a link's authority. Each is found from its middle, in one pass. */
const addresses = forLongText(
  /@(?<=(?<!\\)([^\s"'`<>,;:=/\\()[\]@]{1,64})@)[^\s"'`<>,;/\\()[\]]+|:\/\/([^\s"`<>/\\?#]+)/g,
);

const lineOf = onceIfLong(ofArguments);

/** One line that says what a call will do, with what matters most in front. */
export function summarize(
  tool: string,
  { arguments: args, command, strictest }: Pick<NeedsPerson, 'arguments' | 'command' | 'strictest'>,
): string {
  const what = command === undefined ? lineOf(args) : ofScript(command, strictest);
  return visible(`${tool}: ${what || 'no arguments'}`);
}

function ofScript(script: string, strictest: NeedsPerson['strictest'] = []): string {
  const lead = strictest.map(({ text }) => text).join(' · ');
  return cutOnce(script.startsWith(lead) ? script : `${lead} — in: ${script}`, LINE_LENGTH);
}

/** Destinations lead and short values follow, so that a long text can push neither out. */
function ofArguments(args: JsonObject): string {
  const [where, rest]: [string[], string[]] = [[], []];
  for (const name of Object.keys(args)) {
    const written = knownSubjectOf(args[name]) ?? stringifyMember(args, name);
    (saysWhere.test(name) ? where : rest).push(`${name}=${written}`);
  }
  for (const members of [where, rest]) members.sort((a, b) => a.length - b.length);
  const length = Math.min(Math.max(where.join(', ').length, LINE_LENGTH), LONGEST_LINE);
  return cutOnce(where.concat(rest).join(', '), length);
}

/** Never within an address, and those behind the cut are named. */
function cutOnce(text: string, length: number): string {
  if (text.length <= length) return text;
  let cutAt = /[\ud800-\udbff]/.test(text.charAt(length - 1)) ? length - 1 : length;
  const behind = new Set<string>();
  for (const { 0: found, 1: mailbox = '', 2: authority, index } of text.matchAll(addresses)) {
    if (index + found.length <= length) continue;
    cutAt = Math.min(cutAt, index - mailbox.length);
    // What stands before an @ in a link is not its host, however much it looks like one.
    const address = authority?.slice(authority.lastIndexOf('@') + 1) ?? mailbox + found;
    behind.add(address.slice(-LONGEST_HOST));
  }
  const named = [...behind].slice(0, MAX_ADDRESSES);
  if (behind.size > named.length) named.push(`and ${counted(behind.size - named.length, 'other')}`);
  const naming = named.length > 0 ? `, naming ${named.join(', ')}` : '';
  return `${text.slice(0, cutAt)}… (${counted(text.length - cutAt, 'more character')}${naming})`;
}
