import { existsSync, realpathSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { applyEdits, modify, parse, printParseErrorCode, type ParseError } from 'jsonc-parser';
import { z } from 'zod';
import { readText } from '../../config/files.js';
import { packagePath } from '../../config/package-path.js';
import { ConfigError } from '../../core/errors.js';
import { fileNames, type Agent } from './places.js';
import { windowsCommand } from './windows.js';

const hook = z.looseObject({
  command: z.string().optional(),
  url: z.string().optional(),
  matcher: z.string().nullish(),
  timeout: z.number().optional(),
  onFailure: z.string().optional(),
});

/** Cursor lists hooks. The others list groups of them. */
const entry = hook.extend({ hooks: z.array(hook).optional() });

const schema = z.looseObject({
  // Gemini CLI used to keep switches among its events.
  hooks: z
    .record(z.string(), z.union([z.array(entry), z.array(z.string()), z.boolean()]))
    .optional(),
  disableAllHooks: z.boolean().optional(),
  allowManagedHooksOnly: z.boolean().optional(),
  hooksConfig: z
    .looseObject({ enabled: z.boolean().optional(), disabled: z.array(z.string()).optional() })
    .optional(),
});

export type Hook = z.output<typeof hook>;
export type Entry = z.output<typeof entry>;
export type AgentSettings = z.output<typeof schema>;

/** Comments, trailing commas and an empty file are all as people save them. */
export function parseSettings(text: string, file: string): AgentSettings {
  const errors: ParseError[] = [];
  const read: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (errors[0]) {
    const line = text.slice(0, errors[0].offset).split('\n').length;
    throw new ConfigError(`${file}:${line}: Not JSON (${printParseErrorCode(errors[0].error)}).`);
  }
  const checked = schema.safeParse(read === undefined ? {} : read);
  if (!checked.success) throw new ConfigError(`${file}: ${z.prettifyError(checked.error)}`);
  return checked.data;
}

export function entriesOf({ hooks }: AgentSettings, event: string): Entry[] {
  const entries = hooks?.[event];
  return Array.isArray(entries) ? entries.filter((one) => typeof one === 'object') : [];
}

export function isPosterns({ command = '', url = '' }: Hook): boolean {
  return /(postern|cli[\\/]main\.js)\S* hook /.test(command) || url.includes('/_postern/hooks/');
}

export function findOnPath(program: string): string | undefined {
  return process.env.PATH?.split(delimiter)
    .filter((folder) => !folder.includes('node_modules')) // On the PATH only under npx.
    .map((folder) => join(folder, program))
    .find((file) => existsSync(file));
}

/** The settings that guard an agent with this copy of Postern. */
export function settingsFor(agent: Agent, platform = process.platform): string {
  const text = readText(packagePath(`config/${agent}/${fileNames[agent]}`));
  const main = packagePath('dist/src/cli/main.js');
  const paths = [process.execPath, main];

  if (platform === 'win32') {
    const shell = agent === 'claude-code' ? ', "shell": "powershell"' : '';
    const command = JSON.stringify(windowsCommand(agent, paths)) + shell;
    return text.replace(/(?<="command": )".*postern hook .*"/g, () => command);
  }
  const onPath = findOnPath('postern');
  if (onPath && realpathSync(onPath) === realpathSync(main)) return text;
  const program = paths.map((path) => `'${path.replaceAll("'", "'\\''")}'`).join(' ');
  return text.replace(/(?<="command": "\(?)postern/g, () => JSON.stringify(program).slice(1, -1));
}

/** Adds `wanted` to a file's text, in place of Postern's earlier hooks, and keeps all else. */
export function merge(text: string, file: string, wanted: AgentSettings): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: !indent.startsWith('\t'), tabSize: indent.length };
  const had = parseSettings(text, file);
  const set = (path: (string | number)[], value: unknown) => {
    text = applyEdits(text, modify(text, path, value, { formattingOptions }));
  };

  const { hooks = {}, hooksConfig, ...switches } = wanted;
  for (const [key, value] of Object.entries(switches)) if (had[key] !== value) set([key], value);
  if (hooksConfig && had.hooksConfig?.enabled !== true) set(['hooksConfig', 'enabled'], true);

  for (const event of Object.keys(hooks)) {
    const [ours, before] = [entriesOf(wanted, event), entriesOf(had, event)];
    const posterns = (entries: Entry[]) =>
      entries.filter((one) => (one.hooks ?? [one]).some(isPosterns));
    const earlier = posterns(before);
    if (isDeepStrictEqual(earlier, ours)) continue;
    // In place, or else last, so that other hooks keep their comments, and Codex its trust in them.
    if (before.length > 0 && earlier.length < 2 && earlier.flatMap(withoutPosterns).length === 0) {
      set(['hooks', event, before.findIndex((one) => one === earlier[0])], ours[0]);
    } else set(['hooks', event], [...before.flatMap(withoutPosterns), ...ours]);

    if (!isDeepStrictEqual(posterns(entriesOf(parseSettings(text, file), event)), ours)) {
      throw new ConfigError(`${file}: "hooks" or "${event}" is there twice. Keep one of them.`);
    }
  }
  return text;
}

function withoutPosterns(one: Entry): Entry[] {
  if (!one.hooks) return isPosterns(one) ? [] : [one];
  const hooks = one.hooks.filter((each) => !isPosterns(each));
  return hooks.length > 0 ? [{ ...one, hooks }] : [];
}
