// What the open scene's document says of its entries, and of how they are related.

import { own } from "./patch.js";
import { state } from "./state.js";

const SHAPE_KEYS = ["sphere", "quad", "box", "cylinder", "cone", "capsule", "mesh", "points", "curves", "file"];

export const objectAt = (key) => own(state.document.objects, key);
export const shapeOf = (object) => SHAPE_KEYS.find((key) => key in object);
export const isZUp = () => state.document.up_axis === "z";

/** The names of the light groups, in order. */
export function lightGroups() {
  const { lights = {}, materials = {}, environment } = state.document ?? {};
  const names = [...Object.values(lights), ...Object.values(materials), environment].map((entry) => entry?.group);
  return [...new Set(names)].filter(Boolean).sort();
}

/** An object's key, and those of its ancestors. */
export function* lineage(key) {
  for (; key !== undefined && key !== null; key = objectAt(key)?.parent) yield key;
}

/** An object's key, and those of its descendants. */
export function family(root) {
  const children = Map.groupBy(Object.keys(state.document.objects), (key) => objectAt(key).parent);
  const keys = new Set([root]);
  for (const key of keys) children.get(key)?.forEach((child) => keys.add(child));
  return [...keys];
}

export function freeKey(table, wanted) {
  if (!own(state.document[table], wanted)) return wanted;
  const stem = wanted.replace(/ \d+$/, "");
  for (let n = 2; ; n++) if (!own(state.document[table], `${stem} ${n}`)) return `${stem} ${n}`;
}

/** Whether a model's file gave this entry. A patch cannot remove such an entry, but only hide it. */
export function isFromModel(table, key) {
  const entry = own(state.document[table], key);
  const gaveIt = (owner) => "file" in objectAt(owner) && key.startsWith(objectAt(owner).prefix ?? `${owner}/`);
  return !shapeOf(entry) && [...lineage(entry.parent)].some(gaveIt);
}
