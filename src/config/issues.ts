import type { z } from 'zod';
import { ConfigError } from '../core/errors.js';
import { visible } from '../core/text.js';

export interface Issue {
  readonly path: readonly PropertyKey[];
  readonly message: string;
}

const MAX_ISSUES_SHOWN = 20;

/** One line an issue: where the value came from, its key, and the mend. Never the value. */
export function explainIssues(
  { issues }: { readonly issues: readonly Issue[] },
  file: string | ((path: Issue['path']) => string),
): ConfigError {
  const lines = issues.slice(0, MAX_ISSUES_SHOWN).map(({ path, message }) => {
    const source = typeof file === 'string' ? file : file(path);
    return visible([source, keyOf(path), message].filter(Boolean).join(': '));
  });
  if (issues.length > lines.length) lines.push(`…and ${issues.length - lines.length} more.`);
  return new ConfigError(lines.join('\n'));
}

/** As in `identity.keys[0].token`. */
export function keyOf(path: Issue['path']): string {
  return path
    .map((step) => (typeof step === 'number' ? `[${step}]` : `.${String(step)}`))
    .join('')
    .replace(/^\./, '');
}

const typeNames: Readonly<Record<string, string>> = {
  string: 'a string in quotes',
  number: 'a number, without quotes',
  int: 'a whole number',
  boolean: 'true or false, without quotes',
  array: 'a list: [ … ], or [[…]] above each entry',
  object: 'a table: { … }, or […] above its keys',
  record: 'a table: { … }',
};

/** For `schema.safeParse(value, { error: inPlainWords })`: messages that say the mend. */
export const inPlainWords: z.core.$ZodErrorMap = (issue) => {
  switch (issue.code) {
    case 'unrecognized_keys': {
      const known = Object.keys((issue.inst as z.ZodObject).shape).join(', ');
      return `Unknown key ${issue.keys.map((key) => `"${key}"`).join(', ')}. The keys here are: ${known}.`;
    }
    case 'invalid_type': {
      const wanted = typeNames[issue.expected] ?? issue.expected;
      return issue.input === undefined ? `This is required. Add ${wanted}.` : `Write ${wanted}.`;
    }
    case 'invalid_value':
      return `Write one of: ${issue.values.map((value) => JSON.stringify(value)).join(', ')}.`;
    case 'too_small':
      if (issue.origin === 'number') {
        return `Write a number ${issue.inclusive ? 'of at least' : 'above'} ${issue.minimum}.`;
      }
      return issue.minimum === 1 ? 'This is empty. Give it a value.' : undefined;
    default:
      return undefined;
  }
};
