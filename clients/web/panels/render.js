// How the picture is made and shown.

import { labelOfKey } from "../core/format.js";
import { on, state } from "../core/state.js";
import { LOBE_PASSES, canPreviewWithOidn, groupPasses, renderScale, setDisplay, setSettings } from "../core/view.js";
import { choice, section, slider, toggle } from "../ui/controls.js";
import { el, fill } from "../ui/dom.js";

const TONE_MAPS = [["neutral", "Neutral"], ["agx", "AgX"], ["aces", "ACES"], ["none", "None"]];
const SAMPLES = [1, 4, 16, 64, 256, 1024, 4096, 16384, 65536].map((count) => [count, count.toLocaleString("en")]);
const SCALES = [0.25, 0.5, 0.75, 1, 1.5, 2].map((scale) => [scale, `${100 * scale}%`]);
const DENOISERS = [["builtin", "Built-in"], ["oidn", "Open Image Denoise"]];
const PASSES = [
  ["color", "Colour"],
  ["albedo", "Albedo"],
  ["normal", "Normal"],
  ["depth", "Depth"],
  ["position", "Position"],
  ["object_id", "Objects"],
  ["material_id", "Materials"],
  ["motion", "Motion"],
  ["alpha", "Alpha"],
  ["variance", "Variance"],
];

function passChoices() {
  const groups = groupPasses().map((pass) => [pass, `Light group: ${pass.slice("light:".length)}`]);
  return [PASSES[0], ...groups, ...LOBE_PASSES.map((pass) => [pass, labelOfKey(pass)]), ...PASSES.slice(1)];
}

function content() {
  const setting = (key) => [state.settings[key], (value) => setSettings({ [key]: value })];
  const display = (key, value = state.display[key]) => [value, (next) => setDisplay({ [key]: next })];
  return [
    section(
      "Picture",
      slider("Exposure", ...setting("exposure"), { min: -5, max: 5, limits: [-64, 64] }),
      choice("Tone map", ...setting("tonemap"), TONE_MAPS),
      choice("Pass", ...display("aov"), passChoices()),
    ),
    section(
      "Quality",
      choice("Samples", ...setting("spp"), SAMPLES),
      choice("Render scale", ...display("scale", renderScale()), SCALES),
      slider("Bounces", ...setting("max_bounces"), { max: 32, whole: true, limits: [0, 1024] }),
      toggle("Denoise", ...display("denoise")),
      ...(canPreviewWithOidn() ? [choice("Preview filter", ...display("denoiser"), DENOISERS)] : []),
    ),
  ];
}

export function renderPanel() {
  const panel = el("div");
  let groups = "";
  on("hello display", () => fill(panel, content()));
  on("document edit", () => {
    if (groups !== String(groupPasses())) fill(panel, content());
    groups = String(groupPasses());
  });
  return panel;
}
