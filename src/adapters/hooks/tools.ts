import { onlyMembers, withMembers, type Json, type JsonObject } from '../../core/json.js';
import { filesInPatch } from '../../shell/programs/patch.js';

/** The arguments that a policy reads a meaning into. */
const meaningful = ['path', 'paths', 'file_path', 'glob', 'url', 'workdir', 'cwd'] as const;

/** One of the agent's own arguments by name, or something taken out of them. */
type Source = string | ((args: JsonObject) => Json);

/** By an agent's name for a tool: the presets' name, and where its meaningful arguments are. */
export type ToolTable = Readonly<
  Record<string, readonly [string, Partial<Record<(typeof meaningful)[number], Source>>?]>
>;

/** A call as the presets know it. A tool that is not in the table is `host/AGENT/NAME`. */
export function presetCall(agent: string, table: ToolTable, name: string, args: JsonObject) {
  const known = Object.hasOwn(table, name) ? table[name] : undefined;
  if (!known) return { tool: mcpToolOf(name) ?? `host/${agent}/${name}`, arguments: args };

  const [tool, sources = {}] = known;
  const mapped: Record<string, Json> = {};
  for (const [key, source] of Object.entries(sources)) {
    const value = typeof source === 'string' ? args[source] : source(args);
    if (value !== undefined && value !== null && value !== '') mapped[key] = value;
  }
  // A `workdir` that the model made up, and the tool ignores, must not move the judgement.
  const dropped = new Set<Source>([...meaningful, ...Object.values(sources)]);
  const rest = onlyMembers(args, (key) => !dropped.has(key));
  return { tool: `host/agent/${tool}`, arguments: withMembers(rest, mapped) };
}

/** Tools that touch nothing: to-do lists, questions, and subagents, whose own calls are judged. */
export function planning(...names: string[]): ToolTable {
  return Object.fromEntries(names.map((name) => [name, ['plan']]));
}

function mcpToolOf(name: string): string | undefined {
  const [, server, tool] = /^mcp__(.+?)__(.+)$/s.exec(name) ?? [];
  return server && tool ? `mcp/${server}/${tool}` : undefined;
}

export function pathsInPatch(argument: string): Source {
  return ({ [argument]: patch }) => (typeof patch === 'string' ? filesInPatch(patch) : null);
}
