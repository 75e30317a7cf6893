// Loaded into the gateway's process: on SIGUSR2 it prints how many bytes are still in use.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

let probes = 0;
process.on('SIGUSR2', () => {
  // Buffers are freed by the collection after the one that finds them dead.
  collectGarbage();
  collectGarbage();
  const { heapUsed, external } = process.memoryUsage();
  console.log(JSON.stringify({ probe: ++probes, bytes: heapUsed + external }));
});
