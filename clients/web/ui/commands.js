// The buttons of the bar and of the tools over the picture, and the keys that do the same.

import { endStep, hasAnyUnsavedEdits, recordOf, redo, undo } from "../core/editing.js";
import { deleteSelected, duplicateSelected, selectedEntry } from "../core/entries.js";
import { emit, state, update, watch } from "../core/state.js";
import { frameAll, resetCamera, setOutput } from "../core/view.js";
import { showAdding } from "./adding.js";
import { showHelp } from "./dialogs.js";
import { $ } from "./dom.js";
import { saveScene, showSaving } from "./saving.js";
import { stepFrames } from "./timeline.js";

const MODIFIERS = ["Shift", "Control", "Alt", "Meta"];

const tool = (name) => ({ run: () => update({ tool: name }), isOn: () => state.tool === name });
const handles = (name) => ({
  run: () => update({ handles: name, overlays: true }),
  isOn: () => state.handles === name,
});

function escape() {
  emit("escape");
  update(state.tool === "select" ? { selection: null } : { tool: "select" });
}

// `id` is that of a button. In `keys`, "Ctrl" stands for Command too.
const COMMANDS = [
  { id: "tool-select", keys: ["s"], ...tool("select") },
  { id: "tool-focus", keys: ["d"], ...tool("focus") },
  { id: "tool-probe", keys: ["i"], ...tool("probe") },
  { id: "handles-move", keys: ["w"], ...handles("move") },
  { id: "handles-rotate", keys: ["e"], ...handles("rotate") },
  { id: "handles-scale", keys: ["r"], ...handles("scale") },
  { id: "add", keys: ["a"], run: showAdding },
  { id: "frame-all", keys: ["f"], run: frameAll },
  { id: "reset-camera", keys: ["Home"], run: resetCamera },
  { id: "show-gate", keys: ["g"], run: () => setOutput({ gate: !state.output.gate }), isOn: () => state.output.gate },
  { id: "show-overlays", keys: ["h"], run: () => update({ overlays: !state.overlays }), isOn: () => state.overlays },
  { id: "undo", keys: ["Ctrl z"], run: undo },
  { id: "redo", keys: ["Ctrl Shift z", "Ctrl y"], run: redo },
  { id: "help", keys: ["?"], run: showHelp },
  { id: "save", keys: [], run: showSaving },
  { keys: ["Ctrl s"], run: () => saveScene(state.scene.scene) },
  { keys: ["Ctrl d"], run: duplicateSelected },
  { keys: ["Delete", "Backspace"], run: deleteSelected },
  { keys: [","], run: () => stepFrames(-1) },
  { keys: ["."], run: () => stepFrames(1) },
  { keys: ["Escape"], run: escape },
];

let typedIn = null; // A field whose text has been changed and not yet entered.

/** A field keeps plain keys for itself, and its own undo while there is typing to take back. */
function isForField({ target, key }, hasCtrl) {
  if (!hasCtrl) return target.matches("input, select, textarea");
  return (
    /^[zy]$/i.test(key) &&
    target.matches("[type=text], [type=search]") &&
    (target === typedIn || !target.matches(".number"))
  );
}

function keyDown(event) {
  const { target, key = "", shiftKey } = event;
  const hasCtrl = event.ctrlKey || event.metaKey;
  if (!state.scene || event.defaultPrevented || event.altKey || target.closest("dialog") || isForField(event, hasCtrl))
    return;
  const name = `${hasCtrl ? `Ctrl ${shiftKey ? "Shift " : ""}` : ""}${key.length === 1 ? key.toLowerCase() : key}`;
  const command = COMMANDS.find(({ keys }) => keys.includes(name));
  if (!command) return;
  event.preventDefault();
  command.run();
}

function showHistory() {
  const { undoable, redoable, unsaved } = recordOf().history;
  for (const [id, verb, steps, keys] of [
    ["#undo", "Undo", undoable, "Ctrl+Z"],
    ["#redo", "Redo", redoable, "Ctrl+Shift+Z"],
  ]) {
    $(id).disabled = !steps.length || state.link !== "online";
    $(id).title = `${verb} ${steps.at(-1)?.label ?? ""} (${keys})`;
  }
  $("#unsaved").hidden = !unsaved;
}

/** Whatever the user does begins with one of these events, so a drag or a held key is one step of the history. */
function followSteps() {
  addEventListener("pointerdown", endStep, true);
  addEventListener("keydown", ({ repeat, key }) => repeat || MODIFIERS.includes(key) || endStep(), true);
  addEventListener("click", ({ detail }) => detail || endStep(), true); // From a screen reader, with no pointer.
  addEventListener("input", ({ target }) => (typedIn = target));
  addEventListener("change", () => {
    typedIn = null;
    endStep();
  });
}

export function startCommands() {
  followSteps();
  addEventListener("keydown", keyDown);
  addEventListener("beforeunload", (event) => hasAnyUnsavedEdits() && event.preventDefault());
  for (const { id, run, isOn } of COMMANDS.filter(({ id }) => id)) {
    $(`#${id}`).onclick = () => run();
    if (isOn) watch("tool handles overlays output", () => $(`#${id}`).setAttribute("aria-pressed", isOn()));
  }
  watch("history document link", showHistory);
  watch("selection", () => ($("#modes").hidden = !selectedEntry()));
}
