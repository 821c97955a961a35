// The open scene: loading, switching, editing, and getting it back after a restart of the daemon.

import { formatSeconds } from "./format.js";
import { link } from "./link.js";
import { recall, remember } from "./memory.js";
import { Coalescer, applyPatch, joinPatches, own } from "./patch.js";
import { emit, on, report, state, update } from "./state.js";
import { runTask } from "./task.js";
import { upload } from "./upload.js";
import { closeView, forgetCamera, openView, setSettings } from "./view.js";

const TTL_SECONDS = 3600; // Of a scene that this page loads, once nothing uses it.
const POLL_MS = 2000;
const STAGES = { reading: "Reading the files", building: "Building the scene" };

let wanted = recall("scene"); // The scene to show whenever the daemon has it.
let activity = 0; // Rises with each switch and edit, so that an answer from before it is ignored.
let opening = 0;
const sources = new Map(); // Of the scenes that this page loaded: {params, files, edits}.

export const sourceOfScene = () => sources.get(state.scene?.scene);

const edits = new Coalescer(async (patch) => {
  const name = state.scene?.scene;
  if (!name) return;
  try {
    const scene = await link.work.call("scene.edit", { scene: name, patch });
    const source = sources.get(name);
    if (source) source.edits = joinPatches(source.edits, patch);
    if (name === state.scene?.scene) update({ scene });
  } catch (error) {
    report("The edit was refused", error);
    edits.waiting = null;
    await refresh().catch(() => {});
  }
});

/** Shows at once in `state.document`, and is taken back if the daemon refuses it. */
export function edit(patch) {
  activity++;
  applyPatch(state.document, patch);
  edits.push(patch);
  emit("edit", patch);
}

async function describe(name) {
  const [scene, { document }] = await Promise.all([
    link.work.call("scene.edit", { scene: name, patch: {} }),
    link.work.call("scene.get", { scene: name }),
  ]);
  return { scene, document };
}

function survivingSelection({ objects, materials }) {
  const { object = null, material = null } = state.selection ?? {};
  const gone = (object !== null && !own(objects, object)) || (material !== null && !own(materials, material));
  return gone ? null : state.selection;
}

async function refresh() {
  const before = activity;
  const { scene, document } = await describe(state.scene.scene);
  if (before === activity) update({ scene, document, selection: survivingSelection(document) });
}

function want(name) {
  wanted = name;
  remember("scene", name);
}

function close() {
  activity++;
  closeView();
  update({ scene: null, document: null, selection: null, camera: null, frame: null });
}

/** `warnings` are those of a load, some of which the daemon gives only once. */
export async function openScene(name, warnings = null) {
  opening++;
  try {
    await edits.settled();
    const mine = ++activity;
    const { scene, document } = await describe(name);
    if (mine !== activity && name !== state.scene?.scene) return;
    if (warnings) scene.warnings = warnings;
    const same = name === state.scene?.scene;
    want(name);
    closeView();
    if (!scene.duration) setSettings({ time: null });
    update({ scene, document, selection: same ? survivingSelection(document) : null });
    if (!same) update({ camera: null, frame: null });
    await openView();
  } catch (error) {
    report(`${name} could not be shown`, error);
  } finally {
    opening--;
  }
}

/**
 * Loads `source` as the scene `name`, and opens it. `source.params` are those of `scene.load`,
 * `source.files` is a Map of paths to Files, and `source.edits` a patch to apply afterwards.
 */
export async function loadScene(name, source, { keepCamera = false } = {}) {
  const loaded = await runTask(`Opening ${name}`, `${name} could not be opened`, async (task) => {
    const params = { scene: name, ttl: TTL_SECONDS, progress: true, ...source.params };
    if (source.files) params.files = await upload(source.files, task);
    task.progress(STAGES.reading);
    const { warnings } = await task.connection.call("scene.load", params, ({ stage, elapsed }) =>
      task.progress(`${STAGES[stage] ?? "Working"}, ${formatSeconds(elapsed)}`),
    );
    if (source.edits) await task.connection.call("scene.edit", { scene: name, patch: source.edits });
    sources.set(name, source);
    if (!keepCamera) forgetCamera(name);
    await openScene(name, source.edits ? null : warnings);
    return true;
  });
  poll();
  return loaded ?? false;
}

export async function unloadScene(name) {
  const wasOpen = name === state.scene?.scene;
  if (wasOpen) {
    close();
    want(null);
  }
  await link.work.call("scene.unload", { scene: name }).catch((error) => report(`${name} could not be unloaded`, error));
  sources.delete(name);
  poll();
}

async function listScenes() {
  const { scenes } = await link.live.call("status");
  if (JSON.stringify(scenes) !== JSON.stringify(state.scenes)) update({ scenes });
  return scenes.find(({ scene }) => scene === wanted);
}

/** Follows what other clients do to the scenes. */
async function poll() {
  const quiet = () => !edits.busy && !opening && !state.task;
  const before = quiet() ? activity : null;
  try {
    const entry = await listScenes();
    if (before !== activity || !quiet()) return;
    if (entry && !state.scene) await openScene(wanted);
    else if (entry && entry.hash !== state.scene.hash) await refresh();
    else if (!entry && state.scene) lose(`Another client unloaded ${wanted}.`);
  } catch {
    // The next poll tries again.
  }
}

function lose(why) {
  close();
  emit("notice", { title: "The scene is gone", detail: `${why} It will show again when it is back.` });
}

async function restore() {
  opening++;
  try {
    if (await listScenes()) return await openScene(wanted);
    if (sources.has(wanted) && (await loadScene(wanted, sources.get(wanted), { keepCamera: true }))) return;
    if (state.link !== "online") return;
    if (state.scene) return lose(`The daemon no longer has ${wanted}.`);
    const first = state.scenes.find(({ scene }) => scene === "default") ?? state.scenes[0];
    if (first && wanted === null) await openScene(first.scene);
  } catch (error) {
    report("The scene could not be restored", error);
  } finally {
    opening--;
  }
}

/** For the last event of a subscription: the view was deleted, or has stopped on an error. */
export async function viewEnded(error) {
  if (error.data?.kind !== "not_found") return report("Rendering stopped", error);
  if (await listScenes().catch(() => null)) await openScene(wanted);
}

export function followScenes() {
  on("link", () => state.link === "online" && restore());
  setInterval(() => state.link === "online" && !document.hidden && poll(), POLL_MS);
}
