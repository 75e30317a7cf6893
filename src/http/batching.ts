let pending: Promise<void> | undefined;

/**
 * Resolves once this turn of the event loop has read all that has arrived. What waits for it then
 * runs back to back, while its code is in the processor's caches, and its writes wake their readers
 * once. A request that came alone waits for nothing.
 */
export function nextBatch(): Promise<void> {
  return (pending ??= new Promise((resolve) => {
    setImmediate(() => {
      pending = undefined;
      resolve();
    });
  }));
}
