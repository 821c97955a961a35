// Saves the scene or the picture, copies the request that reproduces that, and asks before edits are lost.

import { archiveScene } from "../core/archive.js";
import { hasUnsavedEdits } from "../core/editing.js";
import { formatBytes, formatCount } from "../core/format.js";
import { recall } from "../core/memory.js";
import { emit, on, state } from "../core/state.js";
import { runTask } from "../core/task.js";
import {
  LOBE_PASSES,
  callOnView,
  cameraForRequest,
  groupPasses,
  outputSize,
  pictureSize,
  shownOutput,
} from "../core/view.js";
import { hint } from "./controls.js";
import { option, showDialog } from "./dialogs.js";
import { el } from "./dom.js";
import { currentFrame } from "./timeline.js";

const DOWNLOAD_MS = 60000;
const DATA_PASSES = ["albedo", "normal", "depth", "position", "cryptomatte_object", "cryptomatte_material"];

const safeName = (text) => text.replace(/[^\p{L}\p{N}_-]+/gu, "-");
const stemOf = (scene) => safeName(scene.replace(/\.\w+$/, "")) || "scene";

function fileName(format, aov = state.display.aov) {
  const frame = state.settings.time === null ? "" : `.${String(currentFrame()).padStart(4, "0")}`;
  return `${stemOf(state.scene.scene)}${aov === "color" ? "" : `-${safeName(aov)}`}${frame}.${format}`;
}

function download(name, file, detail) {
  const href = URL.createObjectURL(file);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
  emit("notice", { title: `Saved ${name}`, detail });
}

/** Resolves to whether it was saved. */
export function saveScene(scene) {
  return runTask(`Saving ${scene}`, "The scene could not be saved", async (task) => {
    const { file, name, saved } = await archiveScene(scene, stemOf(scene), task);
    download(name, file, `${formatBytes(file.size)}. Open it here to go on.`);
    saved();
    emit("history");
    return true;
  });
}

/** Resolves to whether to go on, once the user has had the chance to save the scene's edits. */
async function mayLose(scene, consequence, verb) {
  if (!hasUnsavedEdits(scene)) return true;
  const answer = await showDialog(`Save your edits of ${scene}?`, (close) => [
    hint(consequence),
    el(
      "div.inline",
      {},
      el("button", { onclick: () => close() }, "Cancel"),
      el("button", { onclick: () => close("go on") }, verb),
      el("button.primary", { onclick: () => close("save"), autofocus: true }, "Save"),
    ),
  ]);
  return answer === "save" ? Boolean(await saveScene(scene)) : answer !== null;
}

export async function mayLeave(next) {
  const { scene } = state.scene ?? {};
  return (
    scene === next ||
    mayLose(
      scene,
      "They stay on the node only until the scene is unloaded, which may be after an hour without use.",
      "Do not save",
    )
  );
}

/** Loading replaces a scene of the same name. */
export const mayLoad = async (name) =>
  (await mayLose(name, "Opening it again discards them.", "Discard")) && mayLeave(name);

export const mayUnload = (name) =>
  mayLose(name, "Unloading it discards them and ends its views, for every client of this daemon.", "Unload");

export function startSaving() {
  on("stranded", (scene) =>
    mayLose(scene, "The node no longer has the scene, but this page still has its document.", "Not now"),
  );
}

const requestKeys = () => ({ camera: cameraForRequest(), ...outputSize(), ...state.settings, ...shownOutput() });

/** The view's own samples serve if it has the output's size. */
const needsRender = () => JSON.stringify(outputSize()) !== JSON.stringify(pictureSize());

/** With `passes`, the file has those in place of what is shown. */
function save(format, passes = null) {
  const name = passes ? fileName(format, "passes") : fileName(format);
  return runTask(`Saving ${name}`, "The picture could not be saved", async ({ connection, progress }) => {
    const rendersAnew = passes || needsRender();
    progress(rendersAnew ? "Rendering" : "Encoding");
    const onprogress = ({ spp = 0, target_spp: target }) =>
      progress(`Rendering, ${formatCount(spp, "sample")}`, target ? spp / target : null);
    const output = { format, encoding: "binary", ...(passes ? { aov: passes, denoise: false } : shownOutput()) };
    const { file, spp } = await (rendersAnew
      ? connection.call("render", { scene: state.scene.scene, ...requestKeys(), ...output, progress: true }, onprogress)
      : callOnView("frame.get", output, connection));
    download(name, file, `${formatCount(spp, "sample")}, ${formatBytes(file.size)}`);
  });
}

const savePasses = () => save("exr", ["color", "denoised", ...groupPasses(), ...LOBE_PASSES, ...DATA_PASSES]);

function renderRequest() {
  const { scene, hash } = state.scene;
  const params = { scene, if_hash: hash, ...requestKeys() };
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
  const { width, height } = outputSize();
  const how = needsRender()
    ? `rendered anew with ${formatCount(state.settings.spp, "sample")}`
    : "with the samples so far";
  showDialog("Save", (close) => {
    const then = (action) => () => {
      close();
      action();
    };
    return [
      option(
        "cube",
        "Save the scene",
        "Its document, with the files that were uploaded",
        then(() => saveScene(state.scene.scene)),
      ),
      el("h3", {}, "The picture"),
      hint(`${width} × ${height}, by the ${state.output.gate ? "gate" : "render scale"}, ${how}.`),
      option(
        "image",
        "Save PNG",
        "As you see it, with exposure and tone map",
        then(() => save("png")),
      ),
      option(
        "image",
        "Save EXR",
        "Linear, with the whole range of light",
        then(() => save("exr")),
      ),
      option("layers", "Render all passes", "An EXR with light groups, lobes and Cryptomatte", then(savePasses)),
      option(
        "code",
        "Copy the request",
        "One line of JSON that renders this picture",
        then(() => copy(renderRequest())),
      ),
      option(
        "terminal",
        "Copy as curl",
        "The same request, for a shell",
        then(() => copy(curlCommand())),
      ),
    ];
  });
}
