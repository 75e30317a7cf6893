import { forLongText } from '../../core/text.js';
import { beforeUnescaping, unescaped } from './escapes.js';
import type { Detector, Edit } from './types.js';

const opensLikeJson = /^\s*["[{]/;
const bareToken = forLongText(/\s+|[[\]{}:,]|-?\d[\d.eE+-]*|true|false|null/y);
const colonAhead = /\s*:/y;

/** As in `{"name": "DB_PASSWORD", "value": "…"}`. */
const namingKey = /^(?:name|key)$/i;
const valueKey = /^value$/i;

/** A shorter member, such as `"type": "text"`, is not taken for a line of a private key. */
const SHORTEST_LINE_MEMBER = 16;

/** An object or array that is being read. */
interface Container {
  readonly hidden: boolean;
  key: string;
  keyHides: boolean;
  namedToHide: boolean;
  redactedKeys: number;
}

/** Whether text is nothing but JSON's tokens: one document, several, or the start of one. */
export function isJsonTokens(text: string): boolean {
  if (!opensLikeJson.test(text)) return false;
  let position = 0;
  while (position >= 0 && position < text.length) position = tokenEnd(text, position);
  return position === text.length;
}

/** Ordered edits that leave the structure, and every byte that is not hidden, as they are. */
export function editsInJson(
  json: string,
  detector: Detector,
  editsInString: (text: string) => Edit[],
): Edit[] {
  const edits: Edit[] = [];
  const parents: Container[] = [];
  let container = containerThatIs(false);
  let inBlock = false;

  const hide = (start: number, end: number) =>
    edits.push({ start, end, text: `"${detector.marker}"` });

  const editInside = (start: number, written: string, text: string) => {
    const found = editsInString(text);
    for (const edit of beforeUnescaping(written, found)) {
      edits.push({ start: start + edit.start, end: start + edit.end, text: edit.text });
    }
    return found.length > 0;
  };

  const readKey = (start: number, written: string) => {
    const key = unescaped(written);
    container.key = key;
    container.keyHides = (container.namedToHide && valueKey.test(key)) || hides(detector, key);
    // Numbered, or two keys would become one and a member be lost.
    if (editInside(start, written, key) && ++container.redactedKeys > 1) {
      const end = start + written.length;
      edits.push({ start: end, end, text: `#${container.redactedKeys}` });
    }
  };

  const readString = (start: number, written: string) => {
    const text = unescaped(written);
    const isLine = container.key === '' || text.length >= SHORTEST_LINE_MEMBER;
    if ((inBlock && isLine) || isHiding(container)) hide(start - 1, start + written.length + 1);
    else editInside(start, written, text);
    if (namingKey.test(container.key)) container.namedToHide = hides(detector, text);
    inBlock = detector.leavesBlockOpen?.(text, inBlock) ?? false;
  };

  for (let start = 0, end; start < json.length; start = end) {
    end = tokenEnd(json, start);
    const first = json.charAt(start);
    if (first === '{' || first === '[') {
      parents.push(container);
      container = containerThatIs(isHiding(container));
    } else if (first === '}' || first === ']') {
      container = parents.pop() ?? container;
    } else if (first === '"') {
      const written = json.slice(start + 1, end - 1);
      colonAhead.lastIndex = end;
      if (colonAhead.test(json)) readKey(start + 1, written);
      else if (written !== '') readString(start + 1, written);
    } else if (isHiding(container) && /[-\d]/.test(first)) {
      hide(start, end);
    }
  }
  return edits;
}

function containerThatIs(hidden: boolean): Container {
  return { hidden, key: '', keyHides: false, namedToHide: false, redactedKeys: 0 };
}

function isHiding(container: Container): boolean {
  return container.hidden || container.keyHides;
}

function hides(detector: Detector, name: string): boolean {
  return detector.hidesMember?.(name) ?? false;
}

/** Where the token at `start` ends, or -1 if there is none. */
function tokenEnd(text: string, start: number): number {
  if (text[start] !== '"') {
    bareToken.lastIndex = start;
    return bareToken.test(text) ? bareToken.lastIndex : -1;
  }
  return quotedEnd(text, start);
}

/** Just past the quote that closes the one at `start`, or -1. A pattern would need a stack. */
export function quotedEnd(text: string, start: number): number {
  for (let position = start + 1; position < text.length; position++) {
    if (text[position] === '\\') position++;
    else if (text[position] === text[start]) return position + 1;
  }
  return -1;
}
