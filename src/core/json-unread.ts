// A long string in a relayed message mostly leaves unread. To decode it and encode it again would
// hold it in memory three times.

/** For each object, the JSON of those of its strings. */
export const unreadStrings = new WeakMap<object, Map<string, string>>();

/** Gives `object` a member that is decoded when it is first read. */
export function defineUnread(object: object, key: string, written: string): void {
  let value: unknown;
  const get = () => (value ??= JSON.parse(written) as unknown);
  Object.defineProperty(object, key, { get, enumerable: true, configurable: true });
  const others = unreadStrings.get(object) ?? new Map<string, string>();
  unreadStrings.set(object, others.set(key, written));
}
