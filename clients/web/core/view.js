// The page's own view on the daemon: its size, settings, camera and subscription.

import { Failure } from "./connection.js";
import { lightGroups } from "./document.js";
import { link } from "./link.js";
import { recall, remember } from "./memory.js";
import { poseOf } from "./orbit.js";
import { Coalescer } from "./patch.js";
import { on, report, state, update } from "./state.js";

const TTL_SECONDS = 60;
const PRIORITY = 4;
const MAX_PIXEL_RATIO = 2;
const MAX_PIXELS = 3840 * 2160;
const KEPT_PASSES = ["albedo", "normal", "motion", "alpha", "variance"];
const LOBES = ["diffuse", "glossy", "transmission", "volume"];

export const LOBE_PASSES = [
  ...LOBES.flatMap((lobe) => [`${lobe}_direct`, `${lobe}_indirect`]),
  "emission",
  "background",
];
export const groupPasses = () => lightGroups().map((group) => `light:${group}`);
export const isShareOfColor = (pass) => LOBE_PASSES.includes(pass) || pass.startsWith("light:");

let name = null; // Null while there is no view.
let area = { width: 640, height: 360 }; // The canvas's size, in CSS pixels.
const cameras = new Map(recall("cameras", [])); // For each scene, the camera keys that the user has set.
let posing = null; // A promise that is pending while the page waits for the daemon's resolved camera.

Object.assign(state.settings, recall("settings"));
Object.assign(state.display, recall("display"));
Object.assign(state.output, recall("output"));

export const viewName = () => name;
export const cameraKeys = () => cameras.get(state.scene?.scene) ?? {};
export const renderScale = () => state.display.scale ?? (state.hello?.device === "cpu" ? 0.5 : 1);

export function pictureSize() {
  const { gate, fullSize } = state.output;
  const most = Math.min(MAX_PIXELS, state.hello?.limits?.max_pixels ?? Infinity);
  const density = Math.min(devicePixelRatio, MAX_PIXEL_RATIO) * renderScale();
  const { width, height } = gate ? state.output : area;
  const wanted = !gate ? density : fullSize ? 1 : Math.min(1, (density * area.width) / width);
  const ratio = Math.min(wanted, Math.sqrt(most / (width * height)));
  const pixels = (side) => Math.max(1, Math.floor(side * ratio));
  return { width: pixels(width), height: pixels(height) };
}

/** The size of a saved picture. */
export const outputSize = () =>
  state.output.gate ? { width: state.output.width, height: state.output.height } : pictureSize();

/** Open Image Denoise keeps up with a preview only on a card. */
export const canPreviewWithOidn = () => state.hello?.oidn_device === "cuda";

/** The output keys for what is on the canvas. */
export function shownOutput() {
  const { aov, denoise, denoiser } = state.display;
  if (!denoise || aov !== "color") return { aov, denoise: false };
  return { aov, denoise: denoiser === "oidn" && canPreviewWithOidn() ? "oidn" : true };
}

const passes = () => [state.display.aov].filter((pass) => KEPT_PASSES.includes(pass) || isShareOfColor(pass));

const showsLostGroup = () => state.display.aov.startsWith("light:") && !groupPasses().includes(state.display.aov);

async function isUnloaded(scene) {
  const status = await link.live.call("status").catch(() => null);
  return status?.scenes.every((entry) => entry.scene !== scene);
}

const changes = new Coalescer(async (change) => {
  const view = name;
  if (!view) return;
  const { scene } = state.scene;
  try {
    const { camera } = await link.live.call("view.set", { view, scene, ...change });
    if (view === name && !changes.waiting?.camera) update({ camera });
  } catch (error) {
    // A scene that another client has unloaded gets a notice of its own.
    if (!(await isUnloaded(scene)) && view === name) report("The view could not be changed", error);
  }
});

function subscribe() {
  return link.live.call("frame.subscribe", {
    view: name,
    format: "jpeg",
    encoding: "binary",
    max_fps: 60,
    max_in_flight: 2,
    ...shownOutput(),
  });
}

export function closeView() {
  if (name) link.live.call("view.delete", { view: name }).catch(() => {});
  name = changes.waiting = null;
}

/** Starts a view on the open scene, with the camera that the user last had there. */
export async function openView() {
  closeView();
  const random = crypto.getRandomValues(new Uint32Array(2));
  const view = (name = `viewer-${random[0].toString(36)}${random[1].toString(36)}`);
  const keys = cameraKeys();
  if (keys.name !== undefined && !state.scene.cameras?.includes(keys.name)) delete keys.name;
  const { camera } = await link.live.call("view.set", {
    view,
    scene: state.scene.scene,
    ttl: TTL_SECONDS,
    priority: PRIORITY,
    passes: passes(),
    camera: keys,
    ...pictureSize(),
    ...state.settings,
  });
  if (view !== name) return;
  update({ camera });
  await subscribe();
}

export function resize(width, height) {
  if (width < 1 || height < 1) return;
  area = { width, height };
  changes.push(pictureSize());
}

export function setSettings(keys) {
  update({ settings: { ...state.settings, ...keys } });
  changes.push(keys);
}

export function setOutput(keys) {
  update({ output: { ...state.output, ...keys } });
  changes.push(pictureSize());
}

export async function setDisplay(keys) {
  update({ display: { ...state.display, ...keys } });
  // The view may be about to lose the pass that is being sent.
  if (name) link.live.call("frame.unsubscribe", { view: name }).catch(() => {});
  changes.push({ ...pictureSize(), passes: passes() });
  await changes.settled();
  if (name) await subscribe().catch((error) => report("That cannot be shown", error));
}

/** `request` must not reject. */
function expectPose(request) {
  const mine = (posing = request.then(() => {
    if (posing === mine) posing = null;
  }));
}

export function setCamera(keys) {
  if (!name || !state.camera) return;
  if (keys.position) keys = { ...keys, parent: null }; // The page's poses are in the world.
  const restarts = keys.name !== undefined;
  if (restarts) delete changes.waiting?.camera;
  cameras.set(state.scene.scene, { ...(restarts ? {} : cameraKeys()), ...keys });
  changes.push({ camera: keys });
  if (restarts) expectPose(changes.settled());
  update({ camera: { ...state.camera, ...keys } });
}

/** `how` is one of the moves in orbit.js. */
export async function moveCamera(how, ...amounts) {
  while (posing) await posing;
  if (state.camera) setCamera(how(state.camera, ...amounts));
}

export function forgetCamera(scene) {
  cameras.delete(scene);
}

export function resetCamera() {
  if (!name) return;
  forgetCamera(state.scene.scene);
  expectPose(openView().catch((error) => report("The camera could not be reset", error)));
}

/** A request on the view, after the changes that are on their way. */
export async function callOnView(method, params, connection = link.live) {
  await changes.settled();
  if (!name) throw new Failure("not_found", "No scene is open.");
  return connection.call(method, { view: name, scene: state.scene.scene, ...params });
}

export function frameAll() {
  expectPose(
    callOnView("camera.move", { frame: true })
      .then((camera) => setCamera(poseOf(camera)))
      .catch((error) => report("The scene could not be framed", error)),
  );
}

/** The pixel of the view at a point, whose `x` and `y` go from 0 to 1 across the picture. */
export function pixelAt(x, y) {
  const { width, height } = pictureSize();
  const pixel = (share, count) => Math.max(0, Math.min(Math.floor(share * count), count - 1));
  return [pixel(x, width), pixel(y, height)];
}

/** Takes a point as `pixelAt` does. Nothing is hit outside the picture. */
export async function pick(x, y) {
  if (Math.min(x, y) < 0 || Math.max(x, y) > 1) return { hit: false };
  const [column, row] = pixelAt(x, y);
  return callOnView("pick", { x: column, y: row });
}

/** The camera's keys, for a `render` of the picture that the view shows. `matrix` only repeats the others. */
export function cameraForRequest(camera = state.camera) {
  const { matrix: _, ...keys } = camera;
  return keys;
}

export function acknowledge({ view, sequence }) {
  if (view === name) link.live.call("frame.ack", { view, sequence }).catch(() => {});
}

on("document edit", () => state.document && showsLostGroup() && setDisplay({ aov: "color" }));

addEventListener("pagehide", () => {
  remember("cameras", [...cameras]);
  remember("settings", state.settings);
  remember("display", state.display);
  remember("output", state.output);
  closeView();
  link.live.close(); // If the page comes back from the browser's cache, it reconnects.
});
