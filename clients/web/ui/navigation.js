// Mouse, touch and keyboard on the picture.

import { select } from "../core/entries.js";
import { diagonalOf, lookAt, orbit, pan, zoom } from "../core/orbit.js";
import { placeHighlight, placedLight } from "../core/placement.js";
import { emit, on, report, state, update, watch } from "../core/state.js";
import { clamp } from "../core/vector.js";
import { moveCamera, pick, setCamera } from "../core/view.js";
import { $, el } from "./dom.js";
import { probeAt } from "./probe.js";

const DEGREES_PER_PIXEL = 0.3;
const CLICK_SLOP = { mouse: 4, other: 9 }; // Pixels that a click may wander.
const KEY_PIXELS = 16;
const KEY_ZOOM = 1.15;
const LIGHT_TOOLS = ["aim", "highlight"];

export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const clickSlop = ({ pointerType }) => CLICK_SLOP[pointerType] ?? CLICK_SLOP.other;

const viewport = $("#viewport"); // The picture, and what lies around a gate.
const canvas = $("#picture");
const pointers = new Map();
let press = null; // Where a pointer went down, while it may still be a click.

const orbitBy = (dx, dy) => moveCamera(orbit, -dx * DEGREES_PER_PIXEL, dy * DEGREES_PER_PIXEL);
const panBy = (dx, dy) => moveCamera(pan, -dx / canvas.clientHeight, dy / canvas.clientHeight);
const zoomBy = (factor) => moveCamera(zoom, factor, diagonalOf(state.scene?.bounds ?? { min: [0], max: [1] }));

function ripple(x, y) {
  const ring = el("span.ripple", { onanimationend: () => ring.remove() });
  ring.style.left = `${100 * x}%`;
  ring.style.top = `${100 * y}%`;
  canvas.after(ring);
}

/** An action on the selected light, at a picked surface. */
const withLight = (action) => (picked) => {
  const key = state.selection?.light ?? null;
  if (picked.hit && key !== null) action(key, picked);
  emit("dragged");
};

const ACTIONS = {
  select({ hit, object, material, position }) {
    if (!hit) return update({ selection: null });
    select({ object, material, point: position });
    emit("reveal", "materials");
  },
  aim: withLight((key, { position }) => placedLight(key)?.aimAt(position)),
  highlight: withLight(placeHighlight),
  focus({ hit, depth }) {
    if (!hit || !depth) return;
    // With an aperture of 0 everything is sharp, so focusing would seem to do nothing.
    setCamera({ focus_distance: depth, aperture: state.camera.aperture || Number((depth / 80).toPrecision(2)) });
  },
  pivot: ({ hit, position }) => hit && moveCamera(lookAt, position),
};

async function act(action, x, y) {
  if (action === "probe") return probeAt(x, y);
  ripple(x, y);
  try {
    ACTIONS[action](await pick(x, y));
  } catch (error) {
    report("Nothing could be picked there", error);
  }
}

function actAt(action, { clientX, clientY }) {
  const box = canvas.getBoundingClientRect();
  act(action, (clientX - box.left) / box.width, (clientY - box.top) / box.height);
}

function pointerDown(event) {
  viewport.setPointerCapture(event.pointerId);
  const at = { x: event.clientX, y: event.clientY };
  pointers.set(event.pointerId, at);
  press = pointers.size === 1 && event.button === 0 ? at : null;
}

function pointerMove(event) {
  const from = pointers.get(event.pointerId);
  if (!from) return;
  const to = { x: event.clientX, y: event.clientY };
  const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
  if (press && apart(press, to) < clickSlop(event)) return;
  press = null;
  pointers.set(event.pointerId, to);
  viewport.classList.add("dragging");
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  if (pointers.size === 2) {
    const other = [...pointers.values()].find((at) => at !== to);
    panBy(dx / 2, dy / 2);
    zoomBy(Math.max(apart(from, other), 1) / Math.max(apart(to, other), 1));
  } else if (pointers.size === 1) {
    (event.shiftKey || event.buttons & 6 ? panBy : orbitBy)(dx, dy);
  }
}

function pointerUp(event) {
  if (press && event.type === "pointerup") actAt(event.altKey ? "focus" : state.tool, event);
  press = null;
  pointers.delete(event.pointerId);
  viewport.classList.remove("dragging");
}

function wheel(event) {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
  // A pinch on a trackpad comes as a wheel with Ctrl, in small steps.
  zoomBy(Math.exp(clamp(pixels * (event.ctrlKey ? 0.01 : 0.0012), -0.4, 0.4)));
}

const ZOOMS = { "+": 1 / KEY_ZOOM, "=": 1 / KEY_ZOOM, "-": KEY_ZOOM };

function keyDown(event) {
  const { target, key } = event;
  if (!state.scene || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.closest("input, select, dialog")) return;
  const onPicture = target === canvas || target === document.body;
  if (onPicture && ARROWS[key]) (event.shiftKey ? panBy : orbitBy)(...ARROWS[key].map((x) => x * KEY_PIXELS));
  else if (onPicture && key === "Enter") act(state.tool, 0.5, 0.5);
  else if (ZOOMS[key]) zoomBy(ZOOMS[key]);
  else return;
  event.preventDefault();
}

export function startNavigation() {
  viewport.onpointerdown = pointerDown;
  viewport.onpointermove = pointerMove;
  viewport.onpointerup = viewport.onpointercancel = pointerUp;
  viewport.ondblclick = (event) => state.tool === "select" && actAt("pivot", event);
  viewport.oncontextmenu = (event) => event.preventDefault();
  viewport.addEventListener("wheel", wheel, { passive: false });
  addEventListener("keydown", keyDown);
  watch("tool", () => (viewport.dataset.tool = state.tool));
  on("selection", () => LIGHT_TOOLS.includes(state.tool) && update({ tool: "select" }));
}
