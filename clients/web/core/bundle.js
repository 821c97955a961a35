// Makes a scene of the files that the user dropped or chose.

import { baseName } from "./format.js";
import { emit, state } from "./state.js";
import { editWithFiles, loadScene } from "./scene.js";

const MODEL = /\.(glb|gltf|obj|ply|stl|fbx|dae)$/i;
const ENVIRONMENT = /\.(hdr|exr)$/i;
const HIDDEN = /(^|\/)(\.|__MACOSX\/)/;
const MAX_SNIFFED_BYTES = 64 << 20;

const MIRROR_BALL = {
  materials: { chrome: { base_color: [0.9, 0.9, 0.9], metallic: 1, roughness: 0.05 } },
  objects: { ball: { sphere: { radius: 1 }, material: "chrome" } },
};

/** A model goes in the studio unless it lights itself. A scene document is shown as it was written. */
const paramsFor = (path) => (MODEL.test(path) ? { path, studio: "auto" } : { path });

const depthOf = (path) => path.split("/").length;

async function walk(entry, files) {
  if (HIDDEN.test(entry.name)) return;
  if (entry.isFile) {
    files.set(entry.fullPath.slice(1), await new Promise((resolve, reject) => entry.file(resolve, reject)));
    return;
  }
  const reader = entry.createReader();
  const more = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let batch = await more(); batch.length; batch = await more()) {
    for (const child of batch) await walk(child, files);
  }
}

/** A Map of relative paths to Files. */
export const filesOfList = (list) => new Map(Array.from(list, (file) => [file.webkitRelativePath || file.name, file]));

export async function filesOfDrop(transfer) {
  const entries = Array.from(transfer.items, (item) => item.webkitGetAsEntry?.()).filter(Boolean);
  if (!entries.length) return filesOfList(transfer.files);
  const files = new Map();
  for (const entry of entries) await walk(entry, files);
  return files;
}

/** The scene document in a file, or null, as a dropped folder may hold other JSON too. */
async function documentIn(path, file) {
  if (!/\.json$/i.test(path) || file.size > MAX_SNIFFED_BYTES) return null;
  try {
    const json = JSON.parse(await file.text());
    return json.objects || json.media || json.environment ? json : null;
  } catch {
    return null;
  }
}

function openEnvironment(path, files) {
  const environment = { file: path };
  if (!state.scene) {
    return loadScene(baseName(path), { params: { document: { ...MIRROR_BALL, environment } }, files });
  }
  // A patch merges, so the keys of the present environment have to be removed by name.
  const present = typeof state.document.environment === "object" ? Object.keys(state.document.environment) : [];
  const cleared = Object.fromEntries(present.map((key) => [key, null]));
  return editWithFiles(baseName(path), { environment: { ...cleared, ...environment } }, files);
}

/** `choose(paths)` resolves to one of several models, or to null. */
export async function openFiles(given, choose) {
  const visible = [...given].filter(([path]) => !HIDDEN.test(path));
  const documents = new Map();
  for (const [path, file] of visible) {
    const document = await documentIn(path, file);
    if (document) documents.set(path, document);
  }
  const paths = visible.map(([path]) => path).sort((a, b) => depthOf(a) - depthOf(b) || a.localeCompare(b));
  const having = (pattern) => paths.filter((path) => pattern.test(path));
  const only = (kept) => new Map(kept.map((path) => [path, given.get(path)]));
  const [sky] = having(ENVIRONMENT);

  // With nothing better, a JSON file goes to the daemon, which says what is wrong with it.
  const candidates = [[...documents.keys()], having(MODEL), sky ? [] : having(/\.json$/i)].find((list) => list.length);
  if (!candidates && sky) return openEnvironment(sky, only([sky]));
  if (!candidates) {
    const detail = "Give a glTF, GLB, OBJ, PLY, STL, FBX or DAE model, or a JSON scene, along with the files that it uses.";
    return emit("notice", { title: "There is no model in those files", detail, error: true });
  }
  const main = candidates.length === 1 ? candidates[0] : await choose(candidates);
  if (!main) return;

  const source = { params: paramsFor(main), files: only(paths) };
  // An HDR or EXR that lies deeper in the folder than the model is more likely a texture.
  if (sky && depthOf(sky) <= depthOf(main)) {
    if (MODEL.test(main)) {
      const document = { objects: { model: { file: main, prefix: "" } }, environment: { file: sky } };
      source.params = { document, studio: true };
    } else if (!documents.get(main).environment) {
      source.edits = { environment: { file: sky } };
      source.editFiles = only([sky]);
    }
  }
  return loadScene(baseName(main), source);
}

export const openPath = (path) => loadScene(baseName(path), { params: paramsFor(path) });
