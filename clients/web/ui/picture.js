// Draws frames, and keeps the view as large as the canvas.

import { viewEnded } from "../core/scene.js";
import { on, report, state, update } from "../core/state.js";
import { acknowledge, resize, viewName } from "../core/view.js";
import { $ } from "./dom.js";

const RESIZE_DELAY_MS = 120;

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

export function startPicture() {
  const stage = $("#stage");
  const measure = () => resize(stage.clientWidth, stage.clientHeight);
  let timer;
  new ResizeObserver(() => {
    clearTimeout(timer);
    timer = setTimeout(measure, RESIZE_DELAY_MS);
  }).observe(stage);
  on("document", measure); // Opening a scene shows the panels, which resizes the canvas before the view starts.
  on("frame", () => state.frame || context.clearRect(0, 0, canvas.width, canvas.height));
}
