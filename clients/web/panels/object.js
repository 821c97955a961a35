// The selected object: its place, its shape, and the rays that see it.

import { isFromModel, lineage, objectAt, shapeOf } from "../core/document.js";
import { edit, restructure } from "../core/editing.js";
import { canDuplicate, deleteSelected, duplicateSelected } from "../core/entries.js";
import { shortName } from "../core/format.js";
import { diagonalOf } from "../core/orbit.js";
import { own } from "../core/patch.js";
import { isKeyframed, scaleOf } from "../core/placement.js";
import { report, state, watch } from "../core/state.js";
import { ZERO, eulerAngles, rotationColumns } from "../core/vector.js";
import { showAdding } from "../ui/adding.js";
import { amount, choice, foldedSection, heading, hint, section, size, toggle, vector } from "../ui/controls.js";
import { el, fill } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { linkingRows } from "./linking.js";

const MAX_LISTED = 50; // Of media, and of variant sets.
const RAYS = [
  ["camera", "Camera"],
  ["shadow", "Shadow"],
  ["diffuse", "Diffuse"],
  ["glossy", "Glossy"],
  ["transmission", "Transmission"],
];

export const KEYFRAMED = "Keyframes place it at this time, so it has no handles.";

/** The step of an arrow key in a position's field. */
export const positionStep = () => 10 ** Math.floor(Math.log10(diagonalOf(state.scene.bounds) / 50));

/** `seen(ray)` says whether that kind of ray sees it now. */
export const rayToggles = (seen, set, withCamera = true) =>
  RAYS.slice(withCamera ? 0 : 1).map(([ray, label]) =>
    toggle(label, seen(ray), (value) => set({ visibility: { [ray]: value } })),
  );

export const entryButtons = (table, key) =>
  el(
    "div.inline",
    {},
    canDuplicate(table, key) &&
      el("button", { onclick: duplicateSelected, title: "Ctrl+D" }, icon("copy"), "Duplicate"),
    !isFromModel(table, key) && el("button", { onclick: deleteSelected, title: "Delete" }, icon("trash"), "Delete"),
  );

function shapeRows(shape, keys, set) {
  const radius = () => size("Radius", keys.radius ?? 1, (radius) => set({ radius }));
  if (shape === "sphere") return [radius()];
  if (shape === "box") return [vector("Size", scaleOf({ scale: keys.size }), (size) => set({ size }), positionStep())];
  if (["cylinder", "cone", "capsule"].includes(shape))
    return [radius(), size("Height", keys.height ?? 2, (height) => set({ height }))];
  return [];
}

/** A USD stage's variants are in sets, as in "/Car{paint=red}". A glTF's are all in one. */
const setOf = (variant) => variant.match(/^(\/.*\{[^{=]*)=[^{]*\}$/)?.[1] ?? "";

/** Another variant may bring other entries, so it is not an edit of values alone. */
function variantSection(key, { variant = [] }) {
  const chosen = [variant].flat();
  const sets = Map.groupBy(own(state.scene.choices, key)?.variants ?? [], setOf);
  const row = ([set, names]) => {
    const choose = (next) => {
      const all = [...chosen.filter((name) => setOf(name) !== set), ...(next === null ? [] : [next])];
      const patch = { objects: { [key]: { variant: all.length > 1 ? all : (all[0] ?? null) } } };
      restructure(`variant of ${key}`, patch).catch((error) => report("The edit was refused", error));
    };
    const options = [
      [null, "As in the file"],
      ...names.map((name) => [name, set ? name.slice(set.length + 1, -1) : name]),
    ];
    const label = set ? set.slice(set.lastIndexOf("{") + 1) : "Variant";
    return Object.assign(choice(label, chosen.find((name) => setOf(name) === set) ?? null, choose, options), {
      title: set && `${set}}`,
    });
  };
  return sets.size > 0 && section("Variants", [...sets].slice(0, MAX_LISTED).map(row));
}

function mediumSection([key, { visible = true, density = 1 }]) {
  const set = (name) => (value) => edit({ media: { [key]: { [name]: value } } });
  return section(
    `Medium: ${key}`,
    toggle("Visible", visible, set("visible")),
    amount("Density", density, set("density")),
  );
}

const withNoObject = () => [
  section(
    "Object",
    hint("Pick an object in the picture, or in the scene's list."),
    el("button", { onclick: showAdding }, icon("plus"), "Add a light or an object"),
  ),
  Object.entries(state.document.media ?? {})
    .slice(0, MAX_LISTED)
    .map(mediumSection),
];

function content() {
  if (!state.document) return [];
  const key = state.selection?.object ?? null;
  if (key === null) return withNoObject();
  const object = objectAt(key);
  const set = (keys) => edit({ objects: { [key]: keys } });
  const { translation = ZERO, rotation = ZERO } = object;
  const shape = shapeOf(object);
  const dimensions = shapeRows(shape, object[shape], (keys) => set({ [shape]: keys }));
  const emits = own(state.document.materials, state.selection.material)?.emission?.some((x) => x > 0);
  const inherited = (read) =>
    [...lineage(key)].map((each) => read(objectAt(each))).find((value) => value !== undefined);
  return [
    heading(
      icon(dimensions.length || shape === "quad" ? shape : "cube"),
      key,
      object.file ?? (object.parent && `Part of ${shortName(object.parent)}`),
    ),
    section(
      "Transform",
      vector("Position", translation, (translation) => set({ translation }), positionStep()),
      vector(
        "Rotation",
        rotation.length === 3 ? rotation : eulerAngles(rotationColumns(rotation)),
        (rotation) => set({ rotation }),
        5,
      ),
      vector("Scale", scaleOf(object), (scale) => set({ scale }), 0.1),
      isKeyframed(object) && hint(KEYFRAMED),
    ),
    variantSection(key, object),
    dimensions.length > 0 && section("Shape", dimensions),
    section(
      "Visibility",
      toggle("Visible", object.visible !== false, (visible) => set({ visible })),
      toggle("Holdout", inherited(({ holdout }) => holdout) ?? false, (holdout) => set({ holdout })),
      rayToggles((ray) => inherited(({ visibility }) => visibility?.[ray]) ?? true, set),
    ),
    emits &&
      foldedSection(
        "Linking",
        linkingRows(() => objectAt(key), set),
      ),
    el("section.group", {}, entryButtons("objects", key)),
  ];
}

export function objectPanel() {
  const panel = el("div");
  watch("selection document dragged toggled", () => fill(panel, content()));
  return panel;
}
