// Makes a scene of the files that the user dropped or chose.

import { freeKey } from "./document.js";
import { namedFiles } from "./editing.js";
import { placeInView, selectNew } from "./entries.js";
import { baseName } from "./format.js";
import { replacing } from "./patch.js";
import { emit, state } from "./state.js";
import { editWithFile, loadScene } from "./scene.js";
import { readZip } from "./zip.js";

const MODEL = /\.(glb|gltf|obj|ply|stl|fbx|dae|usd[acz]?)$/i;
const USD = /\.usd[acz]?$/i;
const GRID = /\.n?vdb(#[^/]*)?$/i; // A path on the node may name one of the grids.
const NAMED_AS_FOLDER = /(^|\/)([^/]+)\/\2\.\w+$/;
const ARCHIVE = /\.zip$/i;
const ENVIRONMENT = /\.(hdr|exr)$/i;
const HIDDEN = /(^|\/)(\.|__MACOSX\/)/;
const MAX_SNIFFED_BYTES = 64 << 20;

const MIRROR_BALL = {
  materials: { chrome: { base_color: [0.9, 0.9, 0.9], metallic: 1, roughness: 0.05 } },
  objects: { ball: { sphere: { radius: 1 }, material: "chrome" } },
};

/** A model goes in the studio unless it lights itself, and a grid under the sky. A document is shown as it was written. */
function paramsFor(path) {
  if (GRID.test(path)) return { document: { media: { grid: { file: path } }, environment: { sky: {} } } };
  return MODEL.test(path) ? { path, studio: "auto" } : { path };
}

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
  if (state.scene)
    return editWithFile(path, files, (file) => ({ environment: replacing(state.document.environment, { file }) }));
  return loadScene(baseName(path), { params: { document: { ...MIRROR_BALL, environment: { file: path } } }, files });
}

const isArchive = (given) => given.size === 1 && ARCHIVE.test([...given.keys()][0]);

/** The files less the hidden ones, with an archive that comes alone unpacked, and the shallowest first. */
async function sorted(given) {
  const files = isArchive(given) ? await readZip([...given.values()][0]) : given;
  const visible = [...files].filter(([path]) => !HIDDEN.test(path));
  return new Map(visible.sort(([a], [b]) => depthOf(a) - depthOf(b) || a.localeCompare(b)));
}

/** A USD stage has many layers. Its root is among those at the top: the one that its folder or the others are named after. */
function mainOf(candidates, choose) {
  if (candidates.length === 1) return candidates[0];
  const top = candidates.filter((path) => depthOf(path) === depthOf(candidates[0]));
  const namesTheOthers = (path) =>
    top.every((other) => other === path || other.startsWith(`${path.replace(USD, "")}_`));
  const root = top.find((path) => USD.test(path) && (NAMED_AS_FOLDER.test(path) || namesTheOthers(path)));
  return root ?? choose(candidates);
}

/** A saved scene's archive is never asked this, since it may hold a picture that the scene no longer uses. */
const lacksEnvironment = (document, picture) => !document.environment && !namedFiles(document).has(picture);

function reportNoModel() {
  const detail =
    "Give a glTF, GLB, USD, OBJ, PLY, STL, FBX or DAE model, a VDB grid or a JSON scene, with the files that it uses.";
  emit("notice", { title: "There is no model in those files", detail, error: true });
}

/** Adds a model or a grid to the open scene. `given` is null for a `path` on the node. */
export async function addPath(path, given = null) {
  const name = baseName(path).replace(/\.\w+$/, "") || "model";
  if (GRID.test(path)) return editWithFile(path, given, (file) => ({ media: { [freeKey("media", name)]: { file } } }));
  const key = freeKey("objects", name);
  const { translation } = await placeInView();
  await editWithFile(path, given, (file) => ({ objects: { [key]: { file, translation } } }));
  selectNew("objects", key);
}

/** As `openFiles`, but into the open scene. */
export async function addFiles(dropped, { choose }) {
  const given = await sorted(dropped);
  const candidates = [...given.keys()].filter((path) => MODEL.test(path) || GRID.test(path));
  if (!candidates.length) return reportNoModel();
  const main = await mainOf(candidates, choose);
  if (main) await addPath(main, given);
}

/** `choose(paths)` resolves to one of several models, or to null; `mayOpen(name)` to whether to go on. */
export async function openFiles(dropped, { choose, mayOpen }) {
  const given = await sorted(dropped);
  const documents = new Map();
  for (const [path, file] of given) {
    const document = await documentIn(path, file);
    if (document) documents.set(path, document);
  }
  const paths = [...given.keys()];
  const having = (pattern) => paths.filter((path) => pattern.test(path));
  const only = (kept) => new Map(kept.map((path) => [path, given.get(path)]));
  const [sky] = having(ENVIRONMENT);

  // With nothing better, a JSON file goes to the daemon, which says what is wrong with it.
  const candidates = [[...documents.keys()], having(MODEL), having(GRID), sky ? [] : having(/\.json$/i)].find(
    (list) => list.length,
  );
  if (!candidates && sky) return openEnvironment(sky, only([sky]));
  if (!candidates) return reportNoModel();
  const main = await mainOf(candidates, choose);
  if (!main || !(await mayOpen(baseName(main)))) return;

  const source = { params: paramsFor(main), files: only(paths) };
  // An HDR or EXR that lies deeper in the folder than the model is more likely a texture.
  if (sky && depthOf(sky) <= depthOf(main)) {
    if (MODEL.test(main)) {
      const document = { objects: { model: { file: main, prefix: "" } }, environment: { file: sky } };
      source.params = { document, studio: true };
    } else if (GRID.test(main) || (!isArchive(dropped) && lacksEnvironment(documents.get(main), sky))) {
      source.edits = { environment: { sky: null, file: sky } };
      source.editFiles = only([sky]);
    }
  }
  return loadScene(baseName(main), source);
}

export async function openPath(path, { mayOpen }) {
  if (await mayOpen(baseName(path))) await loadScene(baseName(path), { params: paramsFor(path) });
}
