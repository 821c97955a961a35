// The ways to open a scene: a drop, the file choosers, a path, and the page with no scene.

import { filesOfDrop, filesOfList, openFiles, openPath } from "../core/bundle.js";
import { report, state, watch } from "../core/state.js";
import { sceneList } from "../panels/scenes.js";
import { hint } from "./controls.js";
import { chooseModel, showDialog } from "./dialogs.js";
import { $, el } from "./dom.js";
import { icon } from "./icons.js";

async function open(files) {
  try {
    await openFiles(await files, chooseModel);
  } catch (error) {
    report("The files could not be read", error);
  }
}

function opener(done) {
  const browse = (input) => () => {
    done();
    $(input).click();
  };
  const path = el("input", {
    type: "text",
    placeholder: "models/car.glb",
    required: true,
    spellcheck: false,
    autocapitalize: "off",
    "aria-label": "Path on the node",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    if (!path.value.trim()) return;
    done();
    openPath(path.value.trim());
  };
  return el(
    "div.opener",
    {},
    el(
      "div.inline",
      {},
      el("button.primary", { onclick: browse("#files") }, icon("upload"), "Choose files"),
      el("button", { onclick: browse("#folder") }, icon("folder"), "Choose a folder"),
    ),
    el("p.divider", {}, "or a path on the node"),
    el("form.inline", { onsubmit }, path, el("button", {}, "Load")),
  );
}

function acceptDrops() {
  let depth = 0; // Each element that the drag crosses is entered and left.
  const handle = (type, change) =>
    addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      depth = Math.max(0, change(event));
      $("#drop").hidden = depth === 0;
    });
  handle("dragenter", () => depth + 1);
  handle("dragover", () => depth);
  handle("dragleave", () => depth - 1);
  handle("drop", ({ dataTransfer }) => {
    if (state.link !== "locked") $("dialog")?.close();
    open(filesOfDrop(dataTransfer));
    return 0;
  });
}

export function startOpening() {
  acceptDrops();
  for (const input of [$("#files"), $("#folder")]) {
    input.onchange = () => {
      if (input.files.length) open(filesOfList(input.files));
      input.value = ""; // So that the same file can be chosen again.
    };
  }
  const advice = "Choose a model along with its textures and other files. An HDR or EXR picture lights it.";
  $("#open").onclick = () => showDialog("Open a scene", (close) => [hint(advice), opener(close)]);
  $("#welcome .opener").replaceWith(opener(() => {}));
  $("#resident").append(sceneList());
  watch("scenes", () => ($("#resident").hidden = !state.scenes.length));
}
