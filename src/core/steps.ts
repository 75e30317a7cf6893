/** Work that yields wherever it can stop. `inTurns` lets others go in between. */
export type Steps<T> = Generator<undefined, T, undefined>;

/** How much text one step takes on: under a millisecond's work, whatever it holds. */
export const STEP_LENGTH = 16 * 1024;

export function atOnce<T>(steps: Steps<T>): T {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** A text in pieces that can each be encoded alone: none ends within a surrogate pair. */
export function* piecesOf(text: string, length = STEP_LENGTH): Generator<string, void> {
  for (let start = 0, end; start < text.length; start = end) {
    end = start + length;
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end++;
    yield text.slice(start, end);
  }
}
