import { parse as parseHost } from 'tldts-icann';
import { isJsonObject, type Json } from '../core/json.js';
import { hostOf } from '../shell/hosts.js';
import { weightOfChange } from '../shell/limits.js';
import { hasKnownType, isCredential } from '../shell/paths.js';
import { isConfiguration } from '../shell/places.js';
import { onlyQueries, stringsIn } from '../shell/sql.js';
import { namesIn } from '../shell/word.js';
import { pathEnding } from './argument-names.js';
import type { Entry } from './policy.js';
import type { Call } from './types.js';
import { filesWritten, searchesCredentials } from './whereabouts.js';

// Tells from a tool's name, and those of its arguments, that a call only reads. A name proves
// nothing, so this decides what a person may grant, and allows nothing by itself.

export interface NamedRead {
  /** What a `prefix` grant for it covers. */
  readonly cover: string;
  /** Undefined stands for an address whose host is in doubt. */
  readonly hosts: readonly (string | undefined)[];
  /** Where it saves what it has read. */
  readonly saves: readonly string[];
}

const setOf = (list: string) => new Set(namesIn(list));

/** A reading tool's name starts with one of these, */
const readingVerbs = setOf(`
  get list search read find fetch lookup describe show view inspect count grep glob scrape think
  navigate screenshot whoami
`);
/** or is one of these, */
const readingNames = setOf(`
  resolve_library_id query_docs ask_question sequentialthinking sequential_thinking open_nodes
  directory_tree check_onboarding_performed initial_instructions browser_snapshot take_snapshot
  take_screenshot console_messages network_requests wait_for tabs_context_mcp tabs_create_mcp new_page select_page
  git_status git_diff git_diff_staged git_diff_unstaged git_log conversations_history
  conversations_replies definition references diagnostics tavily_extract
`);
/** after any of these, or words of its server's name. */
const subjects = setOf(`
  api mcp web browser code codebase docs semantic issue issues pull request actions projects channels
  resources pods atlassian aws brave chrome confluence context7 deepwiki devtools exa figma filesystem
  firecrawl git github gitlab ide jira kubectl linear memory microsoft notion perplexity playwright
  puppeteer ref sentry serena shadcn slack supabase tavily
`);
/** Tools that do whatever their `action` says. */
const switchboards = setOf('computer browser_tabs');
const watching = setOf('wait zoom scroll scroll_to select');

/** Tools that do whatever their SQL says. */
const takesSql =
  /^(?:(?:pg|postgres|mysql|sqlite)_)?(?:(?:execute|run|read)_)?(?:sql|query|sql_query)$/;

/** With one of these anywhere in it, a name only looks like a read. */
const changing = setOf(`
  and or then add append apply approve archive assign cancel claim clear close consume create delete
  destroy download drop edit eval evaluate exec execute export import insert install kill lock mark
  modify move patch pop publish purge push put remove rename replace reset restore save send set
  submit sync trim unlock update upload upsert write sql query graphql
`);
const secret =
  /^(?:secrets?|secretsmanager|tokens?|1?passwords?|credentials?|creds|(?:api)?keys?|cookies?|envs?|environment|kubeconfig|variables|auth|oauth|otp|totp|jwt|login|(?:pre)?signed|connection|clipboard|vault|keyvault|keychain|bitwarden)$/;

const actionArgument = /(?:^|_)(?:action|method|operation|op|verb)$/;
/** They hold something to run or send, or ask for more than a read. */
const activeArgument =
  /(?:^|_)(?:actions|commands?|cmd|args|flags|script|js|javascript|function|expression|sql|statement|pipeline|headers|payload)$|^(?:body|data|code)$/;
const activeSwitch =
  /(?:^|_)(?:create(?!_if_empty)|delete|remove|mark|fix|apply|replace|replacement|decrypt\w*)(?:_|$)/;
const activeText =
  /(?:^|,)secrets?(?:$|[,/])|^--\w|\b(?:insert\s+into|delete\s+from|update\s+\S+\s+set|(?:drop|alter|truncate)\s+(?:table|schema|database))\b|^\s*mutation\b/i;

const addressArgument =
  /(?:^|_)(?:url|uri|href|link|host|hostname|domain|endpoint|site|website|address|origin|proxy|server|webhook)s?$/;
const startsAsAddress =
  /^\s*(?:https?:|(?:file|data|javascript):\S|[\w.-]+@[\w.-]+:|[/\\]{2}\w|[\w-]+\.[\w.:-]+[/?])/i;
const dottedName = /^[\w-]+\.[\w.-]+(?::\d+)?$/;
const addressInText = /[a-z][a-z\d+.-]{0,31}:\/\/[^\s/?#]*/gi;

/** These go somewhere, whatever they call the argument. */
const visiting = setOf('navigate scrape fetch lookup');
/** To these, a `file:` URL is a path. A browser would run what is in the file. */
const askingEditor = setOf('diagnostics definition references');

/** Only as a whole word, or a screenshot would be saved to its `xpath`. */
const pathArgument = new RegExp(`(?:^|_)${pathEnding.source}`);
/** Any other word with a dot or a slash in it may be a file too. */
const queryArgument = /(?:^|_)(?:q|query|pattern|regexp?|text|selector|symbol|ur[il]s?)$/;
const outputArgument =
  /(?:^|_)(?:out|output|save|dest|destination|download|export|writes?|request|response|local|to)(?:_|$)/;
/** Given a path, these write to it. */
const capturing = setOf('screenshot snapshot console network attachment artifact scrape');
const searching = setOf('search find grep glob');

/** A call with more in it is no simple look-up. */
const MAX_VALUES = 256;
const MAX_TEXT = 1 << 16;
const MAX_PATH_WEIGHT = 2048;

const wordsOf = (name: string): string[] =>
  name
    .replace(/(?<=[a-z\d])(?=[A-Z])/g, '_')
    .toLowerCase()
    .split(/[^\p{L}\d]+/u)
    .filter(Boolean);

function isReading(words: readonly string[], server: readonly string[]): boolean {
  const [first = '', ...rest] = words;
  if (readingNames.has(words.join('_'))) return true;
  if (changing.has(first)) return false;
  if (readingVerbs.has(first)) return !rest.some((word) => changing.has(word));
  // As in `airtable_find_record`. Other verbs are nouns too, as in `rebuild_search_index`.
  const isSubject =
    subjects.has(first) ||
    server.includes(first) ||
    (/^(?:get|find)$/.test(rest[0] ?? '') && rest.length > 1);
  return isSubject && isReading(rest, server);
}

type Value = readonly [argument: string, value: Json];
type Text = readonly [argument: string, text: string];

/** Each value at any depth, with its argument's name in snake case; or none, of too large a call. */
function valuesIn(args: Json): Value[] | undefined {
  const values: Value[] = [];
  let [count, size] = [0, 0];
  const fits = (value: Json | undefined, name: string): boolean => {
    size += name.length + (typeof value === 'string' ? value.length : 0);
    if (++count > MAX_VALUES || size > MAX_TEXT) return false;
    if (value) values.push([wordsOf(name).join('_'), value]);
    if (Array.isArray(value)) return (value as readonly Json[]).every((item) => fits(item, name));
    return !isJsonObject(value) || Object.keys(value).every((key) => fits(value[key], key));
  };
  return fits(args, '') ? values : undefined;
}

/** In place of an argument's name, for a string in a query. */
const IN_SQL = '';

/** The other values and the strings in the SQL, if the call has some and all of it only reads. */
function besideQueries(values: readonly Value[]): Value[] | undefined {
  const others = values.filter(([name]) => !/(?:^|_)(?:sql|query)$/.test(name));
  // The tool may ignore `sql`, and run any other text that is more than a name.
  const queries = values
    .filter((one): one is Text => typeof one[1] === 'string')
    .filter(([name, text]) => /sql|quer|stmt|^q$/.test(name) || /[^\w.:/-]/.test(text))
    .map(([, text]) => text);
  if (queries.length === 0 || !queries.every(onlyQueries)) return undefined;
  return [...others, ...queries.flatMap(stringsIn).map((text): Value => [IN_SQL, text])];
}

function isPassive([name, value]: Value): boolean {
  if (activeSwitch.test(name) || (activeArgument.test(name) && value !== true)) return false;
  if (typeof value !== 'string') return true;
  if (!actionArgument.test(name)) return !activeText.test(value);
  return /^\w{1,64}$/.test(value) && (watching.has(value) || isReading(wordsOf(value), []));
}

/** A resource's address, such as `docs://guides/a`, has its scheme in its host. */
const resourceHost =
  /^(?!https?:|file:|javascript:|data:)[a-z][a-z\d+.-]*:\/\/[\w.:-]+(?=\/\S*$|$)/i;

/** A host can stand under any name, such as `target`. Its ending tells it from `yarn.lock`. */
function mayBeHost(argument: string, text: string): boolean {
  if (argument === IN_SQL || pathArgument.test(argument) || queryArgument.test(argument))
    return false;
  if (!dottedName.test(text) || hasKnownType(text)) return false;
  return /^\d+(?:\.\d+){3}(?::|$)/.test(text) || parseHost(text).isIcann === true;
}

function hostsIn(texts: readonly Text[], words: readonly string[]): (string | undefined)[] {
  const visits = words.some((word) => visiting.has(word));
  const opensFiles = words.some((word) => askingEditor.has(word));
  const addresses = texts.flatMap(([name, text]) => {
    if (opensFiles && /^file:\/\/\/[^\s:]*$/.test(text)) return [];
    const isAddress =
      addressArgument.test(name) ||
      startsAsAddress.test(text) ||
      mayBeHost(name, text) ||
      (visits && /[.:]/.test(text));
    return [...(isAddress ? [text] : []), ...(text.match(addressInText) ?? [])];
  });
  return [...new Set(addresses.map((one) => hostOf(one) ?? resourceHost.exec(one)?.[0]))];
}

const READS = '<reads> ';

/** The tool, or the start of its server's tools' names, if this is the cover of a read. */
export const readerIn = (cover: string): string | undefined =>
  cover.startsWith(READS) ? cover.slice(READS.length) : undefined;

export function namedRead(
  call: Call,
  grantedBy: NonNullable<Entry['grantReads']>,
  workspace?: string,
): NamedRead | undefined {
  const [, server, name] = /^(.{1,256}(?:\/|__))([\w.-]{1,128})$/.exec(call.tool) ?? [];
  if (!server || !name || wordsOf(call.tool).some((word) => secret.test(word))) return undefined;
  const words = wordsOf(name);
  const { action } = call.arguments;
  const saysAction = switchboards.has(name) && typeof action === 'string' && action !== '';
  const runsSql = takesSql.test(words.join('_'));
  if (!saysAction && !runsSql && !isReading(words, wordsOf(server))) return undefined;

  const all = valuesIn(call.arguments);
  const values = runsSql ? besideQueries(all ?? []) : all;
  if (!values?.every(isPassive)) return undefined;
  const texts = values.filter((one): one is Text => typeof one[1] === 'string');

  const captures = words.some((word) => capturing.has(word));
  const [paths, saved]: [string[], string[]] = [[], []];
  for (const [argument, text] of texts) {
    const isPath = pathArgument.test(argument);
    const isSaved =
      (isPath && captures) || (outputArgument.test(argument) && (isPath || /[./\\]/.test(text)));
    if (isSaved) saved.push(text);
    else if (isPath || (!queryArgument.test(argument) && !/\s/.test(text) && /[./\\~]/.test(text)))
      paths.push(text);
  }
  const weight = [...paths, ...saved].reduce((sum, path) => sum + weightOfChange(path), 0);
  if (weight > MAX_PATH_WEIGHT) return undefined;
  if (paths.some((path) => isCredential(path) || isConfiguration(path))) return undefined;

  const withPaths = (path: string[]): Call => ({ ...call, arguments: { path } });
  const searches = words.some((word) => searching.has(word)) && paths.length > 0;
  if (searches && searchesCredentials(withPaths(paths), ['path'], workspace)) return undefined;
  return {
    cover: READS + (grantedBy === 'server' ? server : call.tool).toLowerCase(),
    hosts: hostsIn(texts, words),
    saves: saved.length > 0 ? filesWritten(withPaths(saved), ['path'], workspace) : [],
  };
}
