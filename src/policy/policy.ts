import type { JsonObject } from '../core/json.js';
import type { FileTest } from '../shell/places.js';
import type { Classifier, CommandMatcher, FileMatcher, Purpose } from '../shell/types.js';
import type { Directory } from './directory.js';
import type { Union } from './label.js';
import type { Selector } from './selector.js';
import type { ToolIndex } from './tool-index.js';
import type { Externals, Label } from './types.js';

export type Risk = 'safe' | 'mutating' | 'dangerous';

/** The one mark that no authority can rule on. */
export const BLOCKED = 'blocked';

export interface Declared {
  /** Such as `policy.toml:12`. */
  readonly origin: string;
}

export interface Delta {
  readonly trust?: string | undefined;
  readonly audience?: Union | undefined;
}

export interface Requires {
  readonly trust?: string | undefined;
  readonly audience?:
    { readonly contains?: Union | undefined; readonly within?: Union | undefined } | undefined;
  readonly effects: { readonly contains: readonly string[]; readonly excludes: readonly string[] };
  readonly attention: readonly string[];
}

/** What a call needs, brings and does. As declared, its audiences may still hold a `$arg`. */
export interface Contract {
  readonly delta?: Delta | undefined;
  readonly requires: Requires;
  readonly effects: readonly string[];
}

export interface Surface extends Partial<Declared> {
  readonly name: string;
  readonly denies: readonly Purpose[];
  readonly asks: readonly Purpose[];
}

export interface Entry extends Declared, Contract {
  readonly selector: Selector;
  readonly description?: string | undefined;
  /** A digest of an MCP tool's definition, as it was reviewed. */
  readonly pin?: string | undefined;
  readonly tags: readonly string[];
  readonly parameters?: Parameters | undefined;
  readonly annotator?: Annotator | undefined;
  readonly risk?: Risk | undefined;
  readonly shell?: string | undefined;
  readonly language?: 'bash' | 'powershell' | undefined;
  /** The arguments that name the files which a call changes. */
  readonly writes?: readonly string[] | undefined;
  /** The arguments that lead, each from the one before, to what a call reads or searches. */
  readonly searches?: readonly string[] | undefined;
  /** The argument that says where a call goes. */
  readonly destination?: string | undefined;
  /** What one grant covers, of the calls whose names say that they only read. */
  readonly grantReads?: 'server' | 'tool' | undefined;
  readonly surface?: Surface | undefined;
  readonly purposes: readonly Purpose[];
  readonly exemptReadOnly?: boolean | undefined;
  readonly afterTaint?: 'ask' | 'grant' | undefined;
  readonly sources?: Sources | undefined;
  /** Paths of the fields that the server makes. */
  readonly vouches: readonly string[];
}

export type Source = 'user' | 'user:number' | 'trusted' | 'vouched';

/** Where one value may come from. */
export interface Allowed {
  readonly kinds: readonly Source[];
  readonly audience: Union;
}

export interface Sources {
  /** By an argument's path, in lower case. */
  readonly named: ReadonlyMap<string, Allowed | 'any'>;
  /** For the links and amounts in every other argument. */
  readonly others: Allowed;
}

export interface Parameters {
  readonly schema: JsonObject;
  /** What is wrong with the arguments, if anything. */
  readonly fault: (args: JsonObject) => string | undefined;
}

export interface Confined extends Declared {
  readonly selector: Selector;
}

export interface DenyRule extends Declared {
  readonly selector: Selector;
  readonly command?: CommandMatcher | undefined;
  readonly files?:
    | {
        readonly patterns: readonly string[];
        readonly includes: FileTest;
        readonly namedBy?: FileMatcher | undefined;
      }
    | undefined;
  readonly reason?: string | undefined;
}

/** Something outside that the policy names. `declaration` goes with each consult of it. */
export interface Component extends Declared {
  readonly name: string;
  readonly declaration: JsonObject;
}

export interface Authority extends Component {
  readonly tags: readonly string[];
  readonly trustBelow?: string | undefined;
  readonly audienceMissing?: Union | undefined;
  readonly effectsContaining: readonly string[];
  readonly attention: readonly string[];
}

interface Transition<T> {
  readonly from: T;
  readonly to: T;
}

export interface Sanitizer extends Component {
  readonly tags: readonly string[];
  readonly on: readonly ('tool_input' | 'tool_output')[];
  readonly audience?: Transition<Union> | undefined;
  readonly trust?: Transition<string> | undefined;
}

export interface Annotator extends Component {
  /** By the name that it is sent under, what follows `$tool_call`, such as `['arguments', 'id']`. */
  readonly inputs: ReadonlyMap<string, readonly string[]>;
  readonly ranks: readonly string[];
  readonly audiences: readonly string[];
  readonly marks: readonly string[];
  readonly effects: readonly string[];
}

/** A policy file and its includes, compiled. It never changes; a reload makes another. */
export interface Policy {
  /** Equal for policies with the same rules, on any replica. */
  readonly digest: string;
  /** From low to high. */
  readonly trustChain: readonly [string, ...string[]];
  readonly startingLabel: Label;
  readonly confirmNarrowing: boolean;
  /** Without `sources` on any entry, sessions remember nothing. */
  readonly hasSources: boolean;
  readonly entries: ToolIndex<Entry>;
  readonly denyRules: ToolIndex<DenyRule>;
  readonly confined: ToolIndex<Confined>;
  readonly terminal: Surface;
  readonly classify: Classifier | undefined;
  readonly maxJsonDepth: number;
  readonly directory: Directory;
  readonly authorities: readonly Authority[];
  readonly sanitizers: readonly Sanitizer[];
  readonly annotators: readonly Annotator[];
  readonly externals: Externals;
  /** The `token_env` variables of URL bindings that the environment lacks. */
  readonly unsetTokens: readonly (Declared & { readonly variable: string })[];
}
