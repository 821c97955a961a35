// Draws the handles over the picture, and lets a pointer or the keyboard drag them.

import { projectionOf } from "../core/projection.js";
import { emit, on, state } from "../core/state.js";
import { along, length, minus } from "../core/vector.js";
import { pick } from "../core/view.js";
import { $, svg } from "./dom.js";
import { shapesOver } from "./handles.js";
import { ARROWS, clickSlop } from "./navigation.js";

const KEY_PIXELS = { plain: 8, fine: 1 };

const overlay = $("#handles");
const drawn = new Map(); // Elements are kept by their shape's id, so that one keeps its focus and its drag.
let drag = null; // {pointerId, start, follow, hasMoved}
let isScheduled = false;

const pickAt = ([x, y]) => pick(x / overlay.clientWidth, y / overlay.clientHeight);

function pointOf({ clientX, clientY }) {
  const { left, top } = overlay.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

function pointerDown(event) {
  const shape = event.target.closest("g")?.shape;
  if (!shape?.grab || event.button !== 0 || drag) return;
  event.stopPropagation();
  overlay.setPointerCapture(event.pointerId);
  const start = pointOf(event);
  drag = { pointerId: event.pointerId, shape, start, follow: shape.grab(start), hasMoved: false };
}

function pointerMove(event) {
  if (drag?.pointerId !== event.pointerId) return;
  const point = pointOf(event);
  if (!drag.hasMoved && length(minus(point, drag.start)) < clickSlop(event)) return;
  drag.hasMoved = true;
  drag.follow(point);
  emit("dragged");
}

/** A light is chosen when it is let go, since on a phone that opens the sheet and so resizes the picture. */
function pointerUp(event) {
  if (drag?.pointerId !== event.pointerId) return;
  const { shape, hasMoved } = drag;
  drag = null;
  if (!hasMoved || shape.id !== `light ${state.selection?.light}`) shape.choose?.();
}

function keyDown(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  draw(); // A handle drags from where the last key left it.
  const { shape } = event.target;
  const arrow = ARROWS[event.key];
  if (arrow && shape.at) {
    const pixels = KEY_PIXELS[event.shiftKey ? "fine" : "plain"];
    shape.grab(shape.at)(
      shape.along ? along(shape.at, shape.along, pixels * (arrow[0] - arrow[1])) : along(shape.at, arrow, pixels),
    );
    emit("dragged");
  } else if (event.key === "Enter" || event.key === " ") {
    shape.choose?.();
  } else {
    return;
  }
  event.preventDefault();
}

function elementFor({ label }) {
  const group = svg("g", label ? { role: "button", tabindex: 0, "aria-label": label } : {});
  if (label) group.appendChild(svg("title")).textContent = label;
  group.append(svg("path", { class: "reach" }), svg("path", { class: "edge" }), svg("path", { class: "line" }));
  return group;
}

function draw() {
  const box = { width: overlay.clientWidth, height: overlay.clientHeight };
  const view = state.overlays && state.frame && state.document && projectionOf(state.frame, box);
  const shapes = view ? shapesOver(view, pickAt) : [];
  const ids = new Set(shapes.map(({ id }) => id));
  for (const [id, group] of drawn) {
    if (!ids.has(id) && drawn.delete(id)) group.remove();
  }
  let previous = null;
  for (const shape of shapes) {
    if (!drawn.has(shape.id)) {
      drawn.set(shape.id, elementFor(shape));
      overlay.insertBefore(drawn.get(shape.id), previous ? previous.nextSibling : overlay.firstChild);
    }
    const group = (previous = drawn.get(shape.id));
    group.setAttribute("class", shape.kind);
    if (group.shape?.path !== shape.path)
      group.querySelectorAll("path").forEach((path) => path.setAttribute("d", shape.path));
    group.shape = shape;
  }
}

function schedule() {
  if (isScheduled) return;
  isScheduled = true;
  requestAnimationFrame(() => {
    isScheduled = false;
    draw();
  });
}

export function startOverlay() {
  overlay.onpointerdown = pointerDown;
  overlay.onpointermove = pointerMove;
  overlay.onpointerup = overlay.onpointercancel = pointerUp;
  overlay.addEventListener("keydown", keyDown);
  overlay.ondblclick = (event) => event.stopPropagation();
  on("frame document selection edit placement handles overlays", schedule);
  new ResizeObserver(schedule).observe($("#gate"));
}
