// Camera moves. Each takes a camera and gives the keys that change.
// They are worked out here, not by `camera.move`, so that only the newest pose need be sent.

import { DEGREE, along, clamp, cross, dot, length, scaled, unit } from "./vector.js";

const HIGHEST = 89.5 * DEGREE;

export const distanceOf = ({ position, target }) => length(along(target, position, -1));
export const diagonalOf = ({ min, max }) => length(along(max, min, -1)) || 1;
export const heightAtTarget = (camera) => 2 * distanceOf(camera) * Math.tan((camera.fov * DEGREE) / 2);

export function axesOf(camera) {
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
  const { right, up } = axesOf(camera);
  const height = heightAtTarget(camera);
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
