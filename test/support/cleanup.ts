const pending = [];

afterEach(async () => {
  while (pending.length > 0) await pending.pop()();
});

/** Runs after the current test, last registered first. */
export function onCleanup(action) {
  pending.push(action);
}
