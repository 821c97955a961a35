// Selecting, adding, duplicating and deleting the document's objects and lights.

import { family, freeKey, isFromModel, isZUp, lineage, objectAt, shapeOf } from "./document.js";
import { restructure } from "./editing.js";
import { axesOf, heightAtTarget } from "./orbit.js";
import { own } from "./patch.js";
import { emit, report, state, update } from "./state.js";
import { along, length, minus, rounded, unit } from "./vector.js";
import { pick, pictureSize } from "./view.js";

const IRRADIANCE = 2; // What a new light gives at the camera's target.

const twoDigits = (x) => Number(x.toPrecision(2));
const tidy = (point, size) => rounded(point, Math.max(0, 3 - Math.floor(Math.log10(size))));

export const select = (keys) => update({ selection: { object: null, material: null, light: null, ...keys } });

export function selectObject(object) {
  const material = [...lineage(object)].map((key) => objectAt(key).material).find((key) => key !== undefined);
  select({ object, material: material ?? null });
}

/** The table and key of the selected object or light, or null. */
export function selectedEntry() {
  const { object = null, light = null } = state.selection ?? {};
  return light !== null ? ["lights", light] : object !== null ? ["objects", object] : null;
}

export function selectNew(table, key) {
  if (!own(state.document?.[table], key)) return;
  if (table === "lights") select({ light: key });
  else selectObject(key);
  emit("reveal", table);
}

async function add(table, wanted, entry) {
  const key = freeKey(table, wanted);
  try {
    await restructure(`adding ${key}`, { [table]: { [key]: entry } });
    selectNew(table, key);
  } catch (error) {
    report(`${key} could not be added`, error);
  }
}

/** The light comes from above the camera's left shoulder, and is near enough to the target to be in the picture. */
export function addLight(type) {
  const { camera } = state;
  const { forward, right, up, distance } = axesOf(camera);
  const { width, height } = pictureSize();
  const view = Math.min(heightAtTarget(camera), 0.75 * distance);
  const ahead = along(camera.target, forward, -0.4 * view);
  const position = tidy(
    along(along(ahead, up, 0.27 * view), right, -0.27 * view * Math.min(width / height, 1.4)),
    view,
  );
  const direction = rounded(unit(minus(camera.target, position)), 4);
  const intensity = twoDigits(IRRADIANCE * length(minus(camera.target, position)) ** 2);
  const side = twoDigits(view / 8);
  const keys = {
    area: { position, direction, size: [side, side], intensity: twoDigits(intensity / side ** 2) },
    point: { position, intensity },
    spot: { position, direction, intensity, inner_cone_angle: 20, outer_cone_angle: 30 },
    sun: { direction, intensity: IRRADIANCE, angle: 1 },
  }[type];
  return add("lights", type === "sun" ? "sun" : `${type} light`, { type, ...keys });
}

/** A size that suits the view, and a `translation` at which a thing of that size rests on what is in its middle. */
export async function placeInView() {
  const size = twoDigits(heightAtTarget(state.camera) / 6);
  const { hit, position, normal } = await pick(0.5, 0.5).catch(() => ({}));
  return { size, translation: tidy(hit ? along(position, normal, size / 2) : state.camera.target, size) };
}

export async function addShape(shape, name) {
  const { size, translation } = await placeInView();
  const radius = size / 2;
  const keys = {
    sphere: { radius },
    box: { size: [size, size, size] },
    cylinder: { radius, height: size },
    cone: { radius, height: size },
    capsule: { radius: radius / 2, height: radius },
    quad: isZUp()
      ? { corner: [-size, -size, 0], u: [2 * size, 0, 0], v: [0, 2 * size, 0] }
      : { corner: [-size, 0, size], u: [2 * size, 0, 0], v: [0, 0, -2 * size] },
  }[shape];
  const upright = isZUp() && "height" in keys && { up_axis: "y" };
  return add("objects", name, { [shape]: keys, ...upright, translation });
}

export const canDuplicate = (table, key) =>
  !isFromModel(table, key) && (table === "lights" || shapeOf(objectAt(key)) !== undefined);

/** An object's copy has its shape or file, and none of its children. */
export function duplicateSelected() {
  const [table, key] = selectedEntry() ?? [];
  if (!table || !canDuplicate(table, key)) return;
  const { prefix: _, ...entry } = own(state.document[table], key); // Two files cannot share a prefix.
  return add(table, key, entry);
}

/** Adds to a patch that removes the objects `gone` the changes to light links that name them. */
function unlink(patch, gone) {
  const changesTo = (entry) => {
    const names = ["include", "exclude"].filter((name) => entry?.[name]?.some((key) => gone.has(key)));
    return (
      names.length > 0 && Object.fromEntries(names.map((name) => [name, entry[name].filter((key) => !gone.has(key))]))
    );
  };
  for (const table of ["objects", "lights"]) {
    const changes = Object.entries(state.document[table])
      .map(([key, entry]) => [key, changesTo(entry)])
      .filter(([, change]) => change);
    if (changes.length) patch[table] = { ...Object.fromEntries(changes), ...patch[table] };
  }
  const environment = changesTo(state.document.environment);
  if (environment) patch.environment = environment;
}

/** Removes an object with all that it carries, or a light. What a model's file gave is hidden instead. */
export async function deleteSelected() {
  const [table, key] = selectedEntry() ?? [];
  if (!table) return;
  const patch = { [table]: { [key]: isFromModel(table, key) ? { visible: false } : null } };
  if (table === "objects" && !isFromModel(table, key)) {
    const gone = new Set(family(key));
    for (const each of ["objects", "lights", "media"]) {
      const carried = Object.entries(state.document[each] ?? {}).filter(([, { parent }]) => gone.has(parent));
      if (carried.length)
        patch[each] = { ...patch[each], ...Object.fromEntries(carried.map(([child]) => [child, null])) };
    }
    unlink(patch, gone);
  }
  await restructure(`deleting ${key}`, patch).catch((error) => report(`${key} could not be deleted`, error));
}
