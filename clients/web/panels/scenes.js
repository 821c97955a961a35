// The scenes on the node, and the open one's warnings and outline.

import { formatBytes, formatCount } from "../core/format.js";
import { openScene, unloadScene } from "../core/scene.js";
import { state, watch } from "../core/state.js";
import { hint, iconButton, section } from "../ui/controls.js";
import { option, showDialog } from "../ui/dialogs.js";
import { el, fill } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { outline } from "./outline.js";

async function confirmUnload(name) {
  const confirmed = await showDialog(`Unload ${name}?`, (close) => [
    hint("Its edits are lost and its views end, for every client of this daemon."),
    el(
      "div.inline",
      {},
      el("button", { onclick: () => close() }, "Keep it"),
      el("button.primary", { onclick: () => close(true) }, "Unload"),
    ),
  ]);
  if (confirmed) unloadScene(name);
}

function sceneItem({ scene, triangles, memory_bytes: bytes }) {
  const button = option("cube", scene, `${formatCount(triangles, "triangle")} · ${formatBytes(bytes)}`, () => openScene(scene));
  button.setAttribute("aria-current", scene === state.scene?.scene);
  return el("li", {}, button, iconButton("close", `Unload ${scene}`, () => confirmUnload(scene)));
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
    fill(list, all.map((text) => el("li", {}, text)));
  });
  return box;
}

export const scenePanel = () => el("div.scene-panel", {}, section("Scenes", sceneList(), warnings()), outline());
