// Between the world and the picture on the page, by the camera that took a frame.

import { distanceOf, heightAtTarget } from "./orbit.js";
import { along, dot, fromRows, invert, minus, transformPoint, unit } from "./vector.js";

/** Points on the page are [x, y] in CSS pixels, from the top left of the picture. Distortion is ignored. */
class Projection {
  #toCamera;
  #toWorld;
  #focal; // CSS pixels for each unit: at a depth of 1, or at any depth if orthographic.
  #centre;
  #nearest;
  #isOrthographic;

  constructor({ K, extrinsics, camera, width, height }, box) {
    this.#toCamera = fromRows(extrinsics);
    this.#toWorld = invert(this.#toCamera);
    this.#isOrthographic = !K;
    this.#nearest = distanceOf(camera) / 1000;
    // The picture covers its box, and is cropped if the two differ in shape.
    const scale = Math.max(box.width / width, box.height / height);
    const middle = [box.width / 2, box.height / 2];
    if (K) {
      this.#focal = [K[0][0] * scale, K[1][1] * scale];
      this.#centre = along(middle, [K[0][2] + 0.5 - width / 2, K[1][2] + 0.5 - height / 2], scale);
    } else {
      const [right, up] = camera.shift ?? [0, 0];
      this.#focal = Array(2).fill((scale * height) / heightAtTarget(camera));
      this.#centre = along(middle, [-right, up], scale * height);
    }
    this.forward = this.#toWorld[2];
    this.target = camera.target;
  }

  #divisor(point) {
    return this.#isOrthographic ? 1 : transformPoint(this.#toCamera, point)[2];
  }

  /** Null for a point behind the camera. */
  project(point) {
    const divisor = this.#divisor(point);
    if (!this.#isOrthographic && divisor < this.#nearest) return null;
    const seen = transformPoint(this.#toCamera, point);
    return [0, 1].map((i) => this.#centre[i] + (this.#focal[i] * seen[i]) / divisor);
  }

  /** The length in the world that a CSS pixel covers at a point. */
  pixelAt(point) {
    return this.#divisor(point) / this.#focal[1];
  }

  ray(at) {
    const [x, y] = [0, 1].map((i) => (at[i] - this.#centre[i]) / this.#focal[i]);
    if (this.#isOrthographic) return { origin: transformPoint(this.#toWorld, [x, y, 0]), direction: this.forward };
    const origin = this.#toWorld[3];
    return { origin, direction: unit(minus(transformPoint(this.#toWorld, [x, y, 1]), origin)) };
  }

  /** Where the ray through `at` meets the plane through `point`; null if that is behind the camera. */
  onPlane(at, point, normal = this.forward) {
    const { origin, direction } = this.ray(at);
    const distance = dot(minus(point, origin), normal) / dot(direction, normal);
    return Number.isFinite(distance) && (distance > 0 || this.#isOrthographic) ? along(origin, direction, distance) : null;
  }

  /** How far from `point` along a unit `axis` the pointer is; null beyond the axis's vanishing point. */
  onAxis(at, point, axis) {
    const sight = this.ray(this.project(point)).direction;
    const hit = this.onPlane(at, point, along(sight, axis, -dot(sight, axis)));
    return hit && dot(minus(hit, point), axis);
  }
}

/** Null for a panorama or a fisheye, in which straight handles would mislead. */
export function projectionOf(frame, box) {
  const { projection, intrinsics } = frame.camera;
  return projection === "panoramic" || intrinsics?.model === "fisheye" ? null : new Projection(frame, box);
}
