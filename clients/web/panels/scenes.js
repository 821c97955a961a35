// The scenes on the node, and the open one's warnings and outline.

import { hasUnsavedEdits } from "../core/editing.js";
import { formatBytes, formatCount } from "../core/format.js";
import { belongsToJob, openScene, unloadScene } from "../core/scene.js";
import { state, watch } from "../core/state.js";
import { iconButton, section } from "../ui/controls.js";
import { confirm, option } from "../ui/dialogs.js";
import { el, fill } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { mayLeave, mayUnload } from "../ui/saving.js";
import { objectTree } from "./tree.js";

async function confirmUnload(name) {
  const detail = "Its edits are lost and its views end, for every client of this daemon.";
  if (await (hasUnsavedEdits(name) ? mayUnload(name) : confirm(`Unload ${name}?`, detail, "Keep it", "Unload")))
    unloadScene(name);
}

async function confirmOpen(name) {
  const detail = "A render job is using it. Looking takes some of the job's time, and an edit may make the job fail.";
  if (
    belongsToJob(name) &&
    name !== state.scene?.scene &&
    !(await confirm("Open a job's scene?", detail, "Leave it", "Open it"))
  )
    return;
  if (await mayLeave(name)) openScene(name);
}

function sceneItem({ scene, triangles, memory_bytes: bytes }) {
  const detail = `${belongsToJob(scene) ? "A job's" : formatCount(triangles, "triangle")} · ${formatBytes(bytes)}`;
  const button = option("cube", scene, detail, () => confirmOpen(scene));
  button.setAttribute("aria-current", scene === state.scene?.scene);
  return el(
    "li",
    {},
    button,
    iconButton("close", `Unload ${scene}`, () => confirmUnload(scene)),
  );
}

export function sceneList() {
  const list = el("ul.scenes");
  watch("scenes document", () => fill(list, state.scenes.map(sceneItem)));
  return list;
}

function warnings() {
  const summary = el("summary");
  const list = el("ul");
  const box = el("details.warnings", {}, summary, list);
  let shown;
  watch("scene", () => {
    const all = state.scene?.warnings ?? [];
    if (shown === JSON.stringify(all)) return;
    shown = JSON.stringify(all);
    box.hidden = !all.length;
    fill(summary, icon("warning"), el("span", {}, formatCount(all.length, "warning")), icon("chevron"));
    fill(
      list,
      all.map((text) => el("li", {}, text)),
    );
  });
  return box;
}

export const scenePanel = () => el("div.scene-panel", {}, section("Scenes", sceneList(), warnings()), objectTree());
