import { Expander } from './expand.js';
import { invoke } from './invoke.js';
import { refuseDeepNesting } from './limits.js';
import type { Overrides } from './overrides.js';
import { isLocalSetting } from './own-code.js';
import { walkPowerShell } from './powershell/walk.js';
import type { Shell } from './program.js';
import { destructive, misread, opaque, readOnly } from './rating.js';
import { judgeRedirect } from './redirect.js';
import { forEachChild, parse, type Syntax } from './syntax.js';
import { isVariableName } from './variables.js';
import { unknownStream, type Stream, type WalkState } from './walk-state.js';
import { ANY, hasMarks, type Word } from './word.js';

const numericComparison = /^-(?:eq|ne|lt|le|gt|ge)$/;

const isPlainCd = (node: Syntax.SyntaxNode | undefined) =>
  node?.type === 'Command' && node.name?.text === 'cd' && /^[^-]/.test(node.args[0]?.text ?? '');

/** Visits every command of a script in the order in which the shell would meet them. */
export class Walk implements Shell {
  readonly state: WalkState;
  readonly overrides: Overrides;
  readonly #expander: Expander;
  #source = '';
  /** The functions being defined, each with the number of forks around its definition. */
  readonly #functions = new Map<string, number>();
  #forks = 0;

  constructor(state: WalkState, overrides: Overrides) {
    this.state = state;
    this.overrides = overrides;
    this.#expander = new Expander(state, (script, text) => {
      if (script !== undefined) {
        state.spend(text.length / 4);
        return state.nested(() => state.keepingCwd(() => this.#script(script, unknownStream)));
      }
      state.add(text, opaque('is not valid shell syntax'));
      return unknownStream;
    });
  }

  script(source: string): void {
    this.state.spend(source.length);
    refuseDeepNesting(source, this.state.limits.maxDepth);
    if (source.includes('\0') || hasMarks(source)) {
      this.state.add(source, opaque('holds characters that are not text'));
    }
    this.#script(parse(source), unknownStream, source);
  }

  powerShell(source: string): void {
    walkPowerShell(this, source);
  }

  #script(script: Syntax.ParsedScript, input: Stream, source = script.source): Stream {
    const outer = this.#source;
    this.#source = source ?? outer;
    const outputs = script.commands.map((statement) => this.#visit(statement, input));
    const [error] = script.errors ?? [];
    if (error) this.state.add(this.#textOf(script), opaque('is not valid shell syntax'));
    this.#source = outer;
    return (outputs.length === 1 ? outputs[0] : undefined) ?? unknownStream;
  }

  #textOf({ pos, end }: Syntax.SyntaxNode): string {
    return this.#source.slice(pos, end);
  }

  #visit(node: Syntax.SyntaxNode, input: Stream): Stream {
    switch (node.type) {
      case 'Statement':
        if (!node.background) return this.#visit(node.command, input);
        return this.#forked(node.command, input);
      case 'Command':
        return this.#command(node, input);
      case 'Pipeline':
        return node.commands.reduce((stream, command, i) => {
          if (node.commands.length === 1) return this.#visit(command, stream);
          // Zsh runs the last command of a pipeline in the shell itself.
          this.state.wanders ||= i === node.commands.length - 1 && isPlainCd(command);
          const output = this.#forked(command, i > 0 ? { ...stream, piped: true } : stream);
          return node.operators[i] === '|&' ? { ...output, ...unknownStream } : output;
        }, input);
      case 'AndOr':
        this.#andOr(node, input);
        break;
      case 'Redirected':
        this.#visit(node.command, this.#redirects(node.redirects, input));
        break;
      case 'Subshell':
        return this.state.keepingCwd(() => this.#compound(node, input));
      case 'BraceGroup':
      case 'If':
      case 'While':
      case 'Case':
      case 'For':
      case 'Select':
      case 'ArithmeticFor':
      case 'Function':
      case 'Coproc':
        return this.#compound(node, input);
      case 'ArithmeticCommand':
        this.#expander.arithmetic(node.expression, this.#textOf(node));
        break;
      case 'Word':
        this.#expander.word(node);
        break;
      default:
        if (!this.#evaluatingTest(node)) forEachChild(node, (child) => this.#visit(child, input));
    }
    return unknownStream;
  }

  #forked(node: Syntax.SyntaxNode, input: Stream): Stream {
    const { state } = this;
    this.#forks++;
    const output = state.variables.inBlock(() => state.keepingCwd(() => this.#visit(node, input)));
    this.#forks--;
    return output;
  }

  #andOr({ commands: [first, ...rest], operators }: Syntax.AndOr, input: Stream): void {
    if (first) this.#visit(first, input);
    // After `&&`, every earlier command has run. After `||`, any of them may have been skipped.
    if (operators.includes('||')) {
      for (const command of rest) this.state.variables.inBlock(() => this.#visit(command, input));
      return;
    }
    const assumptions: (() => void)[] = [];
    this.state.variables.inBlock(() => {
      for (const [i, command] of rest.entries()) {
        if (isPlainCd(rest[i - 1] ?? first)) assumptions.push(this.state.assumeMoved());
        this.#visit(command, input);
      }
    });
    for (const drop of assumptions) drop();
  }

  #compound(node: Syntax.CommandNode, input: Stream): Stream {
    const { state } = this;
    const text = this.#textOf(node);
    const branch = (child: Syntax.SyntaxNode) =>
      state.variables.inBlock(() => this.#visit(child, input));
    state.nested(() => {
      if (node.type === 'For' || node.type === 'Select') {
        const items = node.wordlist?.flatMap((word) => this.#expander.words(word));
        state.bind(text, node.name.value, items?.flatMap((item) => item.shapes) ?? [ANY]);
        state.looping(() => branch(node.body));
      } else if (node.type === 'ArithmeticFor') {
        this.#expander.arithmetic(node.initialize, text);
        this.#expander.arithmetic(node.test, text);
        state.looping(() => branch(node.body));
        this.#expander.arithmetic(node.update, text);
      } else if (node.type === 'While') {
        state.looping(() => {
          this.#visit(node.clause, input);
          branch(node.body);
        });
      } else if (node.type === 'Function') {
        state.add(text, opaque('defines a function, which can stand in for any program'));
        this.#functions.set(node.name.value, this.#forks);
        state.keepingCwd(() => branch(node.body));
        this.#functions.delete(node.name.value);
      } else {
        if (node.type === 'Coproc') state.add(text, opaque('starts a coprocess'));
        forEachChild(node, branch);
      }
    });
    return unknownStream;
  }

  /** Within `[[ ]]`, the operands of `-eq` are arithmetic, and so is the subscript after `-v`. */
  #evaluatingTest(node: Syntax.SyntaxNode): boolean {
    const operands =
      node.type === 'TestBinary' && numericComparison.test(node.operator)
        ? [node.left, node.right]
        : node.type === 'TestUnary' && node.operator === '-v' && !isVariableName(node.operand.text)
          ? [node.operand]
          : [];
    for (const operand of operands) this.#expander.arithmetic(operand, this.#textOf(node));
    return operands.length > 0;
  }

  #redirects(redirects: readonly Syntax.Redirection[], input: Stream): Stream {
    return redirects.reduce(
      (stream, redirect) =>
        judgeRedirect(redirect, this.#textOf(redirect), this.state, this.#expander) ?? stream,
      input,
    );
  }

  #command(node: Syntax.Command, piped: Stream): Stream {
    const { state } = this;
    const text = this.#textOf(node);
    const words = node.name ? this.#expander.words(node.name) : [];
    for (const argument of node.args) {
      if (argument.type === 'Word') words.push(...this.#expander.words(argument));
      else words.push(this.#declaration(argument));
    }
    const settings: number[] = [];
    for (const assignment of node.prefix) {
      if (assignment.type !== 'Assignment') continue;
      const { name } = assignment;
      const value = this.#assigned(assignment);
      // To PowerShell, `a=/b` is the path of a program.
      if (state.inPowerShell && /[\\/]/.test(assignment.text)) state.add(text, misread);
      if (node.name === undefined) state.bind(assignment.text, name, value.shapes);
      else if (name === 'IFS' && node.name.text === 'read') state.add(assignment.text, readOnly);
      else {
        const place = state.assign(assignment.text, name, value.shapes, true);
        if (isLocalSetting(name, value.shapes, state)) settings.push(place);
      }
    }
    const input = this.#redirects(node.redirects, piped);
    if (this.#forks > (this.#functions.get(words[0]?.text ?? '') ?? Infinity)) {
      state.add(text, destructive('is a fork bomb'));
    }
    const output = state.serving(settings, () => invoke(this, words, text, input));
    const mixesInErrors = node.redirects.some((redirect) => redirect.operator === '>&');
    return mixesInErrors ? { ...output, ...unknownStream } : output;
  }

  #assigned({ text, value, index, append }: Syntax.Assignment): Pick<Word, 'text' | 'shapes'> {
    this.#expander.arithmetic(index, text);
    if (value.type === 'ArrayValue' && value.elements.some((item) => item.text.startsWith('['))) {
      this.state.add(text, opaque('has subscripts that could hold a command'));
    }
    const words =
      value.type === 'Word'
        ? [this.#expander.word(value)]
        : value.elements.flatMap((item) => this.#expander.words(item));
    const shapes = append || index ? [ANY] : words.flatMap((word) => word.shapes);
    return { text: words.map((word) => word.text).join(' '), shapes };
  }

  /** An argument of `export` and its kin, as the word `NAME=value`. */
  #declaration(assignment: Syntax.Assignment): Word {
    const { text, shapes } = this.#assigned(assignment);
    const named = (value: string) => `${assignment.name}=${value}`;
    return { text: named(text), shapes: shapes.map(named), known: false, becomes: 'one' };
  }
}
