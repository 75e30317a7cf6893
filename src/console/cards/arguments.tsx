import { useMemo, useState } from 'preact/hooks';
import type { Card } from '../../client/index.js';
import { parseJson, stringifyMember, type Json, type JsonObject } from '../../core/json.js';
import { Text } from '../parts/text.js';
import { indentJson } from './indent-json.js';

const ARGUMENTS_A_STEP = 40;
const SHORT_CHARACTERS = 60;
const FIRST_CHARACTERS = 2000;
const CHARACTERS_A_STEP = 20_000;

export function Arguments({ card }: { card: Card }) {
  // Not JSON.parse, which would show 9007199254740993 as 9007199254740992.
  const values = useMemo(() => parseJson(card.subject, Infinity) as JsonObject, [card.subject]);
  const names = useMemo(() => shortOnesFirst(values), [values]);
  const [shown, setShown] = useState(ARGUMENTS_A_STEP);

  return (
    <>
      <div class="heading">
        <h3>Arguments</h3>
        <button class="quiet" onClick={() => save(card)}>
          Save as JSON
        </button>
      </div>
      {names.length === 0 ? (
        <p class="muted">This call has none.</p>
      ) : (
        <dl class={card.command === undefined ? 'arguments' : 'arguments in-order'}>
          {names.slice(0, shown).map((name) => (
            <Argument key={name} values={values} name={name} />
          ))}
        </dl>
      )}
      <Cut
        left={names.length - shown}
        unit="argument"
        more={() => setShown(shown + ARGUMENTS_A_STEP)}
      />
    </>
  );
}

/** So that a long text cannot push a recipient or a path out of view. */
function shortOnesFirst(values: JsonObject): string[] {
  const isLong = (name: string) => {
    const value = values[name];
    return typeof value === 'string' ? value.length > SHORT_CHARACTERS : typeof value === 'object';
  };
  const names = Object.keys(values);
  return names.filter((name) => !isLong(name)).concat(names.filter(isLong));
}

function Argument({ values, name }: { values: JsonObject; name: string }) {
  const value = values[name] ?? null;
  const isText = typeof value === 'string';
  const text = useMemo(() => (isText ? value : stringifyMember(values, name)), [values, name]);
  return (
    <div>
      <dt>
        <Excerpt text={name} />
        <span class="kind">{kindOf(value)}</span>
      </dt>
      <dd class={isText ? undefined : 'in-order'}>
        <Excerpt text={text} layOut={isText ? undefined : indentJson} />
      </dd>
    </div>
  );
}

function Excerpt({ text, layOut }: { text: string; layOut?: (text: string) => string }) {
  const [shown, setShown] = useState(FIRST_CHARACTERS);
  const excerpt = useMemo(() => {
    const start = text.slice(0, shown);
    return <Text toItsEnd={start === text}>{layOut?.(start) ?? start}</Text>;
  }, [text, shown]);
  return (
    <>
      <pre>{excerpt}</pre>
      <Cut
        left={text.length - shown}
        unit="character"
        more={() => setShown(shown + CHARACTERS_A_STEP)}
      />
    </>
  );
}

function Cut({ left, unit, more }: { left: number; unit: string; more: () => void }) {
  if (left <= 0) return null;
  return (
    <p class="cut">
      {left.toLocaleString('en')} more {left === 1 ? `${unit} is` : `${unit}s are`} not shown.
      <button onClick={more}>Show more</button>
    </p>
  );
}

/** Text is shown without quotes, so its kind is all that tells "1" from 1. */
function kindOf(value: Json): string {
  if (typeof value === 'string') return value === '' ? 'empty text' : 'text';
  if (value === null) return 'null';
  return Array.isArray(value) ? 'list' : typeof value;
}

function save({ id, subject }: Card): void {
  const href = URL.createObjectURL(new Blob([subject], { type: 'application/json' }));
  Object.assign(document.createElement('a'), { href, download: `${id}.json` }).click();
  URL.revokeObjectURL(href);
}
