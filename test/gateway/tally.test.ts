import fc from 'fast-check';
import { Counter, Histogram, Registry } from 'prom-client';
import { Tally } from '../../src/telemetry/tally.js';

const buckets = [0.001, 0.25, 1];
const labelNames = ['route', 'status'];
const counts = fc.array(
  fc.record({
    route: fc.constantFrom('/a', 'GET /"b"\\', ''),
    status: fc.constantFrom(200, 404),
    seconds: fc.oneof(fc.constantFrom(0, ...buckets), fc.double({ min: 0, max: 2, noNaN: true })),
  }),
  { minLength: 1 },
);
const linesOf = async (registry) => (await registry.metrics()).split('\n').sort();

test("a scrape reads as it would from prom-client's own counter and histogram", () =>
  fc.assert(
    fc.asyncProperty(counts, async (all) => {
      const [ours, theirs] = [new Registry(), new Registry()];
      const tallies = [new Tally('n', 'N', labelNames), new Tally('t', 'T', labelNames, buckets)];
      for (const tally of tallies) ours.registerMetric(tally);
      const common = { labelNames, registers: [theirs] };
      const counter = new Counter({ name: 'n', help: 'N', ...common });
      const histogram = new Histogram({ name: 't', help: 'T', buckets, ...common });

      for (const { route, status, seconds } of all) {
        tallies[0].add([route, status]);
        tallies[1].add([route, status], seconds);
        counter.inc({ route, status });
        histogram.observe({ route, status }, seconds);
      }
      expect(await linesOf(ours)).toEqual(await linesOf(theirs));
    }),
  ));
