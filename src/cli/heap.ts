import { setFlagsFromString } from 'node:v8';

/**
 * Fits V8's collector to a process whose objects last for one request. It holds for the whole
 * process, so `serve` does it and `createGateway`, which is a guest in somebody else's, does not.
 */
export function tuneHeap(): void {
  // Under load, enough requests outlive a young collection for V8 to start allocating all of them
  // among the old objects, where they are slow to free.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // By default the heap may quadruple between full collections.
  setFlagsFromString('--heap-growing-percent=25');
}
