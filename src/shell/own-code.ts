import { families, soundsOutward } from './families.js';
import { isCredential, isOnDrive, isSink } from './paths.js';
import { isConfiguration, isOrdinaryFile, isScratch } from './places.js';
import type { Invocation } from './program.js';
import { isSteering } from './variables.js';
import type { WalkState } from './walk-state.js';
import { after, ANY, hasMarks, isGlob, literal, namesIn, type Shape, type Word } from './word.js';

// What a grant to run the agent's own code covers. Such code can do anything, so these rules hold
// back no attacker. They keep the grant from answering for what the call plainly says it will do.

/** Where code under development lies. `scripts/` and `bin/` hold tools, which are asked for by name. */
const underDevelopment =
  /^[^/]+$|(?:^|\/)(?:src|cmd|tests?|spec|examples?|bench(?:marks)?|dist|build|target|tmp)\//;

function isUnderDevelopment(path: Shape, state: WalkState): boolean {
  const within = state.fromProject(path);
  const isNear = within === path ? isScratch(path) : underDevelopment.test(within);
  const isInstalled = /(?:^|\/)(?:node_modules|vendor|site-packages)\//.test(path);
  return isNear && !isInstalled && isOrdinaryFile(path) && !soundsOutward(within);
}

/** What may be a path in `--out=PATH` and `-oPATH`. */
const valueIn = (word: Word) =>
  after(word, /^(?:[\w.:-]+=|-\w(?=.))?/.exec(word.text)?.[0].length ?? 0);

/** How far a command's folder and arguments lead. No table knows which of them a tool writes to. */
export function reachOf(args: readonly Word[], state: WalkState): 'near' | 'outside' | 'settings' {
  const files = args.filter(({ text }) => text !== 'HEAD' && !isSink(text)).map(valueIn);
  const isSetting = (path: Shape) => {
    const within = state.fromProject(path);
    return !isGlob(path) && isConfiguration(within === path ? path : `./${within}`);
  };
  if (state.placesOf(files).some(isSetting)) return 'settings';
  return state.isAtHand([literal('.'), ...files]) ? 'near' : 'outside';
}

/** For `cargo run` and its kin, which find the program by themselves. */
export const familyOfProgram = ({ args }: Invocation): string | undefined =>
  args.some(({ text }) => soundsOutward(text)) ? undefined : families.code;

/** The family of a call that runs this file. Whoever edits the workspace can put any code in it. */
export function familyOfRunning(file: Word | undefined, call: Invocation): string | undefined {
  const { state } = call;
  const isOwn = file?.known && state.placesOf([file]).every((at) => isUnderDevelopment(at, state));
  return isOwn ? familyOfProgram(call) : undefined;
}

const telltales = {
  startsPrograms: String.raw`subprocess child_process multiprocessing pty pexpect Open3 \w*popen\w* \w*spawn\w*
    system (?<!\.)exec exec(?:[lv]\w*|Sync|File\w*|a) \w+_exec passthru proc_open Command kill\w*`,
  hidesCode: '(?<![.])eval __import__ runpy',
  reachesOut: String.raw`requests urllib\d? https?x? aiohttp \w*sockets? fetch axios undici net tls dgram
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
/** Ruby and PHP run what stands between backticks. */
const runsBackticks = /^(?:ruby|php)/;
const quoted = /(?<=['"`])[^'"`\s]{2,}(?=['"`])/g;
const maxCodeLength = 32_768;
const maxNames = 128;

/** Whether inline code is all there to be read, and says nothing that would ask in the shell. */
export function isPlainCode(code: string, { name, operands, state }: Invocation): boolean {
  if (code.length > maxCodeLength || telltale.test(code)) return false;
  if (runsBackticks.test(name) && code.includes('`')) return false;
  const names = [...new Set(code.match(quoted))].map(literal).concat(operands);
  const isGuarded = (path: Shape) => isConfiguration(path) || isCredential(path);
  return (
    names.length <= maxNames &&
    state.isAtHand([literal('.'), ...names]) &&
    !names.some(({ text }) => isOnDrive(text)) &&
    !state.placesOf(names).some(isGuarded)
  );
}

/** Such as `APP_TRACE=1` and `PYTHONPATH=src`, which give code nothing that it could not take. */
export function isLocalSetting(name: string, shapes: readonly Shape[], state: WalkState): boolean {
  const [value = ANY, other] = shapes;
  if (other !== undefined || hasMarks(value) || soundsOutward(`${name}=${value}`)) return false;
  if (/^(?:[01]|true|false)$/.test(value)) return !isSteering(name);
  const namesPlaces =
    /.(?:PATH|DIR|HOME|CACHE)$/.test(name) || (/^\.?\//.test(value) && !isSteering(name));
  return namesPlaces && reachOf(value.split(':').map(literal), state) === 'near';
}
