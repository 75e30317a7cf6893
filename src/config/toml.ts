import { parse, TomlError } from 'smol-toml';
import { ConfigError } from '../core/errors.js';
import { readText } from './files.js';

export function readToml(path: string): { value: Record<string, unknown>; text: string } {
  const text = readText(path);
  try {
    return { value: parse(text), text };
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The lines after the first quote the file, and so perhaps a secret.
    const [summary] = error.message.split('\n', 1);
    const mend = lookalikeMend(text.split('\n')[error.line - 1] ?? '');
    throw new ConfigError(`${path}:${error.line}:${error.column}: ${summary ?? ''}.${mend}`);
  }
}

/** What a web page or a word processor leaves in a line, which then looks right. */
const lookalikes: readonly (readonly [RegExp, string])[] = [
  [/\r./, 'The lines end in a bare carriage return. Save the file with LF or CRLF.'],
  [/(?! )[\p{Z}\p{Cf}]/u, 'The line has a no-break space or an invisible character. Retype it.'],
  [/=\s*\[?\s*[‘’“”„]/, 'The line has curly quotes. Use straight ones.'],
  [/^\s*```/, 'Remove the Markdown code fence.'],
];

function lookalikeMend(line: string): string {
  const [, mend] = lookalikes.find(([pattern]) => pattern.test(line)) ?? [];
  return mend ? ` ${mend}` : '';
}
