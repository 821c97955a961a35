// The open scene: loading, switching, and getting it back after a restart of the daemon.

import {
  adoptOthersEdits,
  currentActivity,
  describe,
  editsSettled,
  forgetEdits,
  hasOthersEdits,
  hasUnsavedEdits,
  isSendingEdits,
  namedFiles,
  noteActivity,
  recordOf,
  restructure,
} from "./editing.js";
import { baseName, formatSeconds } from "./format.js";
import { link } from "./link.js";
import { recall, remember } from "./memory.js";
import { difference, own } from "./patch.js";
import { emit, on, report, state, update } from "./state.js";
import { runTask } from "./task.js";
import { sendAll, upload } from "./upload.js";
import { closeView, forgetCamera, openView, setSettings } from "./view.js";

const TTL_SECONDS = 3600; // How long a scene that this page loads stays once nothing uses it.
const POLL_MS = 2000;
const STAGES = { reading: "Reading the files", building: "Building the scene" };

let wanted = recall("scene"); // The scene to show whenever the daemon has it.
let opening = 0;
const sources = new Map(); // How to load each of this page's scenes again: {params, files, edits, editFiles}.

/** photonctl and photond-cluster name the scenes of their jobs so. An edit of one would fail its job. */
export const belongsToJob = (name) => /^photon(ctl|d)-[0-9a-f]{16,}$/.test(name);

function want(name) {
  wanted = name;
  remember("scene", name);
}

function close() {
  noteActivity();
  closeView();
  update({ scene: null, document: null, selection: null, camera: null, frame: null });
}

/** `warnings` are those of a load, some of which the daemon gives only once. */
export async function openScene(name, warnings = null) {
  opening++;
  try {
    await editsSettled();
    const mine = noteActivity();
    const description = await describe(name);
    if (mine !== currentActivity() && name !== state.scene?.scene) return;
    if (warnings) description.scene.warnings = warnings;
    const same = name === state.scene?.scene;
    want(name);
    closeView();
    if (!description.scene.duration) setSettings({ time: null, frame: null, frame_rate: null });
    adoptOthersEdits(description);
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

/** A folder for new files in which none takes the place of one that the scene has, or had before an undo. */
function freeFolder(paths) {
  const { brought, added } = recordOf();
  const named = namedFiles(state.document);
  const isTaken = (path) =>
    named.has(path) || own(brought, path) || [...added.values()].some(({ files }) => files.has(path));
  let folder = "";
  for (let n = 2; paths.some((path) => isTaken(folder + path)); n++) folder = `${n}/`;
  return folder;
}

/**
 * An edit of the open scene that brings in the file `path`. `patchFor(path)` makes the patch, with the path that
 * the scene is to know it by. `given` is a Map of paths to Files, or null for a file on the node.
 */
export function editWithFile(path, given, patchFor) {
  const title = baseName(path);
  return runTask(`Opening ${title}`, `${title} could not be opened`, async (task) => {
    const folder = given ? freeFolder([...given.keys()]) : "";
    const files = given && new Map([...given].map(([name, file]) => [folder + name, file]));
    const { patch, files: hashes } = await uploadFor("patch", patchFor(folder + path), files, task);
    if (given) recordOf().added.set([...namedFiles(patch)][0], { files, hashes });
    task.progress(STAGES.reading);
    await restructure(`opening ${title}`, patch, task.connection);
  });
}

/** Gives a scene that was loaded again the document that the page last saw. */
async function repeatEdits(name, task) {
  const { document, added } = recordOf(name);
  const patch = difference((await describe(name, task.connection)).document, document);
  const files = {};
  for (const { files: given, hashes } of added.values()) {
    // All are sent, since an undo may want a file that the document does not name now.
    await sendAll(new Map([...given].filter(([path]) => own(hashes, path))), task);
    Object.assign(files, hashes);
  }
  if (patch) await task.connection.call("scene.edit", { scene: name, patch, files });
}

/**
 * Loads `source` as the scene `name`, and opens it. `source.params` has the `path` or `document` of
 * `scene.load` and perhaps `studio`, and `source.edits` is a patch to apply afterwards. `source.files` and
 * `source.editFiles` are Maps of paths to the Files that those two may name. If `restoring`, the
 * scene gets the page's edits and camera back.
 */
export async function loadScene(name, source, { restoring = false } = {}) {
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
    if (restoring) {
      await repeatEdits(name, task);
    } else {
      forgetCamera(name);
      forgetEdits(name);
    }
    await openScene(name, source.edits || restoring ? null : warnings);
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
  await link.work
    .call("scene.unload", { scene: name })
    .catch((error) => report(`${name} could not be unloaded`, error));
  sources.delete(name);
  forgetEdits(name);
  poll();
}

async function listScenes() {
  const { scenes } = await link.live.call("status");
  if (JSON.stringify(scenes) !== JSON.stringify(state.scenes)) update({ scenes });
  return scenes.find(({ scene }) => scene === wanted);
}

async function follow(activity) {
  const description = await describe(wanted);
  if (activity === currentActivity()) adoptOthersEdits(description);
}

/** Follows what other clients do to the scenes. */
async function poll() {
  const quiet = () => !isSendingEdits() && !opening && !state.task;
  const before = quiet() ? currentActivity() : null;
  try {
    const entry = await listScenes();
    if (before !== currentActivity() || !quiet()) return;
    if (entry && !state.scene) await openScene(wanted);
    else if (entry && hasOthersEdits(entry.hash)) await follow(before);
    else if (!entry && state.scene) lose(`Another client unloaded ${wanted}.`);
  } catch {
    // The next poll tries again.
  }
}

function lose(why) {
  close();
  emit("notice", { title: "The scene is gone", detail: `${why} It will show again when it is back.` });
  if (hasUnsavedEdits(wanted)) emit("stranded", wanted);
}

async function restore() {
  opening++;
  try {
    if (await listScenes()) return await openScene(wanted);
    if (sources.has(wanted) && (await loadScene(wanted, sources.get(wanted), { restoring: true }))) return;
    if (state.link !== "online") return;
    if (state.scene) return lose(`The daemon no longer has ${wanted}.`);
    const first =
      state.scenes.find(({ scene }) => scene === "default") ?? state.scenes.find(({ scene }) => !belongsToJob(scene));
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
