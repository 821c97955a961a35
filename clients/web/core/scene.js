// The open scene: loading, switching, editing, and getting it back after a restart of the daemon.

import { formatSeconds } from "./format.js";
import { link } from "./link.js";
import { recall, remember } from "./memory.js";
import { Coalescer, applyPatch, joinPatches, own } from "./patch.js";
import { emit, on, report, state, update } from "./state.js";
import { runTask } from "./task.js";
import { upload } from "./upload.js";
import { closeView, forgetCamera, openView, setSettings } from "./view.js";

const TTL_SECONDS = 3600; // How long a scene that this page loads stays once nothing uses it.
const POLL_MS = 2000;
const STAGES = { reading: "Reading the files", building: "Building the scene" };

let wanted = recall("scene"); // The scene to show whenever the daemon has it.
let activity = 0; // Rises with each switch and edit, so that an answer from before it is ignored.
let opening = 0;
const sources = new Map(); // How to load each of this page's scenes again: {params, files, edits, editFiles}.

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

/** The patch shows at once in `state.document`, and is undone if the daemon refuses it. */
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

/** Gives the `document` or `patch` under `key`, with the `files` that it needs from the Map `given`. */
async function uploadFor(key, document, given, task) {
  if (!given) return { [key]: document };
  const { documents, files } = await upload({ documents: [document] }, given, task);
  return { [key]: documents[0], files };
}

async function uploadSource({ params, files: given }, task) {
  if (params.document) return uploadFor("document", params.document, given, task);
  if (!given) return params;
  const { path, files } = await upload({ path: params.path }, given, task);
  return { path, files };
}

/** An edit of the open scene that names files of the Map `given`. */
export async function editWithFiles(title, patch, given) {
  const name = state.scene.scene;
  await runTask(`Opening ${title}`, `${title} could not be opened`, async (task) => {
    await edits.settled();
    const params = await uploadFor("patch", patch, given, task);
    task.progress(STAGES.reading);
    await task.connection.call("scene.edit", { scene: name, ...params });
    const source = sources.get(name);
    if (source) {
      source.edits = joinPatches(source.edits, patch);
      source.editFiles = new Map([...(source.editFiles ?? []), ...given]);
    }
    await openScene(name);
  });
}

/**
 * Loads `source` as the scene `name`, and opens it. `source.params` has the `path` or `document` of
 * `scene.load` and perhaps `studio`, and `source.edits` is a patch to apply afterwards. `source.files` and
 * `source.editFiles` are Maps of paths to the Files that those two may name.
 */
export async function loadScene(name, source, { keepCamera = false } = {}) {
  const loaded = await runTask(`Opening ${name}`, `${name} could not be opened`, async (task) => {
    const params = { scene: name, ttl: TTL_SECONDS, progress: true, ...source.params };
    Object.assign(params, await uploadSource(source, task));
    task.progress(STAGES.reading);
    const { warnings } = await task.connection.call("scene.load", params, ({ stage, elapsed }) =>
      task.progress(`${STAGES[stage] ?? "Working"}, ${formatSeconds(elapsed)}`),
    );
    if (source.edits) {
      const edit = await uploadFor("patch", source.edits, source.editFiles, task);
      await task.connection.call("scene.edit", { scene: name, ...edit });
    }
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
