import { isCredential, isOnDrive } from './paths.js';
import { hasShortName, isConfiguration } from './places.js';
import type { Invocation } from './program.js';
import { literal, namesIn, type Shape } from './word.js';

// Which inline code a grant for the agent's own code covers. It goes by words, and stops no attacker.

const telltales = {
  startsPrograms: String.raw`subprocess child_process multiprocessing pty pexpect Open3 \w*popen\w* \w*spawn\w*
    (?<!platform\.)system (?<!\.)exec exec(?:[lv]\w*|Sync|File\w*|a) \w+_exec passthru proc_open Command kill\w*`,
  hidesCode: '(?<![.])eval __import__ runpy vm',
  reachesOut: String.raw`requests urllib\d?(?!\.parse) https?x? aiohttp \w*sockets? fetch axios undici net tls dgram
    dns smtplib ftplib paramiko boto3 curl\w* fsockopen pip psycopg\d? pg \w*mysql\w* \w*mongo\w* redis
    git github docker kubernetes webbrowser`,
  readsEnvironment: String.raw`environ(?!\.setdefault) getenv env _ENV \w*dotenv\w*`,
  findsHome: 'expanduser expandvars expand_path home homedir',
  removes: String.raw`rm rm(?:tree|Sync|_rf?|dir\w*) remove(?:dirs|Sync) (?:os\.|Deno\.|import\s)remove unlink\w* \w*symlink\w*`,
};
const telltale = new RegExp(
  String.raw`(?<![\w/])(?:${namesIn(Object.values(telltales).join(' ')).join('|')})\b|://|\$\x60|%x`,
  'i',
);
/** Ruby and PHP run what stands between backticks, and call functions by the name in a string. */
const runsStrings = /^(?:ruby|php)/;
const quoted = /(?<=['"`])[^'"`\s]{2,}(?=['"`])/g;
const maxCodeLength = 32_768;
const maxNames = 128;

const oneLine = String.raw`'(?:\\[^]|[^\\'\n])*'|"(?:\\[^]|[^\\"\n])*"`;
/** Comments and strings. A regular expression may hold a quote, and so is passed over whole. */
const inPython = new RegExp(
  String.raw`#.*|(?<string>'{3}[^]*?'{3}|"{3}[^]*?"{3}|${oneLine})|(?<stray>['"])`,
  'g',
);
const inJavaScript = new RegExp(
  String.raw`//.*|/\*[^]*?(?:\*/|$)|(?<code>(?<=[(,=:] ?)/(?:\\.|[^\\/\n]){1,200}/)|(?<string>${oneLine}|\x60(?:\\[^]|[^\\\x60])*\x60)|(?<stray>['"\x60])`,
  'g',
);
/** What comes before a string that names a module or a member, or is code itself. */
const takesName =
  /(?:(?:require|import|Module|Function|getattr|binding)\w*\([^()]*|(?:from|import) ?|[\w)\]]\[)$/;
const looksLikePath = /^(?:\/\w|[^\s/]+\/|[a-z]:\\).*$|^.*\/[\w.-]+$/i;
const route = /^\/(?:api|v\d|health\w*|auth|login|docs|static|assets)\b(?!.*\.\.)/;

interface Parts {
  /** What runs. */
  readonly code: string;
  /** The strings that may name a file or an address. */
  readonly names: readonly string[];
}

/** Sets comments and prose aside, unless it is in doubt where they end. */
function partsOf(source: string, language: string): Parts {
  const whole = { code: source, names: source.match(quoted) ?? [] };
  if (runsStrings.test(language)) return whole;
  const names: string[] = [];
  let [code, end] = ['', 0];
  for (const match of source.matchAll(language.startsWith('py') ? inPython : inJavaScript)) {
    const { string, stray, code: kept = '' } = match.groups ?? {};
    if (stray) return whole;
    code += source.slice(end, match.index) + kept;
    end = match.index + match[0].length;
    if (string === undefined) continue;
    const before = source.slice(Math.max(0, match.index - 40), match.index);
    const text = string.replace(/^['"`]{1,3}|['"`]{1,3}$/g, '');
    const hasCode = /\b(?:fr?|rf)$/i.test(before) || string.startsWith('`');
    if (hasCode && text.split('{').length !== text.split('}').length) return whole;
    const inserted = hasCode ? text.slice(text.indexOf('{') + 1, text.lastIndexOf('}') + 1) : '';
    code += `${string[0]}${takesName.test(before) ? text : inserted}${string[0]}`;
    names.push(...(inserted.match(quoted) ?? []));
    if (text.length > 1 && (!/\s/.test(text) || looksLikePath.test(text))) names.push(text);
  }
  return { code: code + source.slice(end), names };
}

/** Whether inline code is all there to be read, and says nothing that would ask in the shell. */
export function isPlainCode(source: string, { name, operands, state }: Invocation): boolean {
  if (source.length > maxCodeLength || (runsStrings.test(name) && source.includes('`')))
    return false;
  const { code, names } = partsOf(source, name);
  if (telltale.test(code) || names.some((text) => /^\S*:\/\//.test(text))) return false;
  const files = [...new Set(names)]
    .filter((text) => !route.test(text))
    .map(literal)
    .concat(operands);
  const isGuarded = (path: Shape) => isConfiguration(path) || isCredential(path);
  return (
    files.length <= maxNames &&
    state.isAtHand([literal('.'), ...files]) &&
    !files.some(({ text }) => (state.onWindows ? hasShortName : isOnDrive)(text)) &&
    !state.placesOf(files).some(isGuarded)
  );
}
