import { z } from 'zod';
import { purposes } from '../../shell/types.js';

const name = z.string().trim().min(1);
const names = z.array(name);
const purpose = z.enum(purposes);

/** One of OpenAPPA's constructs that Postern lacks. It fails the load, so that none is ignored. */
export function notYet(what: string) {
  return z.never({ error: `Postern does not implement ${what}. Remove this key.` }).optional();
}

const label = z.strictObject({ trust: name.optional(), audience: names.optional() });

export const requiresSchema = z.strictObject({
  trust: name.optional(),
  audience: z.strictObject({ contains: names.optional(), within: names.optional() }).optional(),
  effects: z
    .strictObject({ contains: names.default([]), excludes: names.default([]) })
    .prefault({}),
  attention: names.default([]),
});

const tool = z.strictObject({
  name: z.union([name, names.min(1)], { error: 'Name the tool, or list several.' }),
  server: name.optional(),
  description: z.string().optional(),
  pin: name
    .regex(/^sha256:[\da-f]{64}$/, 'Write the pin that `postern policy init` drafts.')
    .optional(),
  parameters: z.record(z.string(), z.json()).optional(),
  tags: names.default([]),
  delta: label.optional(),
  requires: requiresSchema.optional(),
  effects: names.optional(),
  annotator: name.optional(),
  risk: z.enum(['safe', 'mutating', 'dangerous']).optional(),
  shell: name.optional(),
  language: z.enum(['bash', 'powershell']).optional(),
  writes: names.min(1).optional(),
  searches: names.min(1).optional(),
  destination: name.optional(),
  grant_reads: z.enum(['server', 'tool']).optional(),
  surface: name.optional(),
  purposes: z.array(purpose).default([]),
  exempt_read_only: z.boolean().optional(),
  after_taint: z.enum(['ask', 'grant']).optional(),
  sources: z
    .record(
      name,
      z.union([names, z.literal('any')], {
        error:
          'Write a list of sources, such as ["user"], or "any". Put a path with dots in quotes.',
      }),
    )
    .optional(),
  vouches: names.optional(),
});

const component = { name, hint: z.string().optional() };

const authority = z.strictObject({
  ...component,
  tags: names.default([]),
  permits: z.strictObject({
    trust_below: name.optional(),
    audience_missing: names.optional(),
    effects_containing: names.optional(),
    attention: names.optional(),
  }),
});

const sanitizer = z.strictObject({
  ...component,
  tags: names.default([]),
  on: z.array(z.enum(['tool_input', 'tool_output'])).min(1),
  permits: z.strictObject({
    audience: z.strictObject({ from: names, to: names }).optional(),
    trust: z.strictObject({ from: name, to: name }).optional(),
  }),
});

const annotator = z.strictObject({
  ...component,
  inputs: z.record(z.string(), name).default({}),
  ranks: names.optional(),
  audiences: names.optional(),
  marks: names.optional(),
  effects: names.optional(),
  builtin: notYet('model-backed annotators'),
});

const surface = z.strictObject({
  deny_purposes: z.array(purpose).default([]),
  ask_purposes: z.array(purpose).default([]),
});

const deny = z.strictObject({
  tool: name.optional(),
  command: name.optional(),
  paths: names.min(1).optional(),
  shell: z.boolean().optional(),
  reason: name.optional(),
});

const group = z.strictObject({
  within: z.enum(['self', 'internal']).optional(),
  from: names.default([]),
});

const deployment = z.strictObject({
  starting_label: label.optional(),
  confined_results: names.default([]),
  confirm_narrowing: z.boolean().optional(),
  /** Says that a denied call does not run, which always holds here. */
  dispatch: z.literal('enforced').optional(),
  context_control: z
    .literal(false, { error: 'Postern does not implement child sessions. Remove this key.' })
    .optional(),
});

/** The `[policy]` table. */
export const policySchema = z.strictObject({
  version: z.literal(2).optional(),
  trust_chain: z.tuple([name], name).optional(),
  tool: z.array(tool).default([]),
  deny: z.array(deny).default([]),
  command: z.array(z.strictObject({ match: name, purpose })).default([]),
  surface: z.record(z.string(), surface).default({}),
  authority: z.array(authority).default([]),
  sanitizer: z.array(sanitizer).default([]),
  annotator: z.array(annotator).default([]),
  audience: z
    .strictObject({
      self: names.default([]),
      internal: names.default([]),
      group: z.record(z.string(), group).default({}),
    })
    .prefault({}),
  deployment: deployment.prefault({}),
});

export type PolicyTable = z.output<typeof policySchema>;
export type ToolTable = z.output<typeof tool>;
export type AuthorityTable = z.output<typeof authority>;
export type SanitizerTable = z.output<typeof sanitizer>;
export type AnnotatorTable = z.output<typeof annotator>;
