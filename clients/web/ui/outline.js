// The line around what the picture shows of the selected object or material.

import { family } from "../core/document.js";
import { maskOf, oneAtATime } from "../core/inspect.js";
import { own } from "../core/patch.js";
import { on, state } from "../core/state.js";
import { cameraForRequest, pictureSize } from "../core/view.js";
import { $ } from "./dom.js";

const MAX_PIXELS = 1 << 21;
const BRIGHT = [244, 181, 86, 255];
const DARK = [20, 14, 4, 150]; // Just outside the bright line, so that it shows on any picture.

const canvas = $("#outline");
let revision = 0; // Rises when an object changes.
let shown = null; // The text of the request whose answer is on the canvas.

/** A pixel for each CSS pixel, unless the picture is far coarser. `intrinsics` are for one size alone. */
function maskSize() {
  const { width, height } = pictureSize();
  const ratio = state.frame.camera.intrinsics
    ? 1
    : Math.min(2, canvas.clientWidth / width, Math.sqrt(MAX_PIXELS / (width * height)));
  return { width: Math.max(1, Math.round(width * ratio)), height: Math.max(1, Math.round(height * ratio)) };
}

function request() {
  const { object = null, material = null } = state.selection ?? {};
  if (!state.overlays || !state.frame || (object ?? material) === null) return null;
  return {
    object,
    material,
    camera: cameraForRequest(state.frame.camera),
    ...maskSize(),
    time: state.settings.time,
    revision,
  };
}

function paint(mask, width, height) {
  const image = new ImageData(width, height);
  for (let y = 0, i = 0; y < height; y++) {
    for (let x = 0; x < width; x++, i++) {
      const inside = mask[i];
      const isEdge =
        (x > 0 && mask[i - 1] !== inside) ||
        (x < width - 1 && mask[i + 1] !== inside) ||
        (y > 0 && mask[i - width] !== inside) ||
        (y < height - 1 && mask[i + width] !== inside);
      if (isEdge) image.data.set(inside ? BRIGHT : DARK, 4 * i);
    }
  }
  Object.assign(canvas, { width, height });
  canvas.getContext("2d").putImageData(image, 0, 0);
}

const clear = () => canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);

const follow = oneAtATime(async () => {
  const [wanted, { selection }] = [request(), state];
  if (JSON.stringify(wanted) === shown) return;
  shown = JSON.stringify(wanted);
  if (!wanted) return clear();
  const { object, material, width, height } = wanted;
  // Descendants inherit the id that marks the object, unless they have their own.
  const marked = (key) => key === object || "id" in own(state.document.objects, key);
  const [table, keys] = object === null ? ["materials", [material]] : ["objects", family(object).filter(marked)];
  // An outline is not worth a message: whatever fails here fails the view too.
  await maskOf(table, keys, wanted).then(
    (mask) => selection === state.selection && state.overlays && paint(mask, width, height),
    clear,
  );
});

export function startOutline() {
  on("document", () => revision++);
  on("edit", (patch) => patch.objects && revision++);
  on("selection overlays", () => {
    shown = null;
    clear();
  });
  on("frame selection overlays", follow);
}
