// Edits of the open scene's document: sending them in order, and undoing them.

import { History } from "./history.js";
import { link } from "./link.js";
import { applyPatch, difference, inverseOf, isMap, joinAll, overlap, own } from "./patch.js";
import { emit, report, state, update } from "./state.js";

const PLACED_TABLES = ["objects", "lights", "media"];

/** What the page knows of a scene, which outlasts a switch to another and a restart of the daemon. */
class Record {
  history = new History();
  document = null;
  isBehind = false; // Whether another client has changed the scene since `document` was read.
  held = {}; // The hash of each upload that the scene has now, by its path.
  brought = {}; // The same for each that it ever had, less those of `added`.
  added = new Map(); // For each path that this page put in the document: {files, hashes} of its uploads.
}

const records = new Map();
let activity = 0; // Rises with each switch and edit, so that an answer from before it is ignored.
let queue = [];
let sending = null; // A promise, while the queue is being sent.
let isRestructuring = false;
let turn = Promise.resolve(); // Undoing, redoing and restructuring happen one at a time.

export function recordOf(name = state.scene?.scene) {
  if (!records.has(name)) records.set(name, new Record());
  return records.get(name);
}

export const forgetEdits = (name) => records.delete(name);
export const hasUnsavedEdits = (name) => records.get(name)?.history.unsaved ?? false;
export const hasAnyUnsavedEdits = () => [...records.keys()].some(hasUnsavedEdits);
export const editsSettled = () => sending ?? Promise.resolve();
export const isSendingEdits = () => sending !== null || isRestructuring;
export const currentActivity = () => activity;
export const noteActivity = () => ++activity;

/** Whether the open scene, which has `hash` in the daemon, holds changes that the page has not seen. */
export const hasOthersEdits = (hash) => recordOf().isBehind || hash !== state.scene.hash;

/** The paths of the files that a document or a patch names. */
export function namedFiles(value, found = new Set()) {
  for (const [key, member] of Object.entries(value)) {
    if (isMap(member)) namedFiles(member, found);
    else if (key === "faces" && Array.isArray(member)) member.forEach((path) => found.add(path));
    else if (typeof member === "string" && (key === "file" || /\.npy$/i.test(member))) found.add(member);
  }
  return found;
}

/** The daemon lets go of uploads that a scene stops using, so a patch that names a file offers them again. */
function paramsOf(scene, patch) {
  const { brought, added } = recordOf(scene);
  const named = [...namedFiles(patch)];
  const files = Object.assign({}, ...named.map((path) => added.get(path)?.hashes ?? brought));
  return { scene, patch, ...(Object.keys(files).length && { files }) };
}

/** The hash after an edit would hide what another client did just before it, so the edit first expects the last hash. */
async function sendPatch(name, patch, connection = link.work) {
  const params = paramsOf(name, patch);
  const scene = await connection.call("scene.edit", { ...params, if_hash: state.scene?.hash }).catch((error) => {
    if (error.kind !== "conflict") throw error;
    recordOf(name).isBehind = true;
    return connection.call("scene.edit", params);
  });
  if (name === state.scene?.scene) update({ scene });
}

export async function describe(name, connection = link.work) {
  const [scene, { hash, document, files = {} }] = await Promise.all([
    connection.call("scene.edit", { scene: name, patch: {} }),
    connection.call("scene.get", { scene: name }),
  ]);
  return { scene: { ...scene, hash }, document, files };
}

function survivingSelection({ objects, materials, lights }) {
  const { object = null, material = null, light = null } = state.selection ?? {};
  const isGone = (table, key) => key !== null && !own(table, key);
  return isGone(objects, object) || isGone(materials, material) || isGone(lights, light) ? null : state.selection;
}

/** Shows what `describe` gave. */
function adopt({ scene, document, files }) {
  const record = recordOf(scene.scene);
  const isAdded = (path) => [...record.added.values()].some(({ hashes }) => own(hashes, path));
  Object.assign(record, { document, held: files, isBehind: false });
  record.brought = {
    ...record.brought,
    ...Object.fromEntries(Object.entries(files).filter(([path]) => !isAdded(path))),
  };
  update({ scene, document, selection: scene.scene === state.scene?.scene ? survivingSelection(document) : null });
  emit("history");
}

/** Takes in changes from elsewhere. One that overwrites the page's own edits becomes a step, so that they can be had back. */
export function adoptOthersEdits(description) {
  const { document: before, history } = recordOf(description.scene.scene);
  const patches = [...history.undoable, ...history.redoable].flatMap((step) => step.patches);
  const change = patches.length > 0 && difference(before, description.document);
  if (change && patches.some((patch) => overlap(patch, change))) {
    if (history.unsaved)
      emit("notice", {
        title: "Your edits were changed from elsewhere",
        detail: "Undo brings them back.",
        error: true,
      });
    history.recordAlone("a change from elsewhere", difference(description.document, before));
  }
  adopt(description);
}

/** Reads the open scene's document again, once the page's edits have reached it. */
export async function refresh(onOthersEdits = adoptOthersEdits) {
  const name = state.scene?.scene;
  for (let before = null; name && before !== activity && name === state.scene?.scene; ) {
    await editsSettled();
    before = activity;
    const description = await describe(name);
    if (before !== activity) continue;
    if (hasOthersEdits(description.scene.hash)) onOthersEdits(description);
    else adopt(description);
  }
}

async function recoverFromRefusal(name) {
  await refresh();
  const { history, document } = recordOf(name);
  const changesNothing = (patch) => JSON.stringify(inverseOf(document, patch)) === JSON.stringify(patch);
  history.dropRefused(({ patches }) => patches.every(changesNothing));
  emit("history");
}

async function sendQueue(name) {
  try {
    while (queue.length) await sendPatch(name, queue.shift());
    sending = null;
  } catch (error) {
    report("The edit was refused", error);
    queue = [];
    sending = null;
    recoverFromRefusal(name).catch(() => {});
  }
}

/** Changes `state.document` at once, and the scene in its turn. Gives the patch that takes it back. */
function applyAtOnce(patch) {
  activity++;
  const inverse = inverseOf(state.document, patch);
  applyPatch(state.document, patch);
  queue = joinAll([...queue, patch]);
  sending ??= sendQueue(state.scene.scene);
  emit("edit", patch);
  return inverse;
}

/** As `applyAtOnce`, for a patch whose whole effect only the daemon knows, such as removing a model. */
async function applyAndRead(patch, connection) {
  const name = state.scene.scene;
  activity++;
  isRestructuring = true;
  try {
    await editsSettled();
    const before = structuredClone(recordOf(name).document);
    await sendPatch(name, patch, connection);
    // Others' edits are no part of this step, so they are left for the next poll.
    await refresh(() => update({ document: applyPatch(state.document, patch) }));
    return difference(recordOf(name).document, before) ?? {};
  } finally {
    isRestructuring = false;
  }
}

function labelOf(patch) {
  const [[table, changes]] = Object.entries(patch);
  if (table === "environment" || table === "camera") return `the ${table}`;
  const [[key, change]] = Object.entries(changes);
  const [name] = Object.keys(change);
  return name ? `${name.replaceAll("_", " ")} of ${key}` : `adding ${key}`;
}

/**
 * Changes values. The patch shows at once in `state.document`, and is taken back if the daemon refuses it.
 * Edits join in one step of the history until `endStep`.
 */
export function edit(patch) {
  if (!state.scene || state.link !== "online") return;
  recordOf().history.record(labelOf(patch), applyAtOnce(patch));
  emit("history");
}

export const endStep = () => recordOf().history.endStep();

function inTurn(work) {
  const name = state.scene?.scene;
  const result = turn.then(() => name && name === state.scene?.scene && work(recordOf(name).history));
  turn = result.catch(() => {});
  return result.finally(() => emit("history"));
}

/** Adds or removes entries or files, as one step. It rejects if the daemon refuses. */
export const restructure = (label, patch, connection) =>
  inTurn(async (history) => {
    const inverse = await applyAndRead(patch, connection);
    if (Object.keys(inverse).length) history.recordAlone(label, inverse);
  });

const addsOrRemoves = (patch) =>
  PLACED_TABLES.some((table) => {
    const isNewOrGone = ([key, change]) => change === null || !own(state.document[table], key);
    return patch[table] === null || Object.entries(patch[table] ?? {}).some(isNewOrGone);
  });

const travel = (from, to, failed) =>
  inTurn(async (history) => {
    const step = history[from].at(-1);
    if (!step || state.link !== "online") return;
    const inverses = [];
    for (const patch of step.patches) {
      inverses.unshift(addsOrRemoves(patch) || namedFiles(patch).size ? await applyAndRead(patch) : applyAtOnce(patch));
    }
    if (history[from].at(-1) === step) history.move(from, to, inverses);
    update({ document: state.document, selection: survivingSelection(state.document) });
  }).catch((error) => report(failed, error));

export const undo = () => travel("undoable", "redoable", "That could not be undone");
export const redo = () => travel("redoable", "undoable", "That could not be redone");
