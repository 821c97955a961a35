// The dialog that adds a light, a shape or a model to the open scene.

import { addFiles, addPath } from "../core/bundle.js";
import { addLight, addShape } from "../core/entries.js";
import { report, state } from "../core/state.js";
import { chooseModel, option, showDialog } from "./dialogs.js";
import { el } from "./dom.js";
import { fileChooser } from "./files.js";

export const LIGHT_TYPES = [
  ["area", "Area"],
  ["point", "Point"],
  ["spot", "Spot"],
  ["sun", "Sun"],
];
const SHAPES = [
  ["sphere", "Sphere"],
  ["box", "Box"],
  ["cylinder", "Cylinder"],
  ["cone", "Cone"],
  ["capsule", "Capsule"],
  ["quad", "Plane"],
];

function askForModel() {
  const onfiles = (files) =>
    addFiles(files, { choose: chooseModel }).catch((error) => report("The files could not be read", error));
  return showDialog("Add a model", (close) => [
    fileChooser({ done: close, onfiles, onpath: addPath, example: "models/car.glb", folders: true }),
  ]);
}

export async function showAdding() {
  if (!state.camera) return;
  const add = await showDialog("Add to the scene", (close) => {
    const tiles = (kinds, action) =>
      el(
        "div.tiles",
        {},
        kinds.map(([kind, name]) => option(kind, name, null, () => close(() => action(kind, name)))),
      );
    return [
      el("h3", {}, "Light"),
      tiles(LIGHT_TYPES, addLight),
      el("h3", {}, "Shape"),
      tiles(SHAPES, (shape, name) => addShape(shape, name.toLowerCase())),
      option("folder", "A model or a grid", "From your files, or from the node", () => close(askForModel)),
    ];
  });
  await add?.();
}
