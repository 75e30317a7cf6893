import { AggregatorRegistry, Gauge, Registry, type Metric } from 'prom-client';
import type { Layer } from '../policy/types.js';
import { Tally } from './tally.js';

type Reading = () => number | Promise<number>;
type GaugeName = 'open_cards' | 'open_streams';

/** One process's figures at one moment. */
export type Sample = Awaited<ReturnType<Registry['getMetricsAsJSON']>>;

/** Every label's values come from the config or from a fixed list, never from a caller. */
export interface Metrics {
  readonly contentType: string;
  /** `route` is a route's pattern. */
  request(route: string, method: string, status: number, seconds: number): void;
  /** `admitted`, `public`, or the code of the fence's refusal. */
  fence(outcome: string): void;
  validateCall(outcome: 'admitted' | 'rejected' | 'unavailable', seconds: number): void;
  decision(outcome: string, layer?: Layer): void;
  reload(outcome: 'applied' | 'refused'): void;
  /** `read` is called at each scrape. */
  observe(gauge: GaugeName, read: Reading): void;
  render(): Promise<string>;
  sample(): Promise<Sample>;
}

const buckets = [0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60, 600];
const commonMethods = new Set(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS']);

export function createMetrics(): Metrics {
  const registry = new Registry();
  const describe = (name: string, help: string) => ({
    name: `postern_${name}`,
    help,
    registers: [registry],
  });
  function tally(name: string, help: string, labels: string[], bounds?: number[]): Tally {
    const metric = new Tally(`postern_${name}`, help, labels, bounds);
    // The registry needs only a name and `get`.
    registry.registerMetric(metric as unknown as Metric);
    return metric;
  }

  const readings = new Map<GaugeName, Reading>();
  const gauge = (name: GaugeName, help: string) =>
    new Gauge({
      ...describe(name, help),
      // Every worker reads the same cards from the store.
      aggregator: name === 'open_cards' ? 'max' : 'sum',
      async collect() {
        // The scrape matters most when the store is down, so one failed reading must not fail it.
        try {
          this.set((await readings.get(name)?.()) ?? 0);
        } catch {
          this.set(NaN);
        }
      },
    });

  const requests = tally('requests_total', 'Requests that have ended.', [
    'route',
    'method',
    'status',
  ]);
  const durations = tally(
    'request_duration_seconds',
    'From the request to the end of its answer.',
    ['route'],
    buckets,
  );
  const fence = tally('fence_total', 'What the fence answered.', ['outcome']);
  const validateCalls = tally(
    'validate_duration_seconds',
    'Calls to the validate service.',
    ['outcome'],
    buckets,
  );
  const decisions = tally('decisions_total', 'What the guard decided.', ['outcome', 'layer']);
  const reloads = tally('reloads_total', 'Reloads of the settings.', ['outcome']);
  gauge('open_cards', 'Cards that wait for a person.');
  gauge('open_streams', 'Streams and WebSockets that are open.');
  new Gauge({
    ...describe('resident_memory_bytes', 'Memory that the process holds.'),
    collect() {
      this.set(process.memoryUsage.rss());
    },
  });

  return {
    contentType: registry.contentType,
    request(route, method, status, seconds) {
      requests.add([route, commonMethods.has(method) ? method : 'other', status]);
      durations.add([route], seconds);
    },
    fence: (outcome) => fence.add([outcome]),
    validateCall: (outcome, seconds) => validateCalls.add([outcome], seconds),
    decision: (outcome, layer) => decisions.add([outcome, layer ?? 'none']),
    reload: (outcome) => reloads.add([outcome]),
    observe: (name, read) => void readings.set(name, read),
    render: () => registry.metrics(),
    sample: () => registry.getMetricsAsJSON(),
  };
}

export function renderSum(samples: Sample[]): Promise<string> {
  return AggregatorRegistry.aggregate(samples).metrics();
}

/** Leaves out the gauges, which end with their process. */
export function withoutGauges(sample: Sample): Sample {
  return sample.filter(({ type }) => String(type) !== 'gauge');
}
