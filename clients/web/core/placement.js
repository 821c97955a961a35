// Where objects and lights are in the world, and the edits that move, turn, scale and aim them there.

import { isFromModel, isZUp } from "./document.js";
import { edit } from "./editing.js";
import { oneAtATime, worldTransforms } from "./inspect.js";
import { diagonalOf } from "./orbit.js";
import { own } from "./patch.js";
import { emit, on, state } from "./state.js";
import {
  AXES,
  IDENTITY,
  ZERO,
  along,
  clamp,
  cross,
  determinant,
  dot,
  eulerAngles,
  fromRows,
  invert,
  length,
  minus,
  multiply,
  rotationColumns,
  rounded,
  scaled,
  transformPoint,
  transformVector,
  turned,
  unit,
} from "./vector.js";

const MAX_SHOWN_LIGHTS = 200;
const TRANSFORM_KEYS = ["translation", "rotation", "scale", "matrix"];
const LIGHT_KEYS = ["position", "direction", "up"];

let worlds = new Map(); // The transform to the world of each light's parent.
let selectedSpace = null; // {key, space}: that of the space in which the selected object is placed.
const pivots = new Map(); // For objects whose origin says nothing of where they are: a point in their space.
const reaches = new Map(); // How far from each light the point is that it was last aimed at.

export const upAxis = () => AXES[isZUp() ? 2 : 1];
export const scaleOf = ({ scale = 1 }) => (Array.isArray(scale) ? scale : [scale, scale, scale]);
export const sizeOf = ({ size = 1 }) => (Array.isArray(size) ? size : [size, size]);
export const isAimed = ({ type }) => ["spot", "sun", "area"].includes(type);

/** With a time, keyframes replace the keys that a handle would change. */
export const isKeyframed = ({ keyframes = {} }) =>
  state.settings.time !== null && [...TRANSFORM_KEYS, ...LIGHT_KEYS].some((key) => key in keyframes);

/** The first lights, and the selected one. */
export function shownLights() {
  const keys = Object.keys(state.document?.lights ?? {}).slice(0, MAX_SHOWN_LIGHTS);
  const selected = state.selection?.light ?? null;
  return selected === null || keys.includes(selected) ? keys : [...keys, selected];
}

function localTransform(object) {
  const { translation = ZERO, rotation = ZERO, matrix } = object;
  const columns = rotationColumns(rotation).map((column, i) => scaled(column, scaleOf(object)[i]));
  if (!matrix) return [...columns, translation];
  const given = matrix.length === 4 ? fromRows(matrix) : [0, 4, 8, 12].map((at) => matrix.slice(at, at + 3));
  return multiply([...columns, translation], given);
}

/** Rounds a point of `space` to a millionth of the scene's size or so, which keeps the document readable. */
function tidy(point, space) {
  const size = diagonalOf(state.scene.bounds) / Math.cbrt(Math.abs(determinant(space)));
  return rounded(point, clamp(6 - Math.ceil(Math.log10(size)), 3, 20));
}

function pivotOf(key, object) {
  const { sphere, quad } = object;
  if (object.fit || object.up_axis) return ZERO;
  if (quad) return along(along(quad.corner, quad.u, 0.5), quad.v, 0.5);
  return sphere?.center ?? pivots.get(key) ?? ZERO;
}

/**
 * An object as it is now, with edits that are measured from this state; null while its place is unknown.
 * All points and axes are in the world.
 */
export function placedObject(key) {
  const object = { ...own(state.document.objects, key) };
  const space = object.parent === undefined ? IDENTITY : selectedSpace?.key === key && selectedSpace.space;
  const fromWorld = space && invert(space);
  if (!fromWorld || isKeyframed(object)) return null;
  const pivot = pivotOf(key, object);
  const position = transformPoint(space, transformPoint(localTransform(object), pivot));
  const columns = rotationColumns(object.rotation ?? ZERO);
  const change = (keys, place = position) => {
    const offset = transformPoint(localTransform({ ...object, ...keys, translation: ZERO }), pivot);
    edit({
      objects: { [key]: { ...keys, translation: tidy(minus(transformPoint(fromWorld, place), offset), space) } },
    });
  };
  return {
    position,
    axes: columns.map((column) => unit(transformVector(space, column))),
    moveTo: (place) => change({}, place),
    turn(axis, angle) {
      const local = scaled(unit(transformVector(fromWorld, axis)), Math.sign(determinant(space)));
      change({ rotation: eulerAngles(columns.map((column) => turned(column, local, angle))) });
    },
    stretch: (factors) => change({ scale: scaleOf(object).map((x, i) => Number((x * factors[i]).toPrecision(5))) }),
  };
}

/** The direction of a light in its parent's space, and those of an area light's width and height, by the daemon's rule. */
function axesOfLight(key, light) {
  const usualUp = isFromModel("lights", key) ? AXES[1] : upAxis();
  const front = unit(light.direction ?? scaled(usualUp, -1));
  const side = cross(unit(light.up ?? usualUp), front);
  const otherwise = AXES[Math.abs(front[0]) < 0.9 ? 0 : 1];
  const width = unit(length(side) > 1e-6 ? side : along(otherwise, front, -dot(otherwise, front)));
  return [front, width, cross(front, width)];
}

/** As `placedObject`. A sun has no position, and is taken to shine at the camera's target. */
export function placedLight(key) {
  const light = { ...own(state.document.lights, key) };
  const space = light.parent === undefined ? IDENTITY : worlds.get(light.parent);
  const fromWorld = space && invert(space);
  if (!fromWorld || isKeyframed(light) || light.type === "dome" || !state.camera) return null;
  const { target: centre } = state.camera;
  const position = light.type === "sun" ? centre : transformPoint(space, light.position ?? ZERO);
  const [front, width, height] = axesOfLight(key, light).map((axis) => transformVector(space, axis));
  const direction = unit(front);
  const reach = reaches.get(key) ?? (length(minus(centre, position)) || diagonalOf(state.scene.bounds) / 4);
  const target = along(position, direction, reach);
  const localDirection = (vector) => rounded(unit(transformVector(fromWorld, vector)), 6);
  const set = (keys) => edit({ lights: { [key]: keys } });
  const shine = (from, to, keys = {}) => {
    const offset = minus(to, from);
    if (!length(offset)) return;
    reaches.set(key, length(offset));
    set({ ...keys, direction: localDirection(offset) });
  };
  const positionKey = (place) =>
    light.type === "sun" ? {} : { position: tidy(transformPoint(fromWorld, place), space) };
  return {
    light,
    position,
    direction,
    target,
    sides: [width, height], // Of an area light of size 1.
    set,
    aimAt: (point) => shine(position, point),
    shineAlong: (vector) => set({ direction: localDirection(vector) }),
    place: (from, to) => (isAimed(light) ? shine(from, to, positionKey(from)) : set(positionKey(from))),
    moveTo: (place) =>
      state.keepsAim && isAimed(light) ? shine(place, target, positionKey(place)) : set(positionKey(place)),
    turn(axis, angle) {
      const up = light.type === "area" && { up: localDirection(turned(height, axis, angle)) };
      set({ direction: localDirection(turned(direction, axis, angle)), ...up });
    },
  };
}

/** Puts a light where the camera sees its reflection at a picked point, at the distance that it has. */
export function placeHighlight(key, { position, normal }) {
  const placed = placedLight(key);
  if (!placed) return;
  const { camera } = state;
  const sight = unit(minus(camera.projection === "orthographic" ? camera.target : position, camera.position));
  const mirrored = along(sight, normal, -2 * dot(sight, normal));
  placed.place(along(position, mirrored, length(minus(placed.position, position)) || 1), position);
}

/** A mesh with no transform, such as a part of an OBJ, may be far from its origin. Its handles go where it was picked. */
function notePivot(key, object, world) {
  const { point } = state.selection;
  const isBaked =
    !object.translation && !object.matrix && !["box", "cylinder", "cone", "capsule"].some((shape) => shape in object);
  const fromWorld = point && isBaked && invert(world);
  if (fromWorld) pivots.set(key, transformPoint(fromWorld, point));
}

const lightParents = () => shownLights().flatMap((key) => state.document.lights[key].parent ?? []);

const askForSpaces = oneAtATime(async () => {
  if (!state.scene) return;
  const { selection } = state;
  const key = selection?.object ?? null;
  const object = key === null ? null : { ...own(state.document.objects, key) };
  const keys = [...new Set([...lightParents(), ...(object?.parent ? [key] : [])])];
  // The answer is for the transform that the object has at this moment, even if a drag goes on.
  const pinned = object?.parent && {
    [key]: Object.fromEntries(TRANSFORM_KEYS.map((name) => [name, object[name] ?? null])),
  };
  worlds = keys.length ? await worldTransforms(keys, pinned).catch(() => new Map()) : new Map();
  if (object && selection === state.selection) {
    const world = object.parent ? worlds.get(key) : localTransform(object);
    const fromLocal = invert(localTransform(object));
    selectedSpace = world && fromLocal && { key, space: multiply(world, fromLocal) };
    if (world) notePivot(key, object, world);
  }
  emit("placement");
});

export function followPlacement() {
  let [scene, time] = [null, null];
  on("document", () => {
    if (scene !== state.scene?.scene) [worlds, pivots, reaches].forEach((map) => map.clear());
    scene = state.scene?.scene;
  });
  on("document selection", askForSpaces);
  on("edit", (patch) => patch.objects && lightParents().length > 0 && askForSpaces());
  on("settings", () => {
    if (time !== state.settings.time) askForSpaces();
    time = state.settings.time;
  });
}
