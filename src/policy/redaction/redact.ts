import { beforeUnescaping, keepingEscapesWhole, linesWithEscapes, unescaped } from './escapes.js';
import { editsInJson, isJsonTokens } from './json.js';
import { applyEdits, merged, spansOf } from './spans.js';
import type { Detector, Edit, Span } from './types.js';

/** Each layer of escapes is one more pass over the text, so this bound keeps the time linear. */
const MAX_LAYERS = 8;

/** Replaces what `detector` finds, in the text as written and under each layer of JSON's escapes. */
export function redact(text: string, detector: Detector): string {
  return applyEdits(text, editsIn(text, detector, MAX_LAYERS));
}

function editsIn(text: string, detector: Detector, layersLeft: number): Edit[] {
  const oneLayerDown = (inner: string) => editsIn(inner, detector, layersLeft - 1);
  const marked = (spans: Span[]) =>
    merged(spans.map(({ start, end }) => ({ start, end, text: detector.marker })));

  // What cannot be read is hidden.
  if (layersLeft === 0) return marked(detector.find(text).concat(spansOf(linesWithEscapes, text)));
  if (isJsonTokens(text)) return editsInJson(text, detector, oneLayerDown);

  const asWritten = marked(detector.find(text));
  const inner = unescaped(text);
  if (inner.length === text.length) return asWritten;
  return merged(
    keepingEscapesWhole(text, asWritten).concat(beforeUnescaping(text, oneLayerDown(inner))),
  );
}
