import { format } from 'jsonc-parser';

const ONE_LINE = 60;

/** Only adds white space between tokens, so it also takes JSON that has been cut short. */
export function indentJson(json: string): string {
  if (json.length <= ONE_LINE) return json;
  // Not `applyEdits`, which copies the whole text for each edit.
  let indented = '';
  let copiedTo = 0;
  for (const { offset, content } of format(json, undefined, { tabSize: 2, insertSpaces: true })) {
    indented += json.slice(copiedTo, offset) + content;
    copiedTo = offset;
  }
  return indented + json.slice(copiedTo);
}
