import { digest } from '../../core/digest.js';
import { anyFileOf } from '../../shell/places.js';
import type { Classifier, CommandMatcher, FileMatcher } from '../../shell/types.js';
import type { Directory } from '../directory.js';
import { toAudience } from '../label.js';
import type { Confined, DenyRule, Policy, Surface } from '../policy.js';
import { parseSelector } from '../selector.js';
import { ToolIndex } from '../tool-index.js';
import type { Aliases } from '../tool-names.js';
import { compileDirectory } from './audiences.js';
import { compileAnnotators, compileAuthorities, compileSanitizers } from './components.js';
import { compileEntries } from './entries.js';
import type { PolicyTable } from './schema.js';
import { gather, gatherNamed, type Located } from './source-location.js';
import { readDelta } from './vocabulary.js';

type File = Located<PolicyTable>;

export interface CompileOptions extends Pick<Policy, 'externals' | 'unsetTokens'> {
  readonly aliases: Aliases;
  readonly providers: Directory['providers'];
  readonly limits: Readonly<Record<'json_depth' | 'shell_bytes' | 'shell_depth', number>>;
}

const builtInTerminal: Surface = {
  name: 'terminal',
  denies: ['egress', 'operate'],
  asks: [],
};

/** Asynchronous only so that the shell parser and ajv are loaded when a policy needs them. */
export async function compilePolicy(
  root: File,
  included: readonly File[],
  { aliases, providers, limits, externals, unsetTokens }: CompileOptions,
): Promise<Policy> {
  checkRootSettings(root, included);
  const files = [root, ...included];
  const trustChain = root.value.trust_chain ?? ['suspicious', 'trusted'];
  const vocabulary = { trustChain, directory: compileDirectory(files, providers) };
  const { starting_label = {}, confirm_narrowing = false } = root.value.deployment;
  const startingPlace = root.location.at('deployment', 'starting_label');
  const start = readDelta(vocabulary, starting_label, startingPlace, 'none');

  const tools = gather(files, ['tool'], (file) => file.tool);
  const surfaces = compileSurfaces(files);
  const annotators = compileAnnotators(files, vocabulary);
  const compileParameters = tools.some(({ value }) => value.parameters)
    ? (await import('./parameters.js')).createParametersCompiler()
    : undefined;
  const entries = compileEntries(tools, {
    ...vocabulary,
    aliases,
    surfaces,
    annotators,
    compileParameters,
  });
  const shell = await compileShell(files, limits);

  return {
    ...vocabulary,
    digest: digest(JSON.stringify([aliases, ...files.map(({ value }) => value)])),
    startingLabel: {
      trust: start.trust ?? trustChain.at(-1) ?? trustChain[0],
      audience: toAudience(start.audience),
    },
    confirmNarrowing: confirm_narrowing,
    hasSources: entries.some(({ sources }) => sources),
    entries: new ToolIndex(entries),
    denyRules: new ToolIndex(compileDenyRules(files, aliases, shell)),
    confined: new ToolIndex(compileConfined(files, aliases)),
    terminal: surfaces.get('terminal') ?? builtInTerminal,
    classify: shell?.classify,
    maxJsonDepth: limits.json_depth,
    authorities: compileAuthorities(files, vocabulary),
    sanitizers: compileSanitizers(files, vocabulary),
    annotators,
    externals,
    unsetTokens,
  };
}

function checkRootSettings(root: File, included: readonly File[]): void {
  const { version, trust_chain = [] } = root.value;
  if (version === undefined)
    throw root.location.at('version').error('Add version = 2 under [policy].');
  if (new Set(trust_chain).size < trust_chain.length) {
    throw root.location.at('trust_chain').error('Name each rank once.');
  }
  for (const { value, location } of included) {
    const refuse = (...path: string[]) =>
      location.at(...path).error('Only the root file may set this.');
    if (value.trust_chain) throw refuse('trust_chain');
    for (const key of ['starting_label', 'confirm_narrowing'] as const) {
      if (value.deployment[key] !== undefined) throw refuse('deployment', key);
    }
  }
}

function compileSurfaces(files: readonly File[]): Map<string, Surface> {
  const surfaces = new Map([['terminal', builtInTerminal]]);
  for (const [name, { value, location }] of gatherNamed(
    files,
    ['surface'],
    (file) => file.surface,
  )) {
    const { deny_purposes: denies, ask_purposes: asks } = value;
    const both = asks.find((purpose) => denies.includes(purpose));
    if (both) throw location.error(`"${both}" is both denied and asked for. Keep one.`);
    surfaces.set(name, { name, origin: location.origin, denies, asks });
  }
  return surfaces;
}

interface Shell {
  readonly classify: Classifier;
  readonly commandMatcher: (pattern: string) => CommandMatcher;
  readonly fileMatcher: (patterns: readonly string[]) => FileMatcher;
}

async function compileShell(
  files: readonly File[],
  { shell_bytes: maxBytes, shell_depth: maxDepth }: CompileOptions['limits'],
): Promise<Shell | undefined> {
  const isNeeded = ({ value: { tool, command, deny } }: File) =>
    command.length > 0 || tool.some(({ shell }) => shell) || deny.some((rule) => rule.command);
  if (!files.some(isNeeded)) return undefined;

  const { createClassifier, ...matchers } = await import('../../shell/index.js');
  const overrides = gather(files, ['command'], (file) => file.command);
  // One at a time first, so that an error has its line.
  for (const { value, location } of overrides) {
    location.at('match').read(() => createClassifier({ commands: [value], maxBytes, maxDepth }));
  }
  const commands = overrides.map(({ value }) => value);
  return { classify: createClassifier({ commands, maxBytes, maxDepth }), ...matchers };
}

function compileDenyRules(files: readonly File[], aliases: Aliases, shell?: Shell): DenyRule[] {
  return gather(files, ['deny'], (file) => file.deny).map(({ value, location }) => {
    const { tool, command, paths, reason } = value;
    if (!tool && !command && !paths) throw location.error('Give a tool, a command or paths.');
    if (command && paths) throw location.error('Give a command or paths. Write a rule for each.');
    if (value.shell !== undefined && !paths) throw location.at('shell').error('Add `paths`.');
    return {
      origin: location.origin,
      selector: location.at('tool').read(() => parseSelector(tool ?? '*', aliases)),
      command:
        command === undefined
          ? undefined
          : location.at('command').read(() => shell?.commandMatcher(command)),
      files: paths && {
        patterns: paths,
        includes: anyFileOf(paths),
        namedBy: value.shell === false ? undefined : shell?.fileMatcher(paths),
      },
      reason,
    };
  });
}

function compileConfined(files: readonly File[], aliases: Aliases): Confined[] {
  const path = ['deployment', 'confined_results'];
  return gather(files, path, (file) => file.deployment.confined_results).map(
    ({ value, location }) => {
      const selector = location.read(() => parseSelector(value, aliases));
      if (selector.clauses.length > 0)
        throw location.error('Name the tool alone, with no selector.');
      return { origin: location.origin, selector };
    },
  );
}
