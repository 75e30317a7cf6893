import { runsWorkspaceCode, settingsOf } from './families.js';
import { LimitPassed, maxWords, tooDeep, weightOf, weightOfChange } from './limits.js';
import { climbsToCredentials, mayNameCredential, resolvePath, spansCredentials } from './paths.js';
import { hasShortName, isInside, isOtherShare, isScratch, withSlashes } from './places.js';
import { mutating, opaque, readOnly, readsCredentials, unproven, type Rating } from './rating.js';
import type { ClassifierOptions, ShellCommand, Start } from './types.js';
import {
  foldersAddedToPath,
  isHarmlessToSet,
  isPlainSetting,
  takesAnyValue,
  Variables,
} from './variables.js';
import { ANY, literal, withAnyDigits, type Shape, type Word } from './word.js';

/** What a command is known to print, or to be given on its standard input. */
export interface Stream {
  readonly lines: readonly Shape[];
  /** The whole of it, when the script spells it out. */
  readonly text?: string;
  /** Whether `text` is given as it stands, with nothing expanded. */
  readonly exact?: boolean;
  /** Whether it comes from the command before. */
  readonly piped?: boolean;
}

export const unknownStream: Stream = { lines: [ANY] };

type Limits = Pick<ClassifierOptions, 'maxBytes' | 'maxDepth'>;

/** Variables, braces and wrappers make a script longer than it is written; by this much at most. */
const maxGrowth = 8;
const maxCwdLength = 1024;
const maxFolders = 16;

type Facts = Partial<Pick<ShellCommand, 'argv' | 'paths' | 'prefix' | 'writes' | 'hosts'>>;

/** The state of one walk through a script, and what it has found. */
export class WalkState {
  readonly variables: Variables;
  readonly limits: Limits;
  readonly onWindows: boolean;
  /** Whether PowerShell may be the one to run the script. */
  inPowerShell = false;
  /** Those that PowerShell's reading of the script has judged. Bash finds no such programs. */
  cmdlets: ReadonlySet<string> | undefined;
  cwd: Shape;
  /** Where it may be, `cwd` included: a `cd` can fail, or be skipped. */
  #folders: readonly Shape[];
  /** The same, if the last `cd` has worked. */
  #movedTo: readonly Shape[] = [ANY];
  readonly #project: string | undefined;
  /** Commands run in places that one pass does not show, as when a loop changes folder. */
  wanders = false;
  readonly #commands: ShellCommand[] = [];
  readonly #indirectReaders: string[] = [];
  /** What stands before each place: nothing, unless it is in a container. */
  #root = '';
  #depth = 0;
  #budget: number;
  #words = 0;

  constructor(limits: Limits, tracksVariables: boolean, start?: Start) {
    const [first = '.', ...others] = start?.folders ?? [];
    this.cwd = first;
    this.#folders = [first];
    this.#project = start?.project;
    this.onWindows = start?.onWindows ?? false;
    for (const folder of others) this.moveTo(literal(folder));
    this.limits = limits;
    this.variables = new Variables(tracksVariables);
    this.#budget = maxGrowth * Math.max(limits.maxBytes, 16_384);
  }

  /** Gives its place among the commands found. */
  add(
    text: string,
    { grantable, purposes, reason, only, class: shellClass }: Rating,
    { argv = [], paths = [], writes = [], hosts = [], prefix }: Facts = {},
  ): number {
    this.count(writes.reduce((sum, path) => sum + weightOfChange(path), 1));
    const offered = grantable && shellClass !== 'read-only' ? prefix : undefined;
    this.#commands.push({
      class: shellClass,
      purposes,
      text,
      argv,
      paths,
      reason,
      prefix: offered,
      only,
      writes,
      hosts,
    });
    return this.#commands.length - 1;
  }

  /**
   * The commands at these places, launchers or settings, only serve what `walk` finds. If that is
   * the workspace's code, they share its grant.
   */
  serving<T>(places: readonly number[], walk: () => T): T {
    const start = this.#commands.length;
    const result = walk();
    if (places.length === 0) return result;
    const served = this.#commands.slice(start).filter((one) => one.class !== 'read-only');
    const prefix = served[0]?.prefix;
    if (!served.every((one) => runsWorkspaceCode(one.prefix))) return result;
    for (const place of places) {
      const servant = this.#commands[place];
      if (prefix && servant?.class === 'mutating') this.#commands[place] = { ...servant, prefix };
    }
    return result;
  }

  /** Notes a command that shows the contents of files which the script does not name to it. */
  addIndirectReader(text: string): void {
    this.#indirectReaders.push(text);
  }

  /** `find . -name .env` and `xargs cat` are each harmless, but not in one script. */
  finish(): readonly ShellCommand[] {
    const [reader] = this.#indirectReaders;
    const leadsToCredentials = (path: Shape) =>
      spansCredentials(path) || climbsToCredentials(path) || mayNameCredential(path);
    if (
      reader !== undefined &&
      this.#commands.some(({ paths }) => paths.some(leadsToCredentials))
    ) {
      this.add(reader, readsCredentials);
    }
    if (!this.wanders) return this.#commands;
    return this.#commands.map((one) => (one.writes.length > 0 ? { ...one, writes: [ANY] } : one));
  }

  assign(text: string, name: string, value: readonly Shape[], exported = false): number {
    // From a folder that the agent can edit, `ls` could be any code.
    const added = foldersAddedToPath(text, value);
    const isPlain =
      added?.every((one) => !this.isAtHand([literal(one)])) ?? isPlainSetting(name, text);
    const rate = this.hasProject && isPlain ? mutating : unproven;
    const rating = isHarmlessToSet(name, value, exported)
      ? readOnly
      : rate('sets a variable that can change what runs');
    const paths = value.map((shape) => resolvePath(this.cwd, withAnyDigits(shape)));
    const prefix = takesAnyValue(text) ? settingsOf(name) : text;
    return this.add(text, rating, { argv: ['=', name], paths, prefix });
  }

  bind(text: string, name: string, value: readonly Shape[], exported = false): void {
    this.assign(text, name, value, exported);
    this.variables.set(name, value);
  }

  /** On Windows, `C:\a`, `C:/a` and `/c/a` are one place. */
  #resolve(folder: Shape, shape: Shape): Shape {
    const hasDrive = this.onWindows && /^[a-z]:[\\/]/i.test(shape);
    return resolvePath(folder, withAnyDigits(hasDrive ? withSlashes(shape) : shape));
  }

  pathsOf(words: readonly Word[]): Shape[] {
    const paths = [];
    for (const { shapes } of words) {
      for (const shape of shapes) paths.push(shape && this.#resolve(this.cwd, shape));
    }
    return paths;
  }

  /** As `pathsOf`, from each folder that the script may be in. */
  placesOf(words: readonly Word[]): Shape[] {
    for (const { shapes } of words) this.count(shapes.length * (this.#folders.length - 1));
    const from = (shape: Shape) =>
      this.#folders.map((folder) => this.#root + this.#resolve(folder, shape || '.'));
    return [...new Set(words.flatMap(({ shapes }) => shapes.flatMap(from)))];
  }

  /** What `pwd` may print. It stays true after a `cd`, unless the starting folder is unknown. */
  get here(): readonly Shape[] {
    if (this.#folders.some((folder) => !/^[/~\uFDD0]/.test(folder))) return ['.'];
    return this.#folders.map((folder) => (folder.startsWith(ANY) ? `/${folder}` : folder));
  }

  get hasProject(): boolean {
    return this.#project !== undefined;
  }

  /** Relative to the workspace, if it is surely one file in there. */
  fileInProject(file: Word): string | undefined {
    const [path = '', another] = this.placesOf([{ ...file, shapes: file.shapes.slice(-1) }]);
    const within = this.fromProject(path);
    return another === undefined && within !== path ? within : undefined;
  }

  /** Whether each is in the workspace or the temporary folder. */
  isAtHand(files: readonly Word[]): boolean {
    const isNear = (path: Shape) =>
      path === this.#project || this.fromProject(path) !== path || isScratch(path);
    return this.hasProject && this.placesOf(files).every(isNear);
  }

  /** Relative to the workspace, if it is inside. */
  fromProject(path: Shape): Shape {
    const project = this.#project;
    return project && isInside(project, path) ? path.slice(project.length + 1) : path;
  }

  moveTo(folder: Word): void {
    const [path = ANY, ...others] = this.pathsOf([folder]);
    this.cwd = others.length > 0 || path.length > maxCwdLength ? ANY : path || this.cwd;
    this.#movedTo = this.cwd === ANY ? [ANY] : this.placesOf([folder]);
    this.#mayAlsoBeIn(this.#movedTo);
  }

  /** For what runs only if the `cd` before it has worked. Gives the way to stop assuming so. */
  assumeMoved(): () => void {
    const otherwise = this.#folders;
    this.#folders = this.#movedTo;
    return () => this.#mayAlsoBeIn(otherwise);
  }

  #mayAlsoBeIn(others: readonly Shape[]): void {
    const folders = [...new Set([...this.#folders, ...others])];
    this.#folders = folders.length > maxFolders ? [ANY] : folders;
  }

  looping(walk: () => void): void {
    const folders = this.#folders;
    walk();
    this.wanders ||= this.#folders !== folders;
  }

  nested<T>(walk: () => T): T {
    if (++this.#depth > this.limits.maxDepth) throw tooDeep(this.limits.maxDepth);
    const result = this.variables.inBlock(walk);
    this.#depth--;
    return result;
  }

  keepingCwd<T>(walk: () => T): T {
    const before = [this.cwd, this.#folders] as const;
    const result = walk();
    [this.cwd, this.#folders] = before;
    return result;
  }

  /** There, no path leads to a place that a grant names, and the folder is not known. */
  inContainer(walk: () => void): void {
    const root = this.#root;
    this.#root = ANY;
    this.keepingCwd(() => {
      this.moveTo(literal(ANY));
      walk();
    });
    this.#root = root;
  }

  /** As `pathsOf`, for a word that is counted towards the limit. */
  weigh(word: Word): Shape[] {
    const paths = this.pathsOf([word]);
    for (const path of paths) this.count(weightOf(path));
    const misleads = (shape: Shape) => isOtherShare(shape, this.#project) || hasShortName(shape);
    if ((this.onWindows || this.inPowerShell) && word.shapes.some(misleads)) {
      this.add(word.text, opaque('may name a share on another machine, or a file by a short name'));
    }
    return paths;
  }

  count(words: number): void {
    this.#words += words;
    if (this.#words > maxWords) {
      throw new LimitPassed(`The command has more than ${maxWords} words and files. Split it up.`);
    }
  }

  spend(characters: number): void {
    this.#budget -= characters;
    if (this.#budget < 0) {
      throw new LimitPassed(
        `The command expands to more than ${maxGrowth} times the limit of ${this.limits.maxBytes} bytes.`,
      );
    }
  }
}
