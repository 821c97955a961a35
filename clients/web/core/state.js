// What the page knows, and who is told when a part of it changes.

export const state = {
  link: "connecting", // Or "online", "offline", "locked".
  hello: null,
  scenes: [], // As in `status`.
  scene: null, // The result of `scene.load` or `scene.edit` for the open scene.
  document: null,
  selection: null, // {object, material, light}, of which any may be null, and the `point` that was picked.
  camera: null, // With every key, as the daemon resolved it or as it is about to be.
  frame: null, // The header of the frame on the canvas.
  task: null, // {title, detail, fraction, cancel} of the upload, load or save under way.
  tool: "select", // What a click does; or "focus", "probe", "aim", "highlight".
  handles: "move", // Or "rotate", "scale".
  overlays: true, // Whether the handles, the lights and the outline are drawn.
  keepsAim: false, // Whether a light that is moved turns to the point that it shone at.
  settings: { spp: 256, max_bounces: 12, exposure: 0, tonemap: "neutral", time: null },
  display: { aov: "color", denoise: true, denoiser: "builtin", scale: null },
  output: { width: 1920, height: 1080, gate: false, fullSize: false, frameRate: 24 },
};

const listeners = new Map();

/** Calls `listener` after each change to one of the space-separated `topics`. */
export function on(topics, listener) {
  for (const topic of topics.split(" ")) {
    listeners.set(topic, [...(listeners.get(topic) ?? []), listener]);
  }
}

/** As `on`, and once now. */
export function watch(topics, listener) {
  on(topics, listener);
  listener();
}

export function emit(topic, detail) {
  for (const listener of listeners.get(topic) ?? []) listener(detail);
}

export function update(changes) {
  Object.assign(state, changes);
  for (const topic of Object.keys(changes)) emit(topic);
}

/** Tells the user. A lost connection has its own banner, and a cancellation was their doing. */
export function report(what, error) {
  if (error.kind === "disconnected" || error.kind === "cancelled") return;
  emit("notice", { title: what, detail: error.message, error: true });
}
