// The scene's lights, the controls of the selected one, and the environment.

import { hexOf, splitRadiance } from "../core/color.js";
import { isZUp } from "../core/document.js";
import { edit } from "../core/editing.js";
import { addLight, select } from "../core/entries.js";
import { labelOfKey, shortName } from "../core/format.js";
import { own } from "../core/patch.js";
import { isAimed, isKeyframed, placedLight, shownLights, sizeOf } from "../core/placement.js";
import { emit, on, state, update } from "../core/state.js";
import { DEGREE, ZERO, clamp } from "../core/vector.js";
import { LIGHT_TYPES } from "../ui/adding.js";
import {
  amount,
  choice,
  foldedSection,
  heading,
  hint,
  iconButton,
  radiance,
  section,
  size,
  slider,
  textField,
  toggle,
  vector,
} from "../ui/controls.js";
import { el, fill } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { TURN, environmentSections } from "./environment.js";
import { linkingRows } from "./linking.js";
import { KEYFRAMED, entryButtons, positionStep, rayToggles } from "./object.js";

const CONE = { max: 90, whole: true };
const SHAPES = [
  ["rectangle", "Rectangle"],
  ["disc", "Disc"],
];

const panel = el("div");
let angles = []; // The rows for the selected light's direction.

const lightAt = (key) => own(state.document.lights, key);

/** Where the light comes from, in the world, by the angles that the sky's sun has. */
function anglesOf([x, y, z]) {
  const [up, front] = isZUp() ? [-z, y] : [-y, -z];
  return [Math.asin(clamp(up, -1, 1)) / DEGREE, Math.atan2(-x, front) / DEGREE];
}

function directionAt([height, bearing]) {
  const [up, level] = [Math.sin(height * DEGREE), Math.cos(height * DEGREE)];
  const [x, front] = [level * Math.sin(bearing * DEGREE), level * Math.cos(bearing * DEGREE)];
  return isZUp() ? [-x, front, -up] : [-x, -up, -front];
}

function angleRows(key) {
  const placed = placedLight(key);
  if (!placed) return [];
  const values = anglesOf(placed.direction);
  const row = (label, i, most) => {
    const set = (value) => placedLight(key)?.shineAlong(directionAt(Object.assign(values, { [i]: value })));
    return slider(label, values[i], set, { min: -most, max: most, whole: true });
  };
  return [row("Elevation", 0, 90), row("Bearing", 1, 180)];
}

function placeSection(key, light, set) {
  const tool = (name, iconName, label) =>
    el("button", { onclick: () => update({ tool: name }), "aria-pressed": state.tool === name }, icon(iconName), label);
  const toCamera = () => {
    placedLight(key)?.place(state.camera.position, state.camera.target);
    emit("dragged");
  };
  angles = isAimed(light) ? angleRows(key) : null;
  return section(
    "Place",
    light.type !== "sun" && vector("Position", light.position ?? ZERO, (position) => set({ position }), positionStep()),
    angles,
    isAimed(light) && light.type !== "sun" && toggle("Keep aimed", state.keepsAim, (keepsAim) => update({ keepsAim })),
    isKeyframed(light) && hint(KEYFRAMED),
    el(
      "div.inline",
      {},
      isAimed(light) && tool("aim", "focus", "Aim at a point"),
      tool("highlight", "point", "Place a highlight"),
    ),
    el("button", { onclick: toCamera }, icon("camera"), "Shine from the camera"),
  );
}

function typeRows(light, set) {
  const one = (name) => (value) => set({ [name]: value });
  if (light.type === "sun") return [slider("Softness", light.angle ?? 0, one("angle"), { max: 90, curve: 2 })];
  if (light.type === "dome") return [slider("Rotation", light.rotation ?? 0, one("rotation"), TURN)];
  if (light.type === "area") {
    const sides = [...sizeOf(light)];
    const side = (label, i) =>
      size(label, sides[i], (value) => set({ size: [...Object.assign(sides, { [i]: value })] }));
    return [
      choice("Shape", light.shape ?? "rectangle", one("shape"), SHAPES),
      side("Width", 0),
      side("Height", 1),
      slider("Spread", light.spread ?? 180, one("spread"), { min: 1, max: 180, whole: true }),
    ];
  }
  const cone = (outer) =>
    set({ outer_cone_angle: outer, ...(light.inner_cone_angle > outer && { inner_cone_angle: outer }) });
  const inner = (angle) => set({ inner_cone_angle: Math.min(angle, light.outer_cone_angle ?? 45) });
  return [
    amount("Radius", light.radius ?? 0, one("radius"), 10 * positionStep()),
    ...(light.type === "spot"
      ? [
          slider("Cone", light.outer_cone_angle ?? 45, cone, CONE),
          slider("Inner cone", light.inner_cone_angle ?? 0, inner, CONE),
        ]
      : []),
  ];
}

function lightSections(key) {
  const light = lightAt(key);
  const set = (keys) => edit({ lights: { [key]: keys } });
  const type = light.type ?? "point";
  const seen = (ray) => light.visibility?.[ray] ?? ray !== "camera";
  return [
    heading(icon(type), key, `${labelOfKey(type)} light`),
    el(
      "section.group",
      {},
      radiance(light, set),
      typeRows(light, set),
      textField("Group", light.group, (group) => set({ group })),
    ),
    type !== "dome" && placeSection(key, light, set),
    foldedSection("Visibility", rayToggles(seen, set, type === "area" || type === "sun")),
    foldedSection(
      "Linking",
      linkingRows(() => lightAt(key), set),
    ),
    el("section.group", {}, entryButtons("lights", key)),
  ];
}

function lightItem(key) {
  const { type = "point", visible = true, color = [1, 1, 1] } = lightAt(key);
  const emblem = icon(type);
  if (visible) emblem.style.color = hexOf(splitRadiance(color).tint);
  const flip = () => {
    edit({ lights: { [key]: { visible: !visible } } });
    build();
  };
  const properties = { onclick: () => select({ light: key }), "aria-current": key === state.selection?.light };
  return el(
    "li",
    {},
    el("button.option", properties, emblem, el("span", {}, el("b", { title: key }, shortName(key)))),
    iconButton(visible ? "eye" : "eyeOff", `Turn ${visible ? "off" : "on"} ${key}`, flip),
  );
}

function listSection() {
  const keys = shownLights();
  const more = Object.keys(state.document.lights).length - keys.length;
  const adder = ([type, name]) =>
    el(
      "button",
      { onclick: () => state.camera && addLight(type), "aria-label": `Add a light: ${name}` },
      icon("plus"),
      name,
    );
  return section(
    "Lights",
    keys.length
      ? el("ul.lights", {}, keys.map(lightItem))
      : hint("There is none. A surface that glows has its emission in its material."),
    more > 0 && hint(`And ${more.toLocaleString("en")} more.`),
    el("div.inline.tight", {}, LIGHT_TYPES.map(adder)),
  );
}

function build() {
  angles = null;
  if (!state.document) return fill(panel);
  const key = state.selection?.light ?? null;
  fill(panel, listSection(), key === null ? environmentSections(build) : lightSections(key));
}

export function lightPanel() {
  on("document selection dragged tool", build);
  on("placement", () => angles?.length === 0 && build()); // The light's parent has only now been found.
  return panel;
}
