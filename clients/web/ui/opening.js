// The ways to open a scene: a drop, the file choosers, a path, and the page with no scene.

import { filesOfDrop, filesOfList, openFiles, openPath } from "../core/bundle.js";
import { report, state, watch } from "../core/state.js";
import { sceneList } from "../panels/scenes.js";
import { hint } from "./controls.js";
import { chooseModel, showDialog } from "./dialogs.js";
import { $ } from "./dom.js";
import { fileChooser, startFileInputs } from "./files.js";
import { mayLoad } from "./saving.js";

const QUESTIONS = { choose: chooseModel, mayOpen: mayLoad };

async function open(files) {
  try {
    await openFiles(await files, QUESTIONS);
  } catch (error) {
    report("The files could not be read", error);
  }
}

const opener = (done) =>
  fileChooser({
    done,
    onfiles: open,
    onpath: (path) => openPath(path, QUESTIONS),
    example: "models/car.glb",
    folders: true,
  });

function acceptDrops() {
  let depth = 0; // Each element that the drag crosses is entered and left.
  const handle = (type, change) =>
    addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      depth = Math.max(0, change(event));
      $("#drop").hidden = depth === 0 || Boolean(event.target.closest?.(".texture"));
    });
  handle("dragenter", () => depth + 1);
  handle("dragover", () => depth);
  handle("dragleave", () => depth - 1);
  handle("drop", ({ dataTransfer, target }) => {
    if (state.link !== "locked") $("dialog")?.close();
    const texture = target.closest?.(".texture");
    if (texture) texture.acceptFiles(filesOfList(dataTransfer.files));
    else open(filesOfDrop(dataTransfer));
    return 0;
  });
}

export function startOpening() {
  acceptDrops();
  startFileInputs(open);
  const advice =
    "Choose a model along with its textures and other files, or a scene that was saved here. An HDR or EXR picture lights it.";
  $("#open").onclick = () => showDialog("Open a scene", (close) => [hint(advice), opener(close)]);
  $("#welcome .opener").replaceWith(opener(() => {}));
  $("#resident").append(sceneList());
  watch("scenes", () => ($("#resident").hidden = !state.scenes.length));
}
