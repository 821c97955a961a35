// Formats numbers, sizes, durations and file names for display.

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const formatNumber = (value) => String(Number(value.toPrecision(Math.abs(value) < 1000 ? 3 : 6)));

export function formatCount(count, noun) {
  const number = count < 100000 ? count.toLocaleString("en") : compact.format(count);
  return `${number} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatBytes(bytes) {
  const step = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 4);
  return `${formatNumber(bytes / 1000 ** step)} ${["B", "kB", "MB", "GB", "TB"][step]}`;
}

export function formatSeconds(seconds) {
  if (seconds < 9.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
}

export const baseName = (path) => path.split("/").findLast(Boolean) ?? path;

/** "diffuse_direct" becomes "Diffuse direct". */
export const labelOfKey = (key) => key[0].toUpperCase() + key.slice(1).replaceAll("_", " ");

/** The last name in a key that is the path of a USD prim; any other key as it is. */
export const shortName = (key) => (key.startsWith("/") ? baseName(key) : key);
