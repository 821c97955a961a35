// The part of a dialog that asks for files: the user's own, or a path on the node.

import { filesOfList } from "../core/bundle.js";
import { $, el } from "./dom.js";
import { icon } from "./icons.js";

let receiver = null; // Who gets the files that the browser's chooser is open for.

/** `onfiles` gets the files that nobody else has asked for. */
export function startFileInputs(onfiles) {
  for (const input of [$("#files"), $("#folder")]) {
    input.onchange = input.oncancel = () => {
      if (input.files.length) (receiver ?? onfiles)(filesOfList(input.files));
      input.value = ""; // So that the same file can be chosen again.
      receiver = null;
    };
  }
}

/** `onfiles` gets a Map of paths to Files, and `onpath` a path. `done` is called before either. */
export function fileChooser({ done, onfiles, onpath, example, folders = false }) {
  const browse = (id) => () => {
    done();
    receiver = onfiles;
    $(id).click();
  };
  const path = el("input", {
    type: "text",
    placeholder: example,
    required: true,
    spellcheck: false,
    autocapitalize: "off",
    "aria-label": "Path on the node",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    if (!path.value.trim()) return;
    done();
    onpath(path.value.trim());
  };
  return el(
    "div.opener",
    {},
    el(
      "div.inline",
      {},
      el("button.primary", { onclick: browse("#files") }, icon("upload"), "Choose files"),
      folders && el("button", { onclick: browse("#folder") }, icon("folder"), "Choose a folder"),
    ),
    el("p.divider", {}, "or a path on the node"),
    el("form.inline", { onsubmit }, path, el("button", {}, "Load")),
  );
}
