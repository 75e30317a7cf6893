import { ANY, isNumber, namesIn, NUMBER, PLAIN, type Shape } from './word.js';

const anyOf = (names: string, flags?: string) =>
  new RegExp(`^(?:${namesIn(names).join('|').replaceAll('*', '\\w*')})$`, flags);

/** Whatever their value, these do not change which code a program runs. */
const harmless = anyOf(`
  LANG LANGUAGE LC_* TZ TERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR* CI DEBUG VERBOSE LOG_LEVEL
  PORT NODE_ENV NODE_NO_WARNINGS RUST_LOG RUST_BACKTRACE CARGO_TERM_COLOR
  PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED CGO_ENABLED GOOS GOARCH GOMAXPROCS
  GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS GIT_AUTHOR_* GIT_COMMITTER_* TIME_STYLE DEBIAN_FRONTEND
  PYTHONUTF8 DO_NOT_TRACK *_TELEMETRY_DISABLED MSYS_NO_PATHCONV
`);

/** The shell heeds these, or they are exported already, so that merely setting one has effect. */
const steering = anyOf(`
  [A-Z]{0,20}PATH (?:NODE|GEM|LIBRARY)_PATH path cdpath fpath HOME *_HOME PWD OLDPWD TMPDIR USER LOGNAME
  HOSTNAME SHELL IFS ENV BASH* ZDOTDIR PS[0-4] PROMPT* *IGNORE HIST* POSIXLY_CORRECT TEXTDOMAIN*
  S?RANDOM OPTIND SECONDS LINENO PPID E?UID LD_* DYLD_* GIT_* SSH_* XDG_* *PAGER EDITOR VISUAL
  BROWSER LESS* *OPTS *OPTIONS *OPT *FLAGS *_CONFIG* KUBECONFIG npm_config_* *_PROXY *_proxy PYTHON*
  PERL* NODE_* CARGO_* RUST* GOROOT GOPROXY VIRTUAL_ENV CONDA_* AWS_* DOCKER_* GH_* GITLAB_* CC CXX
  (?:READ)?NULLCMD MAIL(?:CHECK)? TMOUT TMPPREFIX
`);

const setByShell = anyOf('_ REPLY DIRSTACK PIPESTATUS FUNCNAME GROUPS');

const secret = anyOf(
  '*TOKEN* *SECRET* *PASSW* *_PASS *_PWD *_PAT *_KEY *_KEY_* *APIKEY *CREDENTIAL* *_AUTH *_DSN ' +
    '(?:DATABASE|DB|REDIS|MONGO*|POSTGRES*)_UR[IL] POSTERN_*',
  'i',
);

/** No read-only command can set these, so they hold what they always do. */
const inherited = new Map<string, readonly Shape[]>([
  ['HOME', ['~']],
  ...namesIn('? $ ! # RANDOM SECONDS LINENO PPID UID EUID').map((name): [string, Shape[]] => [
    name,
    [NUMBER],
  ]),
  ...namesIn('TMPDIR USER LOGNAME HOSTNAME SHELL GOPATH GOROOT JAVA_HOME VIRTUAL_ENV').map(
    (name): [string, Shape[]] => [name, [PLAIN]],
  ),
]);

export const isVariableName = (text: string): boolean => /^[A-Za-z_]\w*$/.test(text);
export const isSteering = (name: string): boolean => steering.test(name);
export const holdsSecret = (name: string): boolean => secret.test(name);

/** These can name a program or a database, though not with such a value. */
const harmlessValues: readonly (readonly [RegExp, RegExp])[] = [
  [/^(?:GIT_)?PAGER$/, /^(?:cat)?$/],
  [/^(?:RAILS|APP)_ENV$/, /^(?:test\w*|dev\w*|local)$/],
  [/^GIT_EDITOR$/, /^(?:true|:)$/],
  [/^NODE_OPTIONS$/, /^--max[-_]old[-_]space[-_]size=\d+$/],
  [/^(?:PGPASSWORD|MYSQL_PWD)$/, /^[!-~]*$/],
  [/^PYTHONIOENCODING$/, /^utf-?8$/i],
];

export function isHarmlessToSet(name: string, value: readonly Shape[], exported: boolean): boolean {
  const values = harmlessValues.find(([names]) => names.test(name))?.[1];
  if (values) return value.every((shape) => values.test(shape));
  if (harmless.test(name)) return true;
  return !exported && isVariableName(name) && !steering.test(name);
}

const extendsPath = /^PATH="?(?:(?:\$HOME|~)?\/(?:[\w@/-]|\.(?!\.))+:)+\$PATH"?$/;

/** The folders that it puts before those on `PATH`, if it does no more. */
export function foldersAddedToPath(text: string, value: readonly Shape[]): Shape[] | undefined {
  const folders = value.at(-1)?.split(':');
  return extendsPath.test(text) && folders?.pop() === ANY ? folders : undefined;
}

/** Such as `APP_TRACE=1`, which a person can weigh from its text alone. */
export const isPlainSetting = (name: string, text: string): boolean =>
  text.startsWith(`${name}=`) &&
  /^\w+=(["']?)[\w./:,=@-]*\1$/.test(text) &&
  !steering.test(name) &&
  !holdsSecret(name);

/** By its name, no value picks another server, account or mode. */
export const takesAnyValue = (setting: string): boolean =>
  /^(?:\w+_)?(?:FEATURE|TITLE|LOG_?LEVEL|TIMEOUT(?:_MS)?|SEED|WORKERS|THREADS|JOBS|RETRIES)=[\w-]+$/.test(
    setting,
  );

const maxShapes = 32;
const maxShapeLength = 1024;

interface Binding {
  readonly shapes: readonly Shape[];
  readonly block: number;
}

/** What the script's own variables hold. A value is certain to the end of the block that set it. */
export class Variables {
  /** Set when a branch or loop changed a value that other commands may have relied on. */
  unstable = false;
  readonly #tracks: boolean;
  #bindings = new Map<string, Binding>();
  #blocks: string[][] = [[]];
  /** The last value that each name was given, which it may still have, or may not. */
  readonly #lastSeen = new Map<string, readonly Shape[]>();

  constructor(tracks: boolean) {
    this.#tracks = tracks;
  }

  get(name: string): readonly Shape[] {
    const certain = this.#bindings.get(name)?.shapes ?? inherited.get(name);
    return certain ?? [...(this.#lastSeen.get(name) ?? []), ANY];
  }

  set(name: string, value: readonly Shape[]): void {
    const distinct = [...new Set(value.map((shape) => (isNumber(shape) ? NUMBER : shape)))];
    const small = distinct.length <= maxShapes && distinct.every((s) => s.length <= maxShapeLength);
    const shapes = small && distinct.length > 0 ? distinct : [ANY];
    this.#lastSeen.set(name, shapes);
    if (!this.#tracks || setByShell.test(name)) return;
    const earlier = this.#bindings.get(name);
    const block = this.#blocks.length;
    if (earlier !== undefined && earlier.block < block) {
      this.unstable ||= !shapes.every((shape) => earlier.shapes.includes(shape));
      return;
    }
    this.#bindings.set(name, { shapes, block });
    this.#blocks.at(-1)?.push(name);
  }

  /** For commands that may run any number of times, or in a process of their own. */
  inBlock<T>(run: () => T): T {
    this.#blocks.push([]);
    const result = run();
    for (const name of this.#blocks.pop() ?? []) this.#bindings.delete(name);
    return result;
  }

  inNewShell(run: () => void): void {
    const outer = [this.#bindings, this.#blocks] as const;
    [this.#bindings, this.#blocks] = [new Map<string, Binding>(), [[]]];
    run();
    [this.#bindings, this.#blocks] = outer;
  }
}
