// Incremental SHA-256 (FIPS 180-4). crypto.subtle takes only whole buffers, and browsers withhold it
// from plain HTTP off localhost.

const PRIMES = [];
for (let n = 2; PRIMES.length < 64; n++) if (PRIMES.every((p) => n % p)) PRIMES.push(n);

const fractionBits = (x) => ((x % 1) * 2 ** 32) | 0;
const ROUND_CONSTANTS = Int32Array.from(PRIMES, (p) => fractionBits(Math.cbrt(p)));
const FIRST_STATE = Int32Array.from(PRIMES.slice(0, 8), (p) => fractionBits(Math.sqrt(p)));

const rotate = (x, n) => (x >>> n) | (x << (32 - n));

export class Sha256 {
  #state = FIRST_STATE.slice();
  #schedule = new Int32Array(64);
  #rest = new Uint8Array(0); // Input that does not fill a block yet.
  #length = 0;

  update(bytes) {
    this.#length += bytes.length;
    if (this.#rest.length) {
      const joined = new Uint8Array(this.#rest.length + bytes.length);
      joined.set(this.#rest);
      joined.set(bytes, this.#rest.length);
      bytes = joined;
    }
    const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    let at = 0;
    for (; at + 64 <= bytes.length; at += 64) this.#compress(words, at);
    this.#rest = bytes.slice(at);
    return this;
  }

  /** Ends the hash, and gives it in lower-case hex. */
  hex() {
    const padding = new Uint8Array(((119 - this.#rest.length) % 64) + 9);
    padding[0] = 0x80;
    new DataView(padding.buffer).setBigUint64(padding.length - 8, BigInt(this.#length) * 8n);
    this.update(padding);
    return Array.from(this.#state, (word) => (word >>> 0).toString(16).padStart(8, "0")).join("");
  }

  #compress(words, at) {
    const w = this.#schedule;
    const s = this.#state;
    for (let i = 0; i < 16; i++) w[i] = words.getInt32(at + 4 * i);
    for (let i = 16; i < 64; i++) {
      const x = w[i - 15];
      const y = w[i - 2];
      const s0 = rotate(x, 7) ^ rotate(x, 18) ^ (x >>> 3);
      const s1 = rotate(y, 17) ^ rotate(y, 19) ^ (y >>> 10);
      w[i] = w[i - 16] + s0 + w[i - 7] + s1;
    }
    let a = s[0], b = s[1], c = s[2], d = s[3], e = s[4], f = s[5], g = s[6], h = s[7];
    for (let i = 0; i < 64; i++) {
      const s1 = rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25);
      const s0 = rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22);
      const t1 = (h + s1 + ((e & f) ^ (~e & g)) + ROUND_CONSTANTS[i] + w[i]) | 0;
      const t2 = (s0 + ((a & b) ^ (a & c) ^ (b & c))) | 0;
      h = g, g = f, f = e, e = (d + t1) | 0;
      d = c, c = b, b = a, a = (t1 + t2) | 0;
    }
    s[0] += a, s[1] += b, s[2] += c, s[3] += d, s[4] += e, s[5] += f, s[6] += g, s[7] += h;
  }
}
