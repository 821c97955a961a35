// The pixel probe: one pixel's linear values, and what is there. It follows edits until it is closed.

import { formatCount } from "../core/format.js";
import { oneAtATime, pixelOf } from "../core/inspect.js";
import { on, report, state } from "../core/state.js";
import { dot } from "../core/vector.js";
import { cameraForRequest, isShareOfColor, pick, pictureSize, pixelAt, shownOutput } from "../core/view.js";
import { iconButton } from "./controls.js";
import { $, el, fill } from "./dom.js";

const LUMINANCE = [0.2126, 0.7152, 0.0722];
const MIDDLE_GREY = 0.18;

const card = $("#probe");
const marker = $("#probed");
let point = null; // [x, y], from 0 to 1 across the picture.
let measured = null; // Which picture the card describes.

const digits = (x) => String(Number(x.toPrecision(4)));
const line = (term, ...texts) => [
  el("dt", {}, term),
  el(
    "dd",
    {},
    texts.map((text) => el("span", { title: text }, text)),
  ),
];

function close() {
  point = null;
  card.hidden = marker.hidden = true;
}

function valueLines(aov, { values, isWhole }) {
  if (isWhole) return line("Value", ...values.map(String));
  if (aov !== "color" && !isShareOfColor(aov)) return line("Value", ...values.map(digits));
  const luminance = dot(LUMINANCE, values);
  const stops = Math.log2(luminance / MIDDLE_GREY);
  const exposure = luminance > 0 ? [`${stops < 0 ? "−" : "+"}${Math.abs(stops).toFixed(1)} stops`] : [];
  return [
    ...line("Linear RGB", ...values.slice(0, 3).map(digits)),
    ...line("Luminance", digits(luminance), ...exposure),
  ];
}

function surfaceLines({ hit, object, material, depth, position, normal }) {
  if (!hit) return line("Shows", "The background");
  return [
    line("Object", object),
    material === null ? [] : line("Material", material),
    depth === null ? [] : line("Depth", digits(depth)),
    line("Position", ...position.map(digits)),
    line("Normal", ...normal.map((x) => (x + 0).toFixed(3).replace("-0.000", "0.000"))),
  ].flat();
}

const measure = oneAtATime(async () => {
  const [mine, { frame }] = [point, state];
  if (!mine || !frame) return;
  const pixel = pixelAt(...mine);
  const { aov } = shownOutput();
  const settings = { ...state.settings, ...pictureSize(), camera: cameraForRequest() };
  try {
    const [value, surface] = await Promise.all([pixelOf(pixel, aov, settings), pick(...mine)]);
    if (point !== mine) return;
    const title = el("h3", {}, `Pixel ${pixel.join(", ")} `, el("small", {}, formatCount(value.spp, "sample")));
    fill(
      card,
      el("header", {}, title, iconButton("close", "Close the probe", close)),
      el("dl", {}, valueLines(aov, value), surfaceLines(surface)),
    );
    card.hidden = false;
  } catch (error) {
    close();
    report("The pixel could not be read", error);
  }
});

export function probeAt(x, y) {
  if (Math.min(x, y) < 0 || Math.max(x, y) > 1) return close();
  point = [x, y];
  Object.assign(marker.style, { left: `${100 * x}%`, top: `${100 * y}%` });
  marker.hidden = false;
  measure();
}

export function startProbe() {
  on("escape", close);
  on("frame", () => {
    if (!state.frame) return close();
    const { view, epoch, aov, target_spp: samples } = state.frame;
    const picture = JSON.stringify([view, epoch, aov, samples]);
    if (picture !== measured) measure();
    measured = picture;
  });
}
