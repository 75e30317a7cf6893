import { holdsSecret } from '../variables.js';
import { unknownStream, type Stream, type WalkState } from '../walk-state.js';
import { hasMarks, namesIn } from '../word.js';

// Finds the commands of a PowerShell script. What stands between them must be unable to act:
// literals, operators, and the members listed here. Anything else makes the reading unsure.

/** Undefined where only the running script will know. */
type Value = string | undefined;

export interface Argument {
  readonly written: string;
  /** Several, if it is a list. */
  readonly values: readonly Value[];
}

/** A redirect is given as `Out-File`, and `$env:A = 1` under the name `$env:A`. */
export interface Command {
  readonly text: string;
  readonly name: string;
  readonly args: readonly Argument[];
  readonly pipedFrom?: Stream;
  /** Within brackets, where it may run any number of times. */
  readonly isNested: boolean;
}

export interface Reading {
  readonly commands: readonly Command[];
  readonly isSure: boolean;
}

const oneOf = (names: string) => `(?:${namesIn(names).join('|')})`;
const token = (...forms: string[]) => new RegExp(forms.join('|'), 'iuy');

/** Others lead on to anything, such as a process's environment. */
export const plainProperty = oneOf(`
  Name FullName BaseName Extension DirectoryName Path Source Version Filename Line LineNumber Lines
  Words Length Count Sum Id ProcessName Hash Mode LastWriteTime PSIsContainer Matches Groups Value
`);
/** Not `Replace`, which a file has too. */
const plainMethod = oneOf(`
  Trim TrimStart TrimEnd Substring Split StartsWith EndsWith Contains IndexOf PadLeft ToLower ToString
`);
/** PowerShell heeds these, or keeps a value of its own in them. */
const reservedName = oneOf(String.raw`
  _ PS\w+ \w+Preference Maximum\w+ Is(?:Windows|Linux|MacOS|CoreCLR) Log\w+Event args input this null true false
  home pwd host pid profile error ErrorView matches ofs foreach switch ShellId StackTrace LastExitCode ExecutionContext
  MyInvocation OutputEncoding ConsoleFileName NestedPromptLevel EnabledExperimentalFeatures FormatEnumerationLimit`);
const reserved = new RegExp(`^${reservedName}$`, 'i');

// PowerShell takes typographic quotes and dashes for plain ones, and has more blanks than these.
const blanks = /(?:[ \t]+(?:`\r?\n)?)*(?:(?<![^\s;])#(?!requires)[^\r\n]*)?/iy;
const bare = /(?:[^'"$`(){}<>&,;|\u2010-\u201F\p{Cc}\p{Z}])+/uy;
const singleQuoted = /'((?:[^'\u2018-\u201B]|'')*)'/y;
const hereString =
  /@' *\r?\n([^]*?)(?:(?<=[\r\n])['\u2018-\u201B]@|$)|@" *\r?\n([^]*?)(?:(?<=[\r\n])["\u201C-\u201E]@|$)/y;
const inDoubleQuotes = /[^"$`\u201C-\u201E]+|""|`[^]|\$(?=[ "|)\\/])/y;
/** Its end is found by counting brackets, whatever they stand in. */
const insertion = /\$\((?=(?:[^()'"`#\u2018-\u201E]|\([^()'"`#\u2018-\u201E]*\))*\))/y;
const variable = /\$(?:(\w+|\?)(?![\p{L}\p{N}_:?])|\{(\w+)\})/uy;
const member = token(String.raw`\.(?:${plainProperty}(?![\p{L}\p{N}_(])|${plainMethod}(\())`);
/** Not `-as`, which makes an object of any type. */
const operator = token(
  String.raw`-c?${oneOf('eq ne gt ge lt le (?:not)?(?:like|match|contains|in) replace split join and or not f')}\b`,
  String.raw`\d+(?:[km]b)?|\.\.|[-+*/%,![\]]`,
);
const startsExpression = /(?=[$'"(@]|!\s?[$(]|-not[ (]|\d+(?:\.\.[\d$(]|[ ,;)}\r\n]|$))/iy;
const elementEnd = /(?=[;|)}\r\n]|&&|$)/y;
const savesNothing = /(?<=[ \t])(?:[2-6*]>&1|[1-6*]?> *(?:\$null|\/dev\/null))(?=[ ;|)}\r\n]|$)/iy;
const opensBlock = token(
  String.raw`${oneOf('if elseif for while')} *\(|foreach *\( *\$(\w+) +in `,
  String.raw`(?:else|try|catch|finally|&)(?=\s*\{)`,
);
const inertStatement = token(
  String.raw`(?:exit(?: \d+| \$LastExitCode)?|break|continue|return)(?= *(?:[;}\r\n]|$))`,
  String.raw`\$(?:ErrorAction|Progress)Preference *= *(['"])(?:Stop|(?:Silently)?Continue)\1(?= *[;\r\n])`,
  String.raw`(?:(?:\[Console\]::|\$)OutputEncoding *= *)+\[(?:System\.)?Text\.(?:Encoding\]::UTF8|UTF8Encoding\]::new\((?:\$false)?\))(?=[;\r\n])`,
);

export function readPowerShell(source: string, state: WalkState): Reading {
  const commands: Command[] = [];
  const literals = new Map<string, Value>();
  let isSure = !hasMarks(source) && !source.includes('\0');
  let [at, depth] = [0, 0];

  function take(pattern: RegExp) {
    pattern.lastIndex = at;
    const match = pattern.exec(source);
    if (match) at = pattern.lastIndex;
    return match;
  }
  const next = (pattern: RegExp) => take(blanks) && take(pattern);

  /** Reading goes on, so that deny rules see the commands that follow. */
  function passOver(): Value {
    isSure = false;
    if (take(/\{/y)) bracketed('}');
    else take(/[\w-]+|[^]/y);
    return undefined;
  }

  function statements(closer?: string): void {
    for (;;) {
      while (next(/[;\r\n]+/y));
      const end = take(/[)}]|$/y)?.[0];
      if (end === undefined) statement();
      else if (end === (closer ?? '')) return;
      else isSure = false;
      if (end === '') return;
    }
  }

  function bracketed(closer: string): Value {
    if (++depth > state.limits.maxDepth) isSure = false;
    else statements(closer);
    depth--;
    return undefined;
  }

  function statement(): void {
    if (take(inertStatement)) return;
    const start = at;
    const [keyword, item] = take(opensBlock) ?? [];
    if (keyword) {
      if (item) assign(item, undefined);
      if (keyword.includes('(')) bracketed(')');
      if (take(/[ \r\n]*\{/y)) bracketed('}');
      // What follows could be an argument, to a block or to a command named `else`.
      if (!next(/(?=[;)}\r\n]|$|(?:else|elseif|catch|finally) ?[({])/iy)) isSure = false;
      return;
    }
    const [, env, name, adds] = take(/\$(env:)?(\w+) *([-+])?= */iy) ?? [];
    const result = pipeline();
    const value = adds ? undefined : result;
    if (name && env) add(start, `$env:${name}`, [{ written: '', values: [value] }]);
    else if (name) assign(name, value);
  }

  /** A literal is kept only where the assignment surely runs, and nothing that may not run changes it. */
  function assign(written: string, value: Value): void {
    const name = written.toLowerCase();
    if (reserved.test(name) || (depth > 0 && literals.get(name) !== undefined)) isSure = false;
    literals.set(name, depth > 0 ? undefined : value);
  }

  function add(start: number, name: string, args: Argument[], pipedFrom?: Stream) {
    const text = source.slice(start, at).trim();
    commands.push({ text, name, args, pipedFrom, isNested: depth > 0 });
  }

  function pipeline(): Value {
    let value = element();
    for (let link; (link = take(/(\|\|?|&&)[ \t\r\n]*/y)?.[1]); value = undefined) {
      const piped = { ...unknownStream, text: value, exact: value !== undefined, piped: true };
      element(link === '|' ? piped : undefined);
    }
    return value;
  }

  function element(pipedFrom?: Stream): Value {
    const start = at;
    if (take(elementEnd)) isSure = false;
    if (take(startsExpression) || take(/(?=\[)/y)) return expression();
    take(/[&.] +/y);
    const name = take(elementEnd) ? undefined : word();
    const args: Argument[] = [];
    while (!next(elementEnd)) if (!redirect()) args.push(argument());
    if (name === undefined) isSure = false;
    else add(start, name, args, pipedFrom);
    return undefined;
  }

  function redirect(): boolean {
    const start = at;
    if (take(savesNothing)) return true;
    if (!take(/(?<=[ \t])[1-6*]?>>? */y)) return false;
    add(start, 'Out-File', [argument()]);
    return true;
  }

  function expression(): Value {
    if (take(/(?=\[)/y)) isSure = false;
    const values: Value[] = [];
    while (!next(elementEnd)) {
      values.push(redirect() || take(operator) || members() ? undefined : operand());
    }
    return values.length === 1 ? values[0] : undefined;
  }

  function members(): boolean {
    const start = at;
    for (let found; (found = take(member));) if (found[1]) bracketed(')');
    return at > start;
  }

  function operand(): Value {
    const [, verbatim, expandable] = take(hereString) ?? [];
    if (/[$`]/.test(expandable ?? '')) isSure = false;
    const lines = verbatim ?? expandable;
    if (lines !== undefined) return lines.replace(/\r?\n$/, '');
    const quoted = take(singleQuoted)?.[1];
    if (quoted !== undefined) return quoted.replaceAll("''", "'");
    if (take(/"/y)) return doubleQuoted();
    return take(/[$@]?\(/y) ? bracketed(')') : variableValue();
  }

  function variableValue(): Value {
    const [, plain, name = plain] = take(variable) ?? [];
    if (name === undefined) return passOver();
    if (holdsSecret(name)) isSure = false;
    const value = literals.get(name.toLowerCase());
    state.spend(value?.length ?? 0);
    return value;
  }

  function doubleQuoted(): Value {
    const parts: Value[] = [];
    while (!take(/"(?!")|$/y)) {
      const text = take(inDoubleQuotes)?.[0];
      if (text === undefined) parts.push(take(insertion) ? bracketed(')') : variableValue());
      else if (text.startsWith('`')) parts.push(text === '`n' ? '\n' : undefined);
      else parts.push(text === '""' ? '"' : text);
    }
    return joined(parts);
  }

  /** A word that starts bare, or as `$folder\`, goes on through quotes and variables. */
  function word(): Value {
    if (take(/(?=['"(@#]|\$(?!\w+[\\/]))/y)) {
      const value = operand();
      return members() ? undefined : value;
    }
    // After these starts, a word ends by other rules.
    if (take(/[\]:]|\.(?=['"$])|(?=-)(?<=, *)/y)) isSure = false;
    const parts: Value[] = [];
    do parts.push(take(bare)?.[0] ?? operand());
    while (take(/(?=[^\s,;|&(){}<>])(?<![)}])/y));
    return joined(parts);
  }

  function argument(): Argument {
    const start = at;
    const values = [take(/\{/y) ? bracketed('}') : word()];
    while (take(/ *, */y)) values.push(word());
    if (!take(/(?=[ \t;|)}\r\n]|$)/y)) isSure = false;
    return { written: source.slice(start, at), values };
  }

  state.spend(source.length);
  statements();
  return { commands, isSure };
}

const joined = (parts: Value[]): Value => (parts.includes(undefined) ? undefined : parts.join(''));
