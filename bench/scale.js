// What each feature costs through each interface, small against large. See docs/performance.md.
//   npm run build && node bench/scale.js [CASE…]
// With POSTERN_TEST_POSTGRES, as under .ci/postgres, the cases on a store also run on PostgreSQL.
import { printTable } from './harness/report.js';
import { lasting, pins, rest, sources, stdio } from './scale/calls.js';
import { keys, routes, tools } from './scale/configs.js';
import { objects, text, transfer } from './scale/payloads.js';
import { conversations, people } from './scale/people.js';
import { cards, grants, messages, records } from './scale/sessions.js';
import { sqlite, stores } from './scale/stores.js';

/**
 * A case has two sizes, and gives its figures at one size by name. A figure is a number, or a `value`
 * in CPU time with the time by the `clock`, which alone shows the work of a disk or a database server.
 */
const cases = {
  ...{ routes, keys, tools, text, objects, transfer, people, conversations },
  ...{ records, cards, grants, messages, lasting, sources, pins, stdio, rest },
};

const chosen = process.argv.slice(2);
const unknown = chosen.find((name) => !Object.hasOwn(cases, name));
if (unknown !== undefined) {
  console.error(`There is no case "${unknown}". Choose from: ${Object.keys(cases).join(', ')}.`);
  process.exit(2);
}

const shown = (figure) => figure.toLocaleString('en', { maximumSignificantDigits: 3 });
const ratio = (from, to) => `${(to / from).toFixed(1)}×`;

function row(figure, small, large) {
  const [from, to] = [small.value ?? small, large.value ?? large];
  return {
    figure,
    small: shown(from),
    large: shown(to),
    growth: ratio(from, to),
    'growth by the clock': small.clock ? ratio(small.clock, large.clock) : '',
  };
}

for (const name of chosen.length > 0 ? chosen : Object.keys(cases)) {
  const { about, sizes, onEachStore, measure } = cases[name];
  for (const store of onEachStore ? stores : [sqlite]) {
    const small = await store.use((location) => measure(sizes[0], location));
    const large = await store.use((location) => measure(sizes[1], location));
    printTable(
      `${name}${onEachStore ? ` on ${store.name}` : ''}: ${about}`,
      Object.keys(small).map((figure) => row(figure, small[figure], large[figure])),
    );
  }
}
