// Colour pickers are sRGB; documents are linear.

const encode = (x) => (x <= 0.0031308 ? 12.92 * x : 1.055 * x ** (1 / 2.4) - 0.055);
const decode = (x) => (x <= 0.04045 ? x / 12.92 : ((x + 0.055) / 1.055) ** 2.4);

export function hexOf(linear) {
  const byte = (x) => Math.round(255 * encode(Math.min(Math.max(x, 0), 1)));
  return `#${linear.slice(0, 3).map((x) => byte(x).toString(16).padStart(2, "0")).join("")}`;
}

export function linearOf(hex) {
  return [1, 3, 5].map((at) => Number(decode(parseInt(hex.slice(at, at + 2), 16) / 255).toFixed(5)));
}

/** Splits a light's colour, which may exceed 1, into a colour that a picker can show and a factor. */
export function splitRadiance(color) {
  const strength = Math.max(...color);
  return { tint: strength > 0 ? color.map((x) => x / strength) : [1, 1, 1], strength };
}
