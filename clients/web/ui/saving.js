// Saves the picture, or copies the request that reproduces it.

import { formatBytes, formatCount } from "../core/format.js";
import { recall } from "../core/memory.js";
import { emit, state } from "../core/state.js";
import { runTask } from "../core/task.js";
import { callOnView, pictureSize, shownOutput } from "../core/view.js";
import { hint } from "./controls.js";
import { option, showDialog } from "./dialogs.js";
import { el } from "./dom.js";

const DOWNLOAD_MS = 60000;

function fileName(format) {
  const { aov } = state.display;
  const stem = state.scene.scene.replace(/\.\w+$/, "").replace(/[^\p{L}\p{N}_-]+/gu, "-") || "picture";
  return `${stem}${aov === "color" ? "" : `-${aov}`}.${format}`;
}

function save(format) {
  const download = fileName(format);
  return runTask(`Saving ${download}`, "The picture could not be saved", async ({ connection, progress }) => {
    progress("Encoding");
    const { file, spp } = await callOnView("frame.get", { format, encoding: "binary", ...shownOutput() }, connection);
    const href = URL.createObjectURL(file);
    el("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
    emit("notice", { title: `Saved ${download}`, detail: `${formatCount(spp, "sample")}, ${formatBytes(file.size)}` });
  });
}

function renderRequest() {
  const { matrix: _, ...camera } = state.camera; // `matrix` only repeats the other keys.
  const { scene, hash } = state.scene;
  const params = { scene, if_hash: hash, camera, ...pictureSize(), ...state.settings, ...shownOutput() };
  return JSON.stringify({ method: "render", params: { ...params, format: "png", encoding: "raw" } });
}

/** Browsers withhold navigator.clipboard from plain HTTP off localhost. */
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    const area = el("textarea", { value: text, readOnly: true, rows: 8, "aria-label": "The request" });
    showDialog("Copy the request", () => [hint("The browser does not let this page copy it for you."), area]);
    area.focus();
    area.select();
    if (!document.execCommand("copy")) return;
    area.closest("dialog").close();
  }
  emit("notice", { title: "Copied the request", detail: "It works while the scene stays as it is now." });
}

function curlCommand() {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const token = recall("token") ? ' -H "Authorization: Bearer $TOKEN"' : "";
  const head = `curl --fail${token} -H 'Content-Type: application/json' -o ${quoted(fileName("png"))}`;
  return `${head} -d ${quoted(renderRequest())} ${quoted(`${location.origin}/rpc`)}`;
}

export function showSaving() {
  const { width, height } = pictureSize();
  showDialog("Save the picture", (close) => {
    const then = (action) => () => {
      close();
      action();
    };
    return [
      hint(`${width} × ${height}, by the render scale, with the samples so far.`),
      option("image", "Save PNG", "As you see it, with exposure and tone map", then(() => save("png"))),
      option("layers", "Save EXR", "Linear, with the whole range of light", then(() => save("exr"))),
      option("code", "Copy the request", "One line of JSON that renders this picture", then(() => copy(renderRequest()))),
      option("terminal", "Copy as curl", "The same request, for a shell", then(() => copy(curlCommand()))),
    ];
  });
}
