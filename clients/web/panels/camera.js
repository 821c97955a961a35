// The lens, and the cameras of the scene's files.

import { diagonalOf, distanceOf } from "../core/orbit.js";
import { on, state, update } from "../core/state.js";
import { cameraKeys, frameAll, resetCamera, setCamera } from "../core/view.js";
import { choice, section, slider } from "../ui/controls.js";
import { el, fill } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

const PROJECTIONS = [["perspective", "Perspective"], ["orthographic", "Orthographic"], ["panoramic", "Panoramic"]];

const panel = el("div");
let rows = null;

function shownValues() {
  const { camera } = state;
  const { name = null, position } = cameraKeys();
  return { ...camera, name: position ? null : name, focus_distance: camera.focus_distance ?? distanceOf(camera) };
}

function build() {
  const values = shownValues();
  const set = (key) => (value) => setCamera({ [key]: value });
  const names = state.scene.cameras ?? [];
  const reach = Math.max(distanceOf(state.camera), values.focus_distance);
  rows = {
    name: choice("Camera", values.name, (name) => setCamera(name === null ? { position: state.camera.position } : { name }), [
      [null, "Free"],
      ...names.map((name) => [name, name]),
    ]),
    projection: choice("Projection", values.projection, (projection) => setCamera({ projection, intrinsics: null }), PROJECTIONS),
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
    ),
    section(
      "Depth of field",
      rows.aperture,
      rows.focus_distance,
      el("button", { onclick: () => update({ tool: "focus" }) }, icon("focus"), "Pick the focus in the picture"),
    ),
  );
}

export function cameraPanel() {
  on("document", () => (rows = null));
  on("camera", () => {
    if (!state.camera || !state.scene) return;
    if (!rows) return build();
    const values = shownValues();
    for (const [key, row] of Object.entries(rows)) row.show(values[key]);
  });
  return panel;
}
