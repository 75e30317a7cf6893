import { type Finding, runsCode, unproven } from '../finding.js';

const address = /\d+(?:~\d+)?|[+~]\d+|\$/y;
const bracket = /\[\^?\]?(?:\[:\w+:\]|\\[^\]/]|[^\]\\\n])*\]/y;
const harmless = /[{}=dDgGhHnNpPxzF]|[lqQ] *\d*|[:btT] *[\w.-]*|#.*|[aic](?:\\[^]|[^\\\n])*\\?/y;

/** Reads a sed script, and finds nothing if all that it does is print. */
export function judgeSedScript(script: string): Finding | undefined {
  let position = 0;
  const take = (pattern: RegExp) => {
    pattern.lastIndex = position;
    const taken = pattern.exec(script)?.[0];
    position += taken?.length ?? 0;
    return taken;
  };
  const skipTo = (delimiter: string, isRegex: boolean) => {
    while (position < script.length) {
      const character = script[position];
      if (isRegex && character === '[') {
        if (take(bracket) === undefined) return false;
      } else {
        position += character === '\\' ? 2 : 1;
        if (character === delimiter) return true;
      }
    }
    return false;
  };
  const takeDelimiter = () => take(/[^\w\s\\[\]]|_/y) ?? '';
  const skipAddress = () => {
    if (take(address) !== undefined) return true;
    const delimiter = take(/\//y) ?? (take(/\\/y) && takeDelimiter());
    return delimiter === undefined || (skipTo(delimiter, true) && take(/[IM]*/y) !== undefined);
  };

  while (take(/[\s;]*/y) !== undefined && position < script.length) {
    if (!skipAddress() || (take(/ *, */y) && !skipAddress())) return runsCode;
    take(/[\s!]*/y);
    if (take(harmless) !== undefined) continue;
    const command = take(/[sy]/y);
    if (command !== undefined) {
      const delimiter = takeDelimiter();
      if (!skipTo(delimiter, command === 's') || !skipTo(delimiter, false)) return runsCode;
      take(/[gpiImM\d ]*/y);
      if (take(/(?=[;}\n#]|$)/y) !== undefined) continue;
    }
    return take(/[rRwW]/y) ? unproven('opens a file that its script names') : runsCode;
  }
  return undefined;
}
