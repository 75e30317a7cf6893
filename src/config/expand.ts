import type { Issue } from './issues.js';
import { readVariable, type Environment } from './overrides.js';

const reference = /\$\$\{|\$\{(?:([A-Za-z_]\w*)\})?/g;

/** Replaces `${NAME}` in every string, once: a variable's own text is never expanded. */
export function expandVariables<T>(file: T, env: Environment): { value: T; issues: Issue[] } {
  const issues: Issue[] = [];

  const expandText = (text: string, path: Issue['path']) =>
    text.replace(reference, (written, name: string | undefined) => {
      if (written === '$${') return '${';
      const value = name && readVariable(env, name);
      if (value !== undefined) return value;
      const message = name
        ? `The variable ${name} is unset or empty. Set it in the gateway's environment.`
        : 'Write a variable as ${NAME}, with no default, or $${ for the characters themselves.';
      issues.push({ path, message });
      return written;
    });

  const expand = (value: unknown, path: Issue['path']): unknown => {
    if (typeof value === 'string') return expandText(value, path);
    if (Array.isArray(value)) return value.map((item, index) => expand(item, [...path, index]));
    if (typeof value !== 'object' || value === null || value instanceof Date) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, member]) => [key, expand(member, [...path, key])]),
    );
  };

  return { value: expand(file, []) as T, issues };
}
