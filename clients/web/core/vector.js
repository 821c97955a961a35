// Vectors as arrays of three numbers, and affine transforms as their four columns.

export const DEGREE = Math.PI / 180;
export const ZERO = [0, 0, 0];
export const AXES = [[1, 0, 0], [0, 1, 0], [0, 0, 1]];
export const IDENTITY = [...AXES, ZERO];

export const clamp = (x, low, high) => Math.min(Math.max(x, low), high);

export const scaled = (a, s) => a.map((x) => x * s);
export const along = (a, b, s) => a.map((x, i) => x + b[i] * s);
export const minus = (a, b) => along(a, b, -1);
export const dot = (a, b) => a.reduce((sum, x, i) => sum + x * b[i], 0);
export const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
export const length = (a) => Math.hypot(...a);
export const unit = (a) => scaled(a, 1 / length(a));
export const rounded = (a, decimals) => a.map((x) => Number(x.toFixed(decimals)) + 0);

/** Turns `a` about a unit `axis`, counter-clockwise and in radians, by Rodrigues' formula. */
export function turned(a, axis, angle) {
  const [cosine, sine] = [Math.cos(angle), Math.sin(angle)];
  return along(along(scaled(a, cosine), cross(axis, a), sine), axis, dot(axis, a) * (1 - cosine));
}

/** Two unit vectors across a unit `axis`. With it as the third, they are right-handed. */
export function across(axis) {
  const first = unit(cross(AXES[Math.abs(axis[1]) < 0.9 ? 1 : 0], axis));
  return [first, cross(axis, first)];
}

export const transformVector = ([x, y, z], v) => along(along(scaled(x, v[0]), y, v[1]), z, v[2]);
export const transformPoint = (m, p) => along(transformVector(m, p), m[3], 1);
export const determinant = ([x, y, z]) => dot(x, cross(y, z));

/** The transform that applies `b` and then `a`. */
export const multiply = (a, b) => [...b.slice(0, 3).map((column) => transformVector(a, column)), transformPoint(a, b[3])];

/** From the rows of a matrix of 3 x 4 or 4 x 4. */
export const fromRows = (rows) => [0, 1, 2, 3].map((column) => [0, 1, 2].map((row) => rows[row][column] ?? 0));

/** Null for a transform that flattens space. */
export function invert(m) {
  const [x, y, z, translation] = m;
  const inverse = fromRows([cross(y, z), cross(z, x), cross(x, y)].map((row) => scaled(row, 1 / determinant(m))));
  inverse[3] = scaled(transformVector(inverse, translation), -1);
  return inverse.flat().every(Number.isFinite) ? inverse : null;
}

/** The columns of a document's `rotation`: degrees about X, Y and Z in turn, or a quaternion. */
export function rotationColumns(rotation) {
  if (rotation.length === 3) return AXES.map((a) => AXES.reduce((v, axis, i) => turned(v, axis, rotation[i] * DEGREE), a));
  const axis = rotation.slice(0, 3);
  return length(axis) ? AXES.map((a) => turned(a, unit(axis), 2 * Math.atan2(length(axis), rotation[3]))) : AXES;
}

/** The degrees about X, Y and Z that give a rotation's columns. */
export function eulerAngles([x, y, z]) {
  const level = Math.hypot(x[0], x[1]);
  const pitch = Math.atan2(-x[2], level);
  const isLocked = level < 1e-8; // The turns about X and Z then share an axis.
  const angles = isLocked ? [Math.atan2(-z[1], y[1]), pitch, 0] : [Math.atan2(y[2], z[2]), pitch, Math.atan2(x[1], x[0])];
  return rounded(scaled(angles, 1 / DEGREE), 4);
}
