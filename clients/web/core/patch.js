// JSON Merge Patches, and a sender that keeps one of them in flight.
// Keys come from scenes and may be anything, "__proto__" included.

const isMap = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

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
export const joinPatches = (first, second) => merge(first, second, true);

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
