type Label = string | number;

/** The figures for one choice of labels, or the way to those whose labels begin alike. */
class Series {
  readonly next = new Map<Label, Series>();
  /** For each bucket, then for what is above them all. */
  readonly counts: number[] = [];
  sum = 0;
}

/**
 * A counter, or with `buckets` a histogram, for prom-client's registry. Its own check, sort and join
 * the labels at each count, which cost more than a request's line of log.
 */
export class Tally {
  readonly aggregator = 'sum';
  readonly type: 'counter' | 'histogram';
  readonly #root = new Series();

  constructor(
    readonly name: string,
    readonly help: string,
    private readonly labelNames: readonly string[],
    private readonly buckets: readonly number[] = [],
  ) {
    this.type = buckets.length > 0 ? 'histogram' : 'counter';
  }

  add(labels: readonly Label[], value = 1): void {
    let series = this.#root;
    for (const label of labels) {
      let next = series.next.get(label);
      if (!next) series.next.set(label, (next = new Series()));
      series = next;
    }
    let bucket = 0;
    while (value > (this.buckets[bucket] ?? Infinity)) bucket++;
    series.counts[bucket] = (series.counts[bucket] ?? 0) + 1;
    series.sum += value;
  }

  get() {
    const { name, help, type, aggregator } = this;
    return { name, help, type, aggregator, values: this.#samples(this.#root, {}) };
  }

  #samples({ next, counts, sum }: Series, labels: Record<string, Label>): object[] {
    const name = this.labelNames[Object.keys(labels).length];
    if (name !== undefined) {
      return [...next].flatMap(([label, each]) =>
        this.#samples(each, { ...labels, [name]: label }),
      );
    }
    if (this.type === 'counter') return [{ labels, value: sum }];

    let count = 0;
    const buckets = [...this.buckets, '+Inf'].map((le, bucket) => ({
      metricName: `${this.name}_bucket`,
      labels: { le, ...labels },
      value: (count += counts[bucket] ?? 0),
    }));
    return [
      ...buckets,
      { metricName: `${this.name}_sum`, labels, value: sum },
      { metricName: `${this.name}_count`, labels, value: count },
    ];
  }
}
