// The lens, and the cameras of the scene's files.

import { edit } from "../core/editing.js";
import { diagonalOf, distanceOf } from "../core/orbit.js";
import { replacing } from "../core/patch.js";
import { emit, on, state, update, watch } from "../core/state.js";
import { clamp } from "../core/vector.js";
import { cameraForRequest, cameraKeys, frameAll, resetCamera, setCamera, setOutput } from "../core/view.js";
import { choice, section, slider, toggle, vector } from "../ui/controls.js";
import { el, fill } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

const PROJECTIONS = [
  ["perspective", "Perspective"],
  ["orthographic", "Orthographic"],
  ["panoramic", "Panoramic"],
];
const SIZES = [
  [1280, 720],
  [1920, 1080],
  [2048, 858],
  [2048, 1080],
  [3840, 2160],
  [1080, 1080],
  [1080, 1920],
];
const RATES = [
  [24000 / 1001, "23.976"],
  [24, "24"],
  [25, "25"],
  [30000 / 1001, "29.97"],
  [30, "30"],
  [48, "48"],
  [50, "50"],
  [60, "60"],
];
const MAX_SIDE = 65500;

const output = el("section.group");
const panel = el("div");
let rows = null;

function shownValues() {
  const { camera } = state;
  const { name = null, position } = cameraKeys();
  return { ...camera, name: position ? null : name, focus_distance: camera.focus_distance ?? distanceOf(camera) };
}

function buildOutput() {
  const { width, height, gate, fullSize, frameRate } = state.output;
  const set = (key) => (value) => setOutput({ [key]: value });
  const setSize = (size) => size && setOutput({ width: size[0], height: size[1], gate: true });
  const presets = [...SIZES.map((size) => [size, size.join(" × ")]), [null, "Custom"]];
  const tidy = (side) => clamp(Math.round(side), 1, MAX_SIDE);
  fill(
    output,
    el("h3", {}, "Output"),
    toggle("Camera gate", gate, set("gate")),
    choice("Format", SIZES.find(([w, h]) => w === width && h === height) ?? null, setSize, presets),
    vector("Size", [width, height], setSize, 1, { names: ["width", "height"], tidy }),
    gate && toggle("Full size", fullSize, set("fullSize")),
    choice("Frame rate", frameRate, set("frameRate"), RATES),
  );
}

/** The view's camera is the page's own, so a saved scene has it only after this. */
function keepCamera() {
  const keys = Object.entries(cameraForRequest()).filter(([key, value]) => value !== null && key !== "keyframes");
  edit({ camera: replacing(state.document.camera, Object.fromEntries(keys)) });
  emit("notice", {
    title: "This is now the scene's camera",
    detail: "It is saved with the scene, and Reset returns to it.",
  });
}

function build() {
  const values = shownValues();
  const set = (key) => (value) => setCamera({ [key]: value });
  const names = state.scene.cameras ?? [];
  const reach = Math.max(distanceOf(state.camera), values.focus_distance);
  rows = {
    name: choice(
      "Camera",
      values.name,
      (name) => setCamera(name === null ? { position: state.camera.position } : { name }),
      [[null, "Free"], ...names.map((name) => [name, name])],
    ),
    projection: choice(
      "Projection",
      values.projection,
      (projection) => setCamera({ projection, intrinsics: null }),
      PROJECTIONS,
    ),
    fov: slider("Field of view", values.fov, set("fov"), { min: 5, max: 120, whole: true, limits: [1, 179] }),
    aperture: slider("Aperture", values.aperture, set("aperture"), { max: reach / 8, curve: 2, limits: [0, 1e12] }),
    focus_distance: slider("Distance", values.focus_distance, set("focus_distance"), {
      max: 2 * reach + diagonalOf(state.scene.bounds) / 2,
      curve: 2,
      limits: [1e-9, 1e12],
    }),
  };
  fill(
    panel,
    section(
      "View",
      names.length > 0 && rows.name,
      rows.projection,
      rows.fov,
      el(
        "div.inline",
        {},
        el("button", { onclick: frameAll }, icon("frame"), "Frame all"),
        el("button", { onclick: resetCamera }, icon("home"), "Reset"),
      ),
      el("button", { onclick: keepCamera }, icon("camera"), "Make this the scene's camera"),
    ),
    output,
    section(
      "Depth of field",
      rows.aperture,
      rows.focus_distance,
      el("button", { onclick: () => update({ tool: "focus" }) }, icon("focus"), "Pick the focus in the picture"),
    ),
  );
}

export function cameraPanel() {
  watch("output", buildOutput);
  on("document", () => (rows = null));
  on("camera", () => {
    if (!state.camera || !state.scene) return;
    if (!rows) return build();
    const values = shownValues();
    for (const [key, row] of Object.entries(rows)) row.show(values[key]);
  });
  return panel;
}
