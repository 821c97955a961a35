// The environment, and the scene's lights.

import { splitRadiance } from "../core/color.js";
import { baseName } from "../core/format.js";
import { distanceOf } from "../core/orbit.js";
import { own } from "../core/patch.js";
import { edit } from "../core/scene.js";
import { on, state } from "../core/state.js";
import { amount, choice, color, hint, section, slider, toggle } from "../ui/controls.js";
import { el, fill } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

const TURN = { min: -180, max: 180, whole: true, limits: [-360, 360] };
const CONE = { max: 90, whole: true };
// A patch merges, so a new environment has to remove the old one's keys by name.
const KEYS = ["color", "intensity", "file", "projection", "faces", "sky", "studio", "rotation"];
const CLEARED = Object.fromEntries(KEYS.map((key) => [key, null]));

const panel = el("div");
let picture = null; // The scene's environment picture, kept so that it can be chosen again.
let chosenLight = null;

function kindOf(environment) {
  if (!environment) return "none";
  if (typeof environment === "string") return environment;
  if (environment.studio) return "studio";
  return environment.sky ? "sky" : environment.file || environment.faces ? "picture" : "color";
}

function keepPicture() {
  const environment = state.document?.environment;
  if (kindOf(environment) === "picture") picture = { ...environment };
}

function switchEnvironment(kind) {
  keepPicture();
  const environment = {
    none: null,
    auto: "auto",
    studio: "studio",
    color: { ...CLEARED, color: [0.8, 0.8, 0.8] },
    sky: { ...CLEARED, sky: { sun_elevation: 35, sun_azimuth: 40 } },
    picture: { ...CLEARED, ...picture },
  }[kind];
  edit({ environment });
  build();
}

/** A colour and an intensity. A colour beyond 1 keeps its brightness when another is picked. */
function radiance({ color: given = [1, 1, 1], intensity = 1 }, set) {
  const factor = Math.max(1, splitRadiance(given).strength);
  return [
    color("Colour", given.map((x) => x / factor), (rgb) => set("color")(rgb.map((x) => x * factor))),
    amount("Intensity", intensity, set("intensity")),
  ];
}

function environmentSection() {
  const { environment } = state.document;
  const kind = kindOf(environment);
  // The word "studio" has no keys to patch, so a change spells it out.
  const set = (key) => (value) => edit({ environment: { ...(kind === "studio" && { studio: true }), [key]: value } });
  const setSky = (key) => (value) => set("sky")({ [key]: value });
  const kinds = [
    ["studio", "Studio"],
    ["auto", "Soft grey"],
    ["sky", "Sun and sky"],
    ["color", "Plain colour"],
    ["none", "None"],
  ];
  if (picture) kinds.unshift(["picture", picture.file ? baseName(picture.file) : "Cube map"]);
  const { sun_elevation: elevation = 45, sun_azimuth: azimuth = 0, haze = 1 } = environment?.sky ?? {};
  return section(
    "Environment",
    choice("Source", kind, switchEnvironment, kinds),
    kind !== "none" && kind !== "auto" && radiance(environment, set),
    (kind === "picture" || kind === "studio") && slider("Rotation", environment.rotation ?? 0, set("rotation"), TURN),
    kind === "sky" && [
      slider("Sun height", elevation, setSky("sun_elevation"), { min: -10, max: 90, whole: true }),
      slider("Sun bearing", azimuth, setSky("sun_azimuth"), TURN),
      slider("Haze", haze, setSky("haze"), { max: 10 }),
    ],
    !picture && hint("Open or drop an HDR or EXR picture to use it here."),
  );
}

function lightControls(key) {
  const light = own(state.document.lights, key);
  const set = (name) => (value) => edit({ lights: { [key]: { [name]: value } } });
  return [
    toggle("On", light.visible !== false, set("visible")),
    ...radiance(light, set),
    light.type === "sun"
      ? slider("Softness", light.angle ?? 0, set("angle"), { max: 90, curve: 2 })
      : amount("Radius", light.radius ?? 0, set("radius"), 1),
    light.type === "spot" && slider("Cone", light.outer_cone_angle ?? 45, set("outer_cone_angle"), CONE),
  ];
}

function chooseLight(key) {
  chosenLight = key;
  build();
}

function addLight() {
  let key = "light";
  for (let n = 2; own(state.document.lights, key); n++) key = `light ${n}`;
  const intensity = Number((2 * distanceOf(state.camera) ** 2).toPrecision(2));
  edit({ lights: { [key]: { type: "point", position: state.camera.position, intensity } } });
  chooseLight(key);
}

function lightsSection() {
  const keys = Object.keys(state.document.lights ?? {});
  if (!keys.includes(chosenLight)) chosenLight = keys[0];
  return section(
    "Lights",
    keys.length
      ? [choice("Light", chosenLight, chooseLight, keys.map((key) => [key, key])), ...lightControls(chosenLight)]
      : hint("There is no point, spot or sun light. A surface that glows has its emission in its material."),
    el("button", { onclick: addLight }, icon("plus"), "Add a light at the camera"),
  );
}

function build() {
  keepPicture();
  fill(panel, state.document && [environmentSection(), lightsSection()]);
}

export function lightPanel() {
  on("document", () => {
    picture = null;
    build();
  });
  return panel;
}
