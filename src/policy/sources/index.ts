import { abridge } from '../../core/text.js';
import { Audiences } from '../audience.js';
import type { Case } from '../case.js';
import { bringsTaint, isTainted } from '../flow.js';
import { isReader, spellReader } from '../label.js';
import type { Source } from '../policy.js';
import type { Evidence, Memory, Origin, ResultPlan } from '../types.js';
import { Recall } from './memory.js';
import { asOneToken, isNumber, isPair, tokensNeeded } from './tokens.js';
import { MAX_VALUES, valuesToCheck, type Value } from './values.js';

const MAX_ORIGINS = 20;
const SHOWN_LENGTH = 200;

/** Whether the session is tainted, and yet all that this call aims at came from somewhere good. */
export function isSourced(judged: Case): boolean {
  const { policy, state, call, entry, alsoUnder, answers } = judged;
  if (!entry.sources || !isTainted(policy, state.flow)) return false;
  const recall = new Recall(state.memory);
  const audiences = new Audiences(policy.directory, answers);
  const isInAudience = ({ text, isNamed, allowed: { audience } }: Value) =>
    audience.length > 0 &&
    // Within a text, `evil.example#@corp.example` is a link as much as an address.
    (isNamed ? isReader(text) : /^[\w.+-]{1,256}@/.test(text)) &&
    audiences.contains([audience], [spellReader(text)]);

  return [entry, ...alsoUnder].every(({ sources }) => {
    const values = sources ? valuesToCheck(sources, call.arguments) : [];
    return (
      values.length <= MAX_VALUES &&
      values.some(({ isNamed }) => isNamed) &&
      values.every(
        (value) =>
          value.allowed.kinds.some((kind) => comesFrom(recall, kind, value.text)) ||
          isInAudience(value),
      )
    );
  });
}

function comesFrom(recall: Recall, source: Source, text: string): boolean {
  const tokens = tokensNeeded(text);
  if (!tokens) return false;
  if (source === 'vouched') return recall.has(source, asOneToken(text));
  // The 13 of "May 13" does not name the file 13.
  if (source !== 'trusted' && isNumber(text) !== (source === 'user:number')) return false;
  const kind = source === 'trusted' ? source : 'user';
  return tokens.every((token) => recall.has(kind, token));
}

/** For a card: where each value that needs a source first appeared, the user's own last. */
export function originsOf({ entry: { sources }, state: { memory }, call }: Case): Origin[] {
  if (!sources) return [];
  const recall = new Recall(memory);
  const origins = new Map<string, Origin>();
  for (const { argument, text } of valuesToCheck(sources, call.arguments)) {
    origins.set(JSON.stringify([argument, text]), {
      argument: abridge(argument, SHOWN_LENGTH),
      value: abridge(text, SHOWN_LENGTH),
      ...firstSighting(memory, recall, text),
    });
  }
  return [...origins.values()]
    .sort((a, b) => Number(a.from === 'user') - Number(b.from === 'user'))
    .slice(0, MAX_ORIGINS);
}

function firstSighting(
  memory: Memory | undefined,
  recall: Recall,
  text: string,
): Pick<Origin, 'from' | 'tool'> {
  const tokens = tokensNeeded(text);
  if (!tokens) return { from: 'unknown' };
  const whenAllIn = (kind: 'user' | 'trusted' | 'output', needed: string[]) =>
    needed.reduce((latest, token) => Math.max(latest, recall.placeOf(kind, token)), 0);
  const words = tokens.filter((token) => !isPair(token));
  const first = Math.min(
    whenAllIn('user', tokens),
    whenAllIn('trusted', tokens),
    whenAllIn('output', words),
    recall.placeOf('vouched', asOneToken(text)),
  );
  const sighting = memory?.sightings[first];
  if (!sighting) return { from: 'unknown' };
  return sighting.kind === 'user' ? { from: 'user' } : { from: 'tool', tool: sighting.tool };
}

/** What a call's result will be evidence of, if it succeeds. */
export function evidenceFrom(judged: Case, plan: ResultPlan): Evidence {
  const { policy, state, entry, alsoUnder, risk, script } = judged;
  // A write echoes the model, a script prints what it likes, and a sanitizer read untrusted text.
  if (risk !== 'safe' || script || plan.delivery.kind !== 'stream') {
    return { trusted: false, vouches: [] };
  }
  return {
    trusted: !bringsTaint(policy, state.flow, plan),
    vouches: entry.vouches.filter((path) =>
      alsoUnder.every(({ vouches }) => vouches.includes(path)),
    ),
  };
}
