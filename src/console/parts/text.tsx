import type { ComponentChild } from 'preact';
import { visible } from '../../core/text.js';

/** Runs that may hide something: all but printable ASCII and line breaks, or white space at the end. */
const suspect = /[^ -~\n]+|[ \n]$/gu;

/** Someone else's text. What cannot be seen is shown as a marked escape, unlike a typed one. */
export function Text({ children: text }: { readonly children: string }) {
  const parts: ComponentChild[] = [];
  let shownTo = 0;
  for (const { 0: run, index } of text.matchAll(suspect)) {
    if (run !== ' ' && visible(run) === run) continue;
    parts.push(text.slice(shownTo, index), ...marked(run));
    shownTo = index + run.length;
  }
  return (
    <bdi>
      {parts}
      {text.slice(shownTo)}
    </bdi>
  );
}

function marked(run: string): ComponentChild[] {
  // Only an escape has ASCII in it, as the run had none but white space.
  const escaped = run === ' ' ? '\\u{20}' : visible(run);
  return escaped
    .split(/([!-~]+)/)
    .map((part, i) => (i % 2 === 0 ? part : <mark title="A hidden character">{part}</mark>));
}

export function Names({ names }: { readonly names: readonly string[] }) {
  return (
    <>
      {names.map((name, i) => (
        <>
          {i > 0 && ', '}
          <code>
            <Text>{name}</Text>
          </code>
        </>
      ))}
    </>
  );
}
