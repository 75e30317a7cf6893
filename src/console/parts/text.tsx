import type { ComponentChild } from 'preact';
import { visible } from '../../core/text.js';

interface Props {
  readonly children: string;
  /** The text is a whole value, in which a last space or line break matters too. */
  readonly toItsEnd?: boolean;
}

/** Thousands of elements in one paragraph would freeze the page, so the rest share one. */
const MAX_MARKS = 200;

/** Someone else's text. What cannot be seen is shown as a marked escape, unlike a typed one. */
export function Text({ children: text, toItsEnd }: Props) {
  const parts: ComponentChild[] = [];
  let [shownTo, marks] = [0, 0];
  for (const { 0: character, index } of text.matchAll(
    toItsEnd ? /[^ -~\n]|[ \n]$/gu : /[^ -~\n]/gu,
  )) {
    const escape = character === ' ' ? '\\u{20}' : visible(character);
    if (escape === character) continue;
    const isLast = ++marks === MAX_MARKS;
    const escaped = isLast ? text.slice(index).split('\n').map(visible).join('\n') : escape;
    const kind = /[ \t\r\n]/.test(character) && !isLast ? 'spacing' : undefined;
    parts.push(text.slice(shownTo, index), <mark class={kind}>{escaped}</mark>);
    shownTo = isLast ? text.length : index + character.length;
    if (isLast) break;
  }
  return (
    <bdi>
      {parts}
      {text.slice(shownTo)}
    </bdi>
  );
}

/** A sentence of the gateway's, with code in backticks. Code that has its own is left as it is. */
export function Prose({ children: text }: Props) {
  const parts = text.split(/(?<!\S)`([^`\s][^`]*)`(?![^\s,.:;])/);
  if (parts.some((part) => part.includes('`'))) return <Text>{text}</Text>;
  return <>{parts.map((part, i) => (i % 2 === 0 ? <Text>{part}</Text> : <Code>{part}</Code>))}</>;
}

export function Names({ names }: { readonly names: readonly string[] }) {
  return <>{names.map((name, i) => [i > 0 && ', ', <Code>{name}</Code>])}</>;
}

function Code({ children }: Props) {
  return (
    <code class="in-order">
      <Text>{children}</Text>
    </code>
  );
}
