import assert from 'node:assert/strict';
import { times, tool, withGateway } from './rig.js';
import { countBytes, megabytes } from './upstream.js';
import { throughApp, throughEachWay } from './ways.js';

/** Leaves room in a body of 4 MiB for what each way in wraps around the arguments. */
const LARGEST = 4 * 1024 * 1024 - 1024;
const ONE_BY_ONE = { atOnce: 1, rounds: 1, warmUp: 1 };

const tools = [tool('read', { parameters: { type: 'object', required: ['value'] } })];

/** `valueOf(bytes)` is about that long as JSON, and no longer. */
const argumentsCase = (shape, valueOf) => ({
  about: `0.4 against 4 MiB of arguments, as ${shape}`,
  sizes: [LARGEST / 10, LARGEST],
  async measure(bytes, store) {
    const call = { name: 'read', args: JSON.stringify({ value: valueOf(bytes) }) };
    return {
      ...(await withGateway({ tools, store }, (gateway) =>
        throughEachWay(gateway, () => call, ONE_BY_ONE),
      )),
      ...(await withGateway({ tools, store, embedded: true }, (app) =>
        throughApp(app, () => call, ONE_BY_ONE),
      )),
    };
  },
});

const filled = (bytes, make) =>
  times(Math.floor(bytes / (JSON.stringify(make(0)).length + 1)), make);

export const text = argumentsCase('one file of source code', (bytes) =>
  filled(bytes, (n) => `const value${1e6 + n} = "lorem ipsum";\n`).join(''),
);

export const objects = argumentsCase('rows of a table', (bytes) =>
  filled(bytes, (n) => ({ id: 1e6 + n, name: `row ${1e6 + n}`, tags: ['a', 'b'], done: true })),
);

export const transfer = {
  about: 'a body of 100 MB against 1 GB',
  sizes: [100, 1000],
  measure: (size, store) =>
    withGateway({ tools: [tool('export')], store }, async (gateway) => {
      const download = (path, body) => async () =>
        assert.equal(
          await countBytes(await gateway.send(`${path}?megabytes=${size}`, { body })),
          size * 1e6,
        );
      const upload = async () => {
        const { result } = await gateway.json('/files', { body: megabytes(size) });
        assert.equal(result.bytes, size * 1e6);
      };
      return {
        'a proxied download, CPU ms': await gateway.once(download('/files')),
        'a proxied upload, CPU ms': await gateway.once(upload),
        "a tool's result, CPU ms": await gateway.once(download('/tools/export', '{}')),
      };
    }),
};
