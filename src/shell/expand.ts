import { opaque, unproven } from './rating.js';
import { forEachChild, type Syntax } from './syntax.js';
import { holdsSecret, isVariableName } from './variables.js';
import type { Stream, WalkState } from './walk-state.js';
import { pathForPowerShell } from './powershell/differences.js';
import { ANY, isGlob, literal, NUMBER, ONE, STAR, type Shape, type Word } from './word.js';

type Expandable = Pick<Syntax.Word, 'value' | 'parts'>;
type Substitute = (script: Syntax.ParsedScript | undefined, text: string) => Stream;

const maxAlternatives = 64;
const plainList = /^\{[^{}\\'"$`*?[]*\}$/;
const spread = ['one', 'several', 'any'] as const;
const evaluates = opaque('evaluates text that could hold a command');

const unknown = (text: string, shapes: readonly Shape[], becomes: Word['becomes'] = 'one') => ({
  text,
  shapes,
  known: false,
  becomes,
});

function concatenate(a: Word, b: Word): Word {
  const text = a.text + b.text;
  if (a.known && b.known) return literal(text);
  const becomes = spread.indexOf(a.becomes) > spread.indexOf(b.becomes) ? a.becomes : b.becomes;
  if (a.shapes.length * b.shapes.length > maxAlternatives) return unknown(text, [ANY], becomes);
  const shapes = [];
  for (const start of a.shapes) for (const end of b.shapes) shapes.push(start + end);
  return unknown(text, shapes, becomes);
}

/** Outside quotes, the shell splits a value at blanks and expands the globs in it. */
function unquoted(word: Word): Word {
  if (word.shapes.some((shape) => /^$|[\s*?[\uFDD0]/.test(shape))) {
    return unknown(word.text, [...word.shapes, ` ${ANY} `], 'any');
  }
  return unknown(word.text, word.shapes, word.shapes.some(isGlob) ? 'any' : 'several');
}

/** Within a quoted `${a:-…}` or a here-document, single quotes do not stop an expansion. */
const isQuotedExpansion = (part: Syntax.WordPart) =>
  (part.type === 'SingleQuoted' || part.type === 'AnsiCQuoted') && /[$`]/.test(part.value);

/** Works out what words can become, and judges the commands and arithmetic inside them. */
export class Expander {
  readonly #state: WalkState;
  readonly #substitute: Substitute;

  constructor(state: WalkState, substitute: Substitute) {
    this.#state = state;
    this.#substitute = substitute;
  }

  /** As an argument, where braces make several words and values are split. */
  words(written: Syntax.Word): Word[] {
    const words = this.#split(written);
    const path = this.#state.onWindows ? pathForPowerShell(written.text) : undefined;
    if (path === undefined) return words;
    const hasDrive = /^[a-z]:/i.test(written.text);
    return words.map((word) => ({ ...word, shapes: hasDrive ? [path] : [...word.shapes, path] }));
  }

  #split({ parts, value }: Expandable): Word[] {
    if (parts === undefined) return [literal(value)];
    let words = [literal('')];
    for (const part of parts) {
      const isList = part.type === 'BraceExpansion' && plainList.test(part.text);
      const items = isList ? part.text.slice(1, -1).split(',') : [];
      const endings =
        items.length > 1 && items.length * words.length <= maxAlternatives
          ? items.map(literal)
          : [this.#part(part, false)];
      this.#state.spend(words.length * endings.length * 2);
      const starts = words;
      words = [];
      for (const start of starts) for (const end of endings) words.push(concatenate(start, end));
    }
    // Braces drop the empty words that they make.
    return words.length > 1 ? words.filter(({ text }) => text !== '') : words;
  }

  /** As a value or a here-document, where nothing is split. */
  word({ parts, value }: Expandable): Word {
    return parts === undefined ? literal(value) : this.#quoted(parts);
  }

  /** Bash evaluates a variable's value as arithmetic in turn, and runs `a[$(…)]` if it is there. */
  arithmetic(node: Syntax.SyntaxNode | undefined, text: string): void {
    if (node === undefined) return;
    if (node.type === 'ArithmeticBinary' && node.operator === '=' && 'value' in node.left) {
      this.arithmetic(node.right, text);
      this.#state.bind(text, node.left.value, [NUMBER]);
    } else if (!this.#isNumeric(node)) {
      this.#state.add(text, evaluates);
    }
  }

  #isNumeric(node: Syntax.SyntaxNode): boolean {
    const isNumberName = (name: string) =>
      this.#state.variables.get(name).every((shape) => shape === NUMBER);
    const isSum = (shape: Shape) =>
      /^[\w\s+\-*/%()#]*$/.test(shape) &&
      (shape.match(/(?<![\w#])[A-Za-z_]\w*/g) ?? []).every(isNumberName);
    if (node.type === 'Word' || node.type === 'ArithmeticWord') {
      return this.word(node).shapes.every(isSum);
    }
    if (node.type === 'ArithmeticCommandExpansion') {
      return this.#substitute(node.script, node.text).lines.every(isSum);
    }
    const results: boolean[] = [];
    forEachChild(node, (child) => results.push(this.#isNumeric(child)));
    return results.every(Boolean);
  }

  #quoted(parts: readonly Syntax.WordPart[]): Word {
    return parts.reduce((word, part) => concatenate(word, this.#part(part, true)), literal(''));
  }

  #part(part: Syntax.WordPart, quoted: boolean): Word {
    const { text } = part;
    const value = (word: Word) => {
      this.#state.spend(word.shapes.reduce((sum, shape) => sum + shape.length, 0));
      return quoted ? word : unquoted(word);
    };
    switch (part.type) {
      case 'Literal':
      case 'SingleQuoted':
      case 'AnsiCQuoted':
        return literal(part.value);
      case 'DoubleQuoted':
      case 'LocaleString':
        return this.#quoted(part.parts);
      case 'Glob': {
        const fixed = part.kind !== 'bracket' || this.#quoted(part.parts).known;
        if (!fixed) return unknown(text, [ANY], 'any');
        if (quoted) return literal(part.value);
        return unknown(text, [part.kind === 'star' ? STAR : ONE], 'several');
      }
      case 'ExtendedGlob':
      case 'BraceExpansion':
        this.#quoted(part.parts ?? []);
        if (/^\{\d+\.\.\d+(?:\.\.\d+)?\}$/.test(text)) return unknown(text, [NUMBER], 'several');
        // Braces are expanded first, so `{$,}{x@P}` can spell an expansion that is not written.
        if (/[$`]|^\{\D\.\./.test(text)) this.#state.add(text, evaluates);
        return unknown(text, [ANY], 'any');
      case 'SimpleExpansion':
        return value(this.#variable(text.slice(1), text));
      case 'ParameterExpansion':
        return value(this.#parameter(part));
      case 'CommandExpansion':
        return value(unknown(text, this.#substitute(part.script, text).lines));
      case 'ProcessSubstitution':
        this.#substitute(part.script, text);
        return unknown(text, ['/dev/fd/63']);
      case 'ArithmeticExpansion':
        this.arithmetic(part.expression, text);
        return unknown(text, [NUMBER]);
    }
  }

  #variable(name: string, text: string): Word {
    const { variables, here } = this.#state;
    if (name === 'PWD') return unknown(text, here);
    if (holdsSecret(name)) {
      this.#state.add(text, unproven('reads a variable that may hold a secret'));
    }
    // PowerShell does not take `name=value` for an assignment, and has variables of its own.
    const unset = this.#state.inPowerShell && name !== 'HOME' ? [ANY] : [];
    return unknown(
      text,
      [...new Set([...variables.get(name), ...unset])],
      name === '@' ? 'any' : 'one',
    );
  }

  #parameter(part: Syntax.ParameterExpansionPart): Word {
    const { text, parameter, prefix, index, operation } = part;
    const everyItem = index?.text === '@' || index?.text === '*';
    if (!everyItem) this.arithmetic(index, text);
    const wellFormed = isVariableName(parameter) || /^(?:\d+|[-@*#?$!])$/.test(parameter);
    if (prefix === '!' || !wellFormed) this.#state.add(text, evaluates);
    if (prefix === '#' && operation === undefined) return unknown(text, [NUMBER]);

    const variable = this.#variable(parameter, text);
    const word = everyItem ? unknown(text, variable.shapes, 'several') : variable;
    if (operation === undefined) return word;
    const operands: Word[] = [];
    const quotesExpansion =
      'operand' in operation && operation.operand?.parts?.some(isQuotedExpansion);
    forEachChild(operation, (child) => {
      this.#state.nested(() => {
        if (operation.type === 'Slice') this.arithmetic(child, text);
        else if (child.type === 'Word') operands.push(this.word(child));
      });
    });
    if (operation.type === 'Transform' || operation.type === 'Unknown' || quotesExpansion) {
      this.#state.add(text, evaluates);
    }
    if (operation.type !== 'Default') return { ...word, shapes: [ANY] };
    if (operation.operator.endsWith('?')) return word;
    const shapes = [...word.shapes, ...operands.flatMap((operand) => operand.shapes)];
    if (operation.operator.endsWith('=')) this.#state.bind(text, parameter, shapes);
    return { ...word, shapes, becomes: operands[0]?.becomes === 'one' ? word.becomes : 'any' };
  }
}
