// Draws frames, and keeps the view as large as the canvas: the whole viewport, or the gate within it.

import { viewEnded } from "../core/scene.js";
import { on, report, state, update, watch } from "../core/state.js";
import { acknowledge, resize, viewName } from "../core/view.js";
import { $ } from "./dom.js";

const RESIZE_DELAY_MS = 120;
const GATE_MARGIN = 0.04; // Of the viewport, on each side.

const canvas = $("#picture");
const context = canvas.getContext("2d");
let drawn = Promise.resolve();

// The canvas takes each frame's own size, which may be reduced, and the style sheet scales it.
async function draw({ file, ...frame }) {
  try {
    const bitmap = await createImageBitmap(file);
    if (frame.view === viewName()) {
      if (canvas.width !== bitmap.width) canvas.width = bitmap.width;
      if (canvas.height !== bitmap.height) canvas.height = bitmap.height;
      context.drawImage(bitmap, 0, 0);
      update({ frame });
    }
    bitmap.close();
  } catch (error) {
    report("A frame could not be drawn", error);
  }
  acknowledge(frame);
}

export function showFrame(frame) {
  if (frame.view !== viewName()) return;
  if (frame.error) viewEnded(frame.error);
  else drawn = drawn.then(() => draw(frame));
}

/** The gate has the output's shape, so the view shows just what a render of that size would. */
function fitGate() {
  const { gate, width, height } = state.output;
  const { clientWidth, clientHeight } = $("#viewport");
  const ratio = (1 - 2 * GATE_MARGIN) * Math.min(clientWidth / width, clientHeight / height);
  const side = (pixels) => (gate ? `${Math.max(1, Math.round(pixels * ratio))}px` : "");
  Object.assign($("#gate").style, { width: side(width), height: side(height) });
  $("#gate").classList.toggle("on", gate);
  $("#gate-size").textContent = gate ? `${width} × ${height}` : "";
}

export function startPicture() {
  const measure = () => {
    fitGate();
    resize($("#gate").clientWidth, $("#gate").clientHeight);
  };
  let timer;
  new ResizeObserver(() => {
    fitGate();
    clearTimeout(timer);
    timer = setTimeout(measure, RESIZE_DELAY_MS);
  }).observe($("#viewport"));
  watch("document output", measure); // Opening a scene shows the panels, which resizes the canvas before the view starts.
  on("frame", () => state.frame || context.clearRect(0, 0, canvas.width, canvas.height));
}
