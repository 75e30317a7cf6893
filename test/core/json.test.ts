import fc from 'fast-check';
import { digest, digestInSteps } from '../../src/core/digest.js';
import { outlineOf } from '../../src/core/json-outline.js';
import { readJson } from '../../src/core/json-reader.js';
import { jsonPieces } from '../../src/core/json-writer.js';
import { canonicalJson, parseJson, stringifyJson, withMembers } from '../../src/core/json.js';
import { atOnce } from '../../src/core/steps.js';
import { abridge, visible } from '../../src/core/text.js';

const subjectOf = (text) => canonicalJson(parseJson(text, 64));
const seeded = { seed: 1, numRuns: 300 };

test.each([
  [
    '{ "b": 1, "a": { "d": [2, { "z": 0, "y": 0 }], "c": null } }',
    '{"a":{"c":null,"d":[2,{"y":0,"z":0}]},"b":1}',
  ],
  ['{"n":9007199254740993,"m":[1.0,1e400,-0]}', '{"m":[1.0,1e400,-0],"n":9007199254740993}'],
  ['{"10":1,"9":2}', '{"10":1,"9":2}'],
  ['{"a":"\\u0041"}\r\n', '{"a":"A"}'],
  ['{"__proto__":{"path":"/etc"}}', '{"__proto__":{"path":"/etc"}}'],
])('the subject of %s is %s', (text, subject) => {
  expect(subjectOf(text)).toBe(subject);
});

test.each([
  ['{"a":1,"\\u0061":2}', /key "a" twice/],
  ['{"a":{"__proto__":1,"__proto__":2}}', /twice/],
  ['{"a":1,}', /line 1, column 8/],
  ['{\n "a": NaN}', /line 2, column 7/],
  ['{"a" : 1, "b": {}, "a"\n: 2}', /twice/],
  ['{"a":1} // note', /Not JSON/],
  ['{"a":1}{}', /Not JSON/],
  ['{"a":01}', /Not JSON/],
  ['{"a":"\t"}', /Not JSON/],
  ['', /Not JSON/],
  ['['.repeat(65), /64 levels/],
])('%j is refused', (text, message) => {
  expect(() => parseJson(text, 64)).toThrow(message);
});

test('nesting up to the limit is read', () => {
  const nested = '['.repeat(64) + ']'.repeat(64);
  expect(subjectOf(nested)).toBe(nested);
});

test('merged objects keep the digits of both, and a replaced number loses its own', () => {
  const merged = withMembers(parseJson('{"a":1.0,"b":2.0}', 4), parseJson('{"b":3,"c":4.0}', 4));
  expect(stringifyJson(merged)).toBe('{"a":1.0,"b":3,"c":4.0}');
});

test('any JSON reads as JSON.parse reads it, and its subject is stable', () => {
  fc.assert(
    fc.property(fc.json({ stringUnit: 'binary' }), (text) => {
      expect(JSON.stringify(parseJson(text, 999))).toBe(JSON.stringify(JSON.parse(text)));
      const subject = canonicalJson(parseJson(text, 999));
      expect(canonicalJson(parseJson(subject, 999))).toBe(subject);
    }),
    seeded,
  );
});

test('every number is written back as it came, wherever it stands', () => {
  const number = fc.stringMatching(/^-?(0|[1-9]\d{0,19})(\.0{0,8}\d{1,12})?([eE][+-]?\d{1,3})?$/);
  fc.assert(
    fc.property(number, fc.string(), (n, key) => {
      const [k, other] = [JSON.stringify(`k${key}`), JSON.stringify(`${key}\\`)];
      const text = `[${other},${n},{${k}:${n},"z":[[],${n}]},${n}]`;
      expect(stringifyJson(parseJson(text, 64))).toBe(text);
    }),
    { ...seeded, numRuns: 3000 },
  );
});

test('text that JSON.parse refuses is refused', () => {
  const pieces = fc.constantFrom(...'{}[],:"\\ \n\f\v\u00a0\ufeff\u2028 01-+.eEa/*', 'null', '"k"');
  const reads = (parse, text) => {
    try {
      return parse(text) !== undefined;
    } catch {
      return false;
    }
  };
  fc.assert(
    fc.property(fc.array(pieces, { maxLength: 6 }), (parts) => {
      const text = parts.join('');
      expect([text, reads((t) => parseJson(t, 64), text)]).toEqual([text, reads(JSON.parse, text)]);
    }),
    { ...seeded, numRuns: 5000 },
  );
});

describe('a text that takes many steps', () => {
  const long = { ...seeded, numRuns: 12 };
  const read = (text, leniency) => atOnce(readJson(text, atOnce(outlineOf(text, 99)), leniency));
  const filler = fc.constantFrom('a', '\\n', '\\\\', '\\"', '\\u00e9', '😀', '\\ud83d\\ude00');
  const string = fc
    .tuple(fc.nat(7), filler, fc.constantFrom(1, 9000, 17_000))
    .map(([shift, piece, count]) => `"${'a'.repeat(shift)}${piece.repeat(count)}"`);
  const row = fc.constantFrom('1.0', '7', 'null', '[]', '{"a":-0,"__proto__":[1e2]}', '"x"');
  const { text } = fc.letrec((tie) => ({
    text: fc.oneof({ maxDepth: 3 }, string, row, tie('list'), tie('object')),
    members: fc
      .tuple(fc.array(tie('text'), { maxLength: 3 }), row, fc.constantFrom(0, 5000))
      .map(([some, each, count]) => [...some.slice(1), ...Array(count).fill(each), ...some]),
    list: tie('members').map((members) => `[${members}]`),
    object: tie('members').map((members) => `{${members.map((each, n) => `"k${n}":${each}`)}}`),
  }));
  const outcomeOf = (parse) => {
    try {
      return JSON.stringify(parse());
    } catch {
      return 'refused';
    }
  };

  test('is read as JSON.parse reads it, and written back', () => {
    fc.assert(
      fc.property(text, (inner) => {
        const sent = `[${inner}]`;
        const written = sent.replaceAll('\\u00e9', 'é').replaceAll('\\ud83d\\ude00', '😀');
        const relayed = [...jsonPieces(read(sent, { isLazy: true }))].join('');
        // A failed `toBe` would print both.
        expect(stringifyJson(read(sent)) === written).toBe(true);
        expect(stringifyJson(read(relayed, { isLazy: true })) === written).toBe(true);
        expect(outcomeOf(() => read(sent)) === outcomeOf(() => JSON.parse(sent))).toBe(true);
      }),
      long,
    );
  });

  const [s, l] = [`"${'a'.repeat(20_000)}"`, `[${Array(9000).fill(1)}]`];
  const blanks = ' '.repeat(20_000);
  test.each([
    ...['[S,]', '[,S]', '[S,,S]', '[S S]', '[L 1]', '[1 L]', '[L}', '{L:1}', '{S}', '{"a":L,}'],
    ...['S,', 'L L', 'L]', '[L', '[1,_]', '[_,1]', '{"a"L}', '[-L]', '[S:1]', '{S:S:S}', '[L:1]'],
    ...['[_]', '{_}', '_L_', '{S:L}', '{S:1,"b":S}', '[_L_,_S_]', '{"a":S,"a":1}', '{"a":1,"a":S}'],
  ])('%s, with long strings, lists and blanks, fares as in JSON.parse', (form) => {
    const sent = form.replace(/[SL_]/g, (mark) => ({ S: s, L: l, _: blanks })[mark]);
    const relayed = () => [...jsonPieces(read(sent, { lastKeyWins: true, isLazy: true }))].join('');
    const expected = outcomeOf(() => JSON.parse(sent));
    expect(outcomeOf(() => JSON.parse(relayed())) === expected).toBe(true);
    expect(outcomeOf(() => read(sent, { lastKeyWins: true })) === expected).toBe(true);
  });

  test.each([
    ['a key in two parts', `{"a":1,"b":${l},"a":2}`, /key "a" twice/],
    ['a fault in a later part', `[${l},\n1 2]`, /line 2, column 3/],
    ['a bad escape in a long string', `{"a":${s.slice(0, -1)}\\x"}`, /Not JSON/],
  ])('%s is refused', (_fault, sent, message) => {
    expect(() => read(sent, { isLazy: true })).toThrow(message);
  });

  test('has one subject, however often it is asked for', () => {
    const args = parseJson(`{"z":${l},"a":{"y":1.0,"x":${s}}}`, 9);
    const subject = `{"a":{"x":${s},"y":1.0},"z":${l}}`;
    const again = [args, args, withMembers(args, {})].map((each) => canonicalJson(each));
    expect(again.map((each) => each === subject)).toEqual([true, true, true]);
    expect(atOnce(digestInSteps('a', subject.repeat(20)))).toBe(digest(`a${subject.repeat(20)}`));
  });
});

test('hidden characters are shown, and others are left alone', () => {
  expect(visible('é 日本\n\u001b[2J\u202e\u200b\u00a0\u3164\u{e0041}')).toBe(
    'é 日本\\n\\u{1b}[2J\\u{202e}\\u{200b}\\u{a0}\\u{3164}\\u{e0041}',
  );
});

test('a cut says how much is missing', () => {
  expect([abridge('abcdef', 6), abridge('abcdef', 2)]).toEqual([
    'abcdef',
    'ab… (4 more characters)',
  ]);
});
