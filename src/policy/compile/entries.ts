import type { JsonObject } from '../../core/json.js';
import { hasPlaceholder } from '../placeholders.js';
import type { Annotator, Entry, Parameters, Surface } from '../policy.js';
import { isCatchAll, parseSelector } from '../selector.js';
import { haveSameName, type Aliases } from '../tool-names.js';
import { requiresSchema, type ToolTable } from './schema.js';
import type { Located, SourceLocation } from './source-location.js';
import { compileSources, compileVouches } from './sources.js';
import { distinct, readDelta, readRequires, type Vocabulary } from './vocabulary.js';

interface Scope extends Vocabulary {
  readonly aliases: Aliases;
  readonly surfaces: ReadonlyMap<string, Surface>;
  readonly annotators: readonly Annotator[];
  readonly compileParameters: ((schema: JsonObject) => Parameters) | undefined;
}

const nothingRequired = requiresSchema.parse({});

const isPowerShell = ({ language }: Entry) => language === 'powershell';

/** In the order in which they are tried. */
export function compileEntries(tables: readonly Located<ToolTable>[], scope: Scope): Entry[] {
  const located = tables.flatMap(({ value: table, location }) =>
    [table.name].flat().map((name) => ({
      location,
      value: compileEntry({ ...table, name }, location, scope),
    })),
  );
  const entries = located.map(({ value }) => value);

  const shellEntries = entries.filter(({ shell }) => shell !== undefined);
  for (const { value: entry, location } of located) {
    const first = shellEntries.find(({ selector }) => haveSameName(selector, entry.selector));
    if (entry.shell !== undefined && first && entry.shell !== first.shell) {
      throw location.at('shell').error(`${first.origin} names another argument for this tool.`);
    }
    if (entry.language && entry.shell === undefined) {
      throw location.at('language').error('Give this with `shell`.');
    }
    if (entry.shell !== undefined && first && isPowerShell(entry) !== isPowerShell(first)) {
      throw location.at('language').error(`${first.origin} names another language for this tool.`);
    }
    if (entry.exemptReadOnly !== undefined && shellEntries.length === 0) {
      throw location.at('exempt_read_only').error('This is for shell tools. Add `shell`.');
    }
  }

  return [
    ...entries.filter(({ selector }) => !isCatchAll(selector)),
    ...entries.filter(({ selector }) => isCatchAll(selector)),
  ];
}

function compileEntry(
  table: ToolTable & { name: string },
  location: SourceLocation,
  scope: Scope,
): Entry {
  const { parameters, delta, requires = nothingRequired } = table;
  if (table.server !== undefined && /^mcp__|^[^(]*\//.test(table.name)) {
    throw location.at('server').error('The name already says where the tool is. Keep one.');
  }
  const name = table.server === undefined ? table.name : `mcp/${table.server}/${table.name}`;
  return {
    origin: location.origin,
    selector: location.at('name').read(() => parseSelector(name, scope.aliases)),
    description: table.description,
    pin: table.pin,
    tags: table.tags,
    parameters:
      parameters && location.at('parameters').read(() => scope.compileParameters?.(parameters)),
    delta: delta && readDelta(scope, delta, location.at('delta'), 'selectors'),
    requires: readRequires(scope, requires, location.at('requires'), 'any'),
    effects: distinct(table.effects ?? []),
    annotator: annotatorOf(table, location.at('annotator'), scope),
    risk: table.risk,
    shell: table.shell,
    language: table.language,
    writes: table.writes,
    searches: table.searches,
    destination: table.destination,
    grantReads: table.grant_reads,
    surface: surfaceOf(table, location.at('surface'), scope),
    purposes: table.purposes,
    exemptReadOnly: table.exempt_read_only,
    afterTaint: table.after_taint,
    sources: compileSources(scope, table, location.at('sources')),
    vouches: compileVouches(table, location.at('vouches')),
  };
}

function annotatorOf(table: ToolTable, location: SourceLocation, { annotators }: Scope) {
  if (table.annotator === undefined) return undefined;
  const annotator = annotators.find(({ name }) => name === table.annotator);
  if (!annotator) throw location.error(`No [[policy.annotator]] is named "${table.annotator}".`);
  const needsDescription = [...annotator.inputs.values()].some(([key]) => key === 'description');
  if (needsDescription && table.description === undefined) {
    throw location.error("This annotator reads the tool's description. Add one.");
  }
  if (table.name === '*' && annotator.audiences.some(hasPlaceholder)) {
    throw location.error(
      'This annotator reads an argument, which not every tool has. Name the tool.',
    );
  }
  return annotator;
}

function surfaceOf(table: ToolTable, location: SourceLocation, { surfaces }: Scope) {
  if (table.surface === undefined) return undefined;
  const surface = surfaces.get(table.surface);
  if (surface) return surface;
  throw location.error(`Declare "${table.surface}" under [policy.surface.${table.surface}].`);
}
