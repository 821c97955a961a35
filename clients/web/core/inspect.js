// Questions about the open scene that a small `render` answers. They change neither it nor the view.

import { editsSettled } from "./editing.js";
import { link } from "./link.js";
import { state } from "./state.js";
import { fromRows } from "./vector.js";

const MARK = 0xfedcba; // An id to tell things by. A key's hash is the same once in 16 million.
const PROBE_SECONDS = 1;
const NPY_HEADER_AT = 10;

async function render(params) {
  const { scene } = state.scene;
  await editsSettled();
  return link.inspect.call("render", { scene, time: state.settings.time, encoding: "binary", ...params });
}

/** Gives a function that runs `work`, or runs it once more afterwards if it is under way. */
export function oneAtATime(work) {
  let [running, wanted] = [false, false];
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}

/**
 * A Map from each of the objects `keys` to its transform to the world, as the daemon poses it. A label
 * has that for a child with an id of its own. `changes` is a patch of the objects, for this answer alone.
 */
export async function worldTransforms(keys, changes) {
  const children = keys.map((parent, i) => [`viewer marker ${i}`, { parent, id: MARK - i, sphere: {} }]);
  const patch = { objects: { ...changes, ...Object.fromEntries(children) } };
  const { labels } = await render({ patch, width: 1, height: 1, outputs: [], labels: ["matrix"], encoding: "base64" });
  const marked = labels.filter(({ id }) => id !== null && keys[MARK - id] !== undefined);
  return new Map(marked.map(({ id, matrix }) => [keys[MARK - id], fromRows(matrix)]));
}

/** A byte for each pixel: 1 where it shows one of the `keys` of `table`, which is "objects" or "materials". */
export async function maskOf(table, keys, { camera, width, height }) {
  const patch = { [table]: Object.fromEntries(keys.map((key) => [key, { id: MARK }])) };
  const { file } = await render({ patch, camera, width, height, aov: table === "objects" ? "object_id" : "material_id" });
  const bitmap = await createImageBitmap(file, { colorSpaceConversion: "none" });
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  context.drawImage(bitmap, 0, 0);
  bitmap.close();
  const rgba = context.getImageData(0, 0, width, height).data;
  const mask = new Uint8Array(width * height);
  for (let i = 0; i < mask.length; i++) mask[i] = ((rgba[4 * i] << 16) | (rgba[4 * i + 1] << 8) | rgba[4 * i + 2]) === MARK;
  return mask;
}

/** The values of one pixel of the pass `aov`, before the denoiser, and the samples that they are from. */
export async function pixelOf([x, y], aov, settings) {
  const { file, spp } = await render({ ...settings, region: [x, y, 1, 1], time_limit: PROBE_SECONDS, format: "npy", aov });
  const bytes = await file.arrayBuffer();
  const start = NPY_HEADER_AT + new DataView(bytes).getUint16(NPY_HEADER_AT - 2, true);
  const isWhole = new TextDecoder().decode(bytes.slice(NPY_HEADER_AT, start)).includes("<u4");
  return { values: [...new (isWhole ? Uint32Array : Float32Array)(bytes.slice(start))], isWhole, spp };
}

export async function texturesOf(material) {
  const { scene } = state.scene;
  await editsSettled();
  return (await link.inspect.call("scene.textures", { scene, material, size: 256 })).textures;
}
