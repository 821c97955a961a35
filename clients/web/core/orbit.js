// Camera moves. Each takes a camera and gives the keys that change.
// They are worked out here, not by `camera.move`, so that only the newest pose need be sent.

const DEGREE = Math.PI / 180;
const HIGHEST = 89.5 * DEGREE;

const scaled = (a, s) => a.map((x) => x * s);
const along = (a, b, s) => a.map((x, i) => x + b[i] * s);
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
const length = (a) => Math.hypot(...a);
const unit = (a) => scaled(a, 1 / length(a));

export const clamp = (x, low, high) => Math.min(Math.max(x, low), high);
export const distanceOf = ({ position, target }) => length(along(target, position, -1));
export const diagonalOf = ({ min, max }) => length(along(max, min, -1)) || 1;

function axesOf(camera) {
  const forward = unit(along(camera.target, camera.position, -1));
  let right = cross(forward, unit(camera.up));
  if (length(right) < 1e-9) {
    right = cross(forward, Math.abs(forward[2]) < 0.9 ? [0, 0, Math.sign(forward[1]) || 1] : [0, 1, 0]);
  }
  right = unit(right);
  return { forward, right, up: cross(right, forward), distance: distanceOf(camera) };
}

export const poseOf = ({ position, target, up }) => ({ position, target, up });

/** Orbits the target by angles in degrees. */
export function orbit(camera, rightwards, upwards) {
  const { forward, right, distance } = axesOf(camera);
  const pole = unit(camera.up);
  const back = cross(right, pole);
  const now = Math.atan2(-dot(forward, pole), -dot(forward, back));
  const height = clamp(now + upwards * DEGREE, -HIGHEST, HIGHEST);
  const turn = rightwards * DEGREE;
  const level = along(scaled(back, Math.cos(turn)), right, Math.sin(turn));
  const outwards = along(scaled(level, Math.cos(height)), pole, Math.sin(height));
  return { ...poseOf(camera), position: along(camera.target, outwards, distance) };
}

/** Pans by distances in picture heights, measured at the target. */
export function pan(camera, rightwards, upwards) {
  const { right, up, distance } = axesOf(camera);
  const height = 2 * distance * Math.tan((camera.fov * DEGREE) / 2);
  const shift = along(scaled(right, rightwards * height), up, upwards * height);
  return { up: camera.up, position: along(camera.position, shift, 1), target: along(camera.target, shift, 1) };
}

/** Multiplies the distance to the target, within limits that follow the scene's size. */
export function zoom(camera, factor, sceneSize) {
  const { forward, distance } = axesOf(camera);
  const next = clamp(distance * factor, Math.min(distance, sceneSize * 1e-4), Math.max(distance, sceneSize * 1e3));
  return { ...poseOf(camera), position: along(camera.target, forward, -next) };
}

/** Turns to a point, which the camera then orbits. */
export const lookAt = (camera, target) => ({ ...poseOf(camera), target });
