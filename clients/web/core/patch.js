// JSON Merge Patches, and a sender that keeps one of them in flight.
// Keys come from scenes and may be anything, "__proto__" included.

export const isMap = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

export const own = (map, key) => (isMap(map) && Object.hasOwn(map, key) ? map[key] : undefined);

function merge(target, patch, keepNulls) {
  if (!isMap(patch)) return patch;
  const result = isMap(target) ? target : {};
  for (const [key, change] of Object.entries(patch)) {
    if (change === null && !keepNulls) {
      delete result[key];
      continue;
    }
    const value = merge(own(result, key), change, keepNulls);
    Object.defineProperty(result, key, { value, enumerable: true, writable: true, configurable: true });
  }
  return result;
}

/** Changes `document` in place. */
export const applyPatch = (document, patch) => merge(document, patch, false);

/** Changes `first` into a patch with the effect of `first` followed by `second`. */
const joinPatches = (first, second) => merge(first, second, true);

/** One patch cannot say "remove this, and then start it afresh". */
const canJoin = (first, second) =>
  first === undefined ||
  !isMap(second) ||
  (isMap(first) && Object.entries(second).every(([key, change]) => canJoin(own(first, key), change)));

/** The shortest list of patches with the effect of these, which are left as they are. */
export function joinAll(patches) {
  const joined = [];
  for (const patch of patches) {
    if (joined.length && canJoin(joined.at(-1), patch)) joinPatches(joined.at(-1), patch);
    else joined.push(joinPatches({}, patch));
  }
  return joined;
}

/** The patch that takes `patch` back, once it has been applied to `target`. */
export function inverseOf(target, patch) {
  if (!isMap(target) || !isMap(patch)) return structuredClone(target ?? null);
  return Object.fromEntries(Object.entries(patch).map(([key, change]) => [key, inverseOf(own(target, key), change)]));
}

/** The patch that makes `to` of `from`; undefined if they are equal. */
export function difference(from, to) {
  if (!isMap(from) || !isMap(to))
    return JSON.stringify(from) === JSON.stringify(to) ? undefined : structuredClone(to ?? null);
  const keys = [...new Set([...Object.keys(from), ...Object.keys(to)])];
  const changes = keys
    .map((key) => [key, difference(own(from, key), own(to, key))])
    .filter(([, change]) => change !== undefined);
  return changes.length ? Object.fromEntries(changes) : undefined;
}

/** Whether two patches change a value that is the same, or is within the other's. */
export const overlap = (a, b) =>
  !isMap(a) || !isMap(b) || Object.keys(a).some((key) => Object.hasOwn(b, key) && overlap(a[key], b[key]));

/** The patch that puts the map `next` in the place of `present`, and does not merge the two. */
export const replacing = (present, next) => ({
  ...Object.fromEntries(Object.keys(isMap(present) ? present : {}).map((key) => [key, null])),
  ...next,
});

/** Changes that arrive while one is being sent are joined, and go as one when it is answered. */
export class Coalescer {
  #send;
  waiting = null;
  busy = false;
  #drained = Promise.resolve();

  /** `send` must not reject. */
  constructor(send) {
    this.#send = send;
  }

  push(change) {
    this.waiting = joinPatches(this.waiting, change);
    if (!this.busy) this.#drained = this.#drain();
  }

  settled() {
    return this.#drained;
  }

  async #drain() {
    this.busy = true;
    while (this.waiting) {
      const change = this.waiting;
      this.waiting = null;
      await this.#send(change);
    }
    this.busy = false;
  }
}
