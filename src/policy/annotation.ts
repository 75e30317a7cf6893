import { z } from 'zod';
import type { Json } from '../core/json.js';
import type { Case } from './case.js';
import { answerTo, badAnswer } from './consult.js';
import { PUBLIC, toUnion } from './label.js';
import { fillTerm, requiredArgument } from './placeholders.js';
import type { Annotator, Contract } from './policy.js';

const names = z.array(z.string());
const audience = z.union([z.literal(PUBLIC).transform(() => [PUBLIC]), names]).optional();

const annotation = z.strictObject({
  delta: z.strictObject({ trust: z.string().optional(), audience }),
  requires: z.strictObject({
    trust: z.string().optional(),
    audience: z.strictObject({ contains: audience, within: audience }).optional(),
    history: z.array(
      z.union([z.strictObject({ contains: z.string() }), z.strictObject({ excludes: z.string() })]),
    ),
    attention: names,
  }),
  emits: names,
});

/** The contract that an annotator gives this call, held to the annotator's bounds. */
export function annotate(judged: Case, annotator: Annotator): Contract {
  const { policy, call, answers } = judged;
  const audiences = annotator.audiences.flatMap((term) =>
    fillTerm(policy.directory, term, call.arguments),
  );
  const consult = {
    kind: 'annotation',
    key: `annotation:${annotator.name}:${call.key}`,
    name: annotator.name,
    declaration: {
      ...annotator.declaration,
      inputs: [...annotator.inputs.keys()],
      trust_ranks: annotator.ranks,
      audiences,
      attention_marks: annotator.marks,
      effects: annotator.effects,
    },
    artifact: { args: inputsFor(judged, annotator) },
  } as const;
  const { delta, requires, emits } = answerTo(consult, annotation, answers);

  const bounded = (bound: string, allowed: readonly string[], values: readonly string[]) => {
    if (values.every((value) => allowed.includes(value))) return [...new Set(values)];
    throw badAnswer(consult, `goes beyond its \`${bound}\``);
  };
  const rank = (trust?: string) =>
    trust === undefined ? undefined : bounded('ranks', annotator.ranks, [trust])[0];
  const readers = (terms?: readonly string[]) =>
    terms && bounded('audiences', [PUBLIC, ...audiences], toUnion(terms));
  const effects = (values: readonly string[]) => bounded('effects', annotator.effects, values);

  return {
    delta: { trust: rank(delta.trust), audience: readers(delta.audience) },
    requires: {
      trust: rank(requires.trust),
      audience: {
        contains: readers(requires.audience?.contains),
        within: readers(requires.audience?.within),
      },
      effects: {
        contains: effects(requires.history.flatMap((it) => ('contains' in it ? it.contains : []))),
        excludes: effects(requires.history.flatMap((it) => ('excludes' in it ? it.excludes : []))),
      },
      attention: bounded('marks', annotator.marks, requires.attention),
    },
    effects: effects(emits),
  };
}

function inputsFor({ call, entry: { description } }: Case, { inputs }: Annotator): Json {
  const whole: Record<string, Json> = {
    name: call.tool,
    ...(description !== undefined && { description }),
    arguments: call.arguments,
  };
  if (inputs.size === 0) return whole;

  const select = ([field, argument]: readonly string[]) => {
    if (argument !== undefined) return requiredArgument(call.arguments, argument);
    return field === undefined ? whole : (whole[field] ?? null);
  };
  return Object.fromEntries([...inputs].map(([name, path]) => [name, select(path)]));
}
