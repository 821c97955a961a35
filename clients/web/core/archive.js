// Makes a file of an edited scene: its document, in a ZIP archive with its uploads if it has any.

import { namedFiles, recordOf, refresh } from "./editing.js";
import { formatBytes } from "./format.js";
import { state } from "./state.js";
import { writeZip } from "./zip.js";

async function fetchUpload(path, hash, { connection, progress }) {
  const { offset: size } = await connection.call("asset.has", { hash });
  const chunks = [];
  let offset = 0;
  do {
    progress(`Fetching ${path}, ${formatBytes(offset)} of ${formatBytes(size)}`, offset / (size || 1));
    const { file } = await connection.call("asset.get", { hash, offset, encoding: "binary" });
    chunks.push(file);
    offset += file.size;
  } while (offset < size);
  return new Blob(chunks);
}

/** Leaves out the document that the scene came from, and the files that were added and then replaced. */
function uploadsToKeep({ held, added }, named) {
  const uploads = new Map(Object.entries(held).filter(([path]) => named.has(path) || !/\.json$/i.test(path)));
  for (const [path, { hashes }] of added) {
    for (const [key, hash] of Object.entries(hashes)) {
      if (named.has(path)) uploads.set(key, hash);
      else uploads.delete(key);
    }
  }
  return uploads;
}

/** Gives the `file`, its `name`, and `saved`, to call once the user has it. The scene need not be resident. */
export async function archiveScene(scene, stem, task) {
  if (scene === state.scene?.scene) await refresh();
  const record = recordOf(scene);
  const saved = record.history.beginSaving();
  // Lists of numbers stay on one line. JSON has no line break within a string, so no name is changed.
  const text = JSON.stringify(record.document, null, 2).replace(/\[\n[-+.,\de\s]*\]/g, (list) =>
    list.replace(/\s+/g, "").replaceAll(",", ", "),
  );
  const document = new Blob([text, "\n"], { type: "application/json" });
  const uploads = uploadsToKeep(record, namedFiles(record.document));
  if (!uploads.size) return { file: document, name: `${stem}.json`, saved };
  const files = new Map([[`${stem}.json`, document]]);
  for (const [path, hash] of uploads) files.set(path, await fetchUpload(path, hash, task));
  task.progress("Packing");
  return { file: await writeZip(files), name: `${stem}.zip`, saved };
}
