// Modal dialogs.

import { hint, iconButton } from "./controls.js";
import { el } from "./dom.js";
import { icon } from "./icons.js";

/** `content(close)` gives the body. Resolves to what `close` is given, or to null. */
export function showDialog(title, content, { dismissible = true } = {}) {
  return new Promise((resolve) => {
    let answer = null;
    const dialog = el("dialog", { "aria-label": title });
    const close = (value = null) => {
      answer = value;
      dialog.close();
    };
    const heading = el("header", {}, el("h2", {}, title), dismissible && iconButton("close", "Close", () => close()));
    dialog.append(el("div", {}, heading, content(close)));
    dialog.onpointerdown = ({ target }) => void (dismissible && target === dialog && close());
    dialog.onclose = () => {
      if (answer === null && !dismissible) return dialog.showModal();
      dialog.remove();
      resolve(answer);
    };
    document.body.append(dialog);
    dialog.showModal();
  });
}

/** A large button, as one entry of a list of choices. */
export function option(iconName, title, detail, onclick) {
  const text = el("span", {}, el("b", {}, title), detail && el("small", {}, detail));
  return el("button.option", { onclick }, icon(iconName), text);
}

export const confirm = (title, detail, no, yes) =>
  showDialog(title, (close) => [
    hint(detail),
    el(
      "div.inline",
      {},
      el("button", { onclick: () => close() }, no),
      el("button.primary", { onclick: () => close(true) }, yes),
    ),
  ]);

export function askToken(refused) {
  const input = el("input", { type: "password", required: true, autocomplete: "off", "aria-label": "Token" });
  const content = (close) => {
    const onsubmit = (event) => {
      event.preventDefault();
      close(input.value.trim());
    };
    return [
      el("p.hint", {}, "Paste what is in the daemon's token file. It is kept until this tab is closed."),
      el("form.inline", { onsubmit }, input, el("button.primary", {}, "Connect")),
      refused && el("p.wrong", { role: "alert" }, "The daemon did not accept that token."),
    ];
  };
  return showDialog("This daemon needs a token", content, { dismissible: false });
}

export const chooseModel = (paths) =>
  showDialog("Which one should open?", (close) => paths.map((path) => option("cube", path, null, () => close(path))));

const CONTROLS = [
  ["Orbit", "Drag", "Arrows"],
  ["Pan", "Right-drag, two fingers", "Shift Arrows"],
  ["Zoom", "Scroll or pinch", "+ −"],
  ["Select", "Click or tap", "Enter"],
  ["Focus", "Alt-click, focus tool", "D"],
  ["Set the pivot", "Double-click", ""],
  ["Frame all", "", "F"],
  ["Reset", "", "Home"],
  ["Deselect", "Click the background", "Esc"],
  ["Add", "", "A"],
  ["Move, rotate, scale", "Drag a handle", "W E R"],
  ["Nudge a handle", "", "Tab Arrows"],
  ["Duplicate", "", "Ctrl D"],
  ["Delete", "", "Delete"],
  ["Undo, redo", "", "Ctrl Z Y"],
  ["Save the scene", "", "Ctrl S"],
  ["Probe a pixel", "Probe tool", "I"],
  ["Camera gate", "", "G"],
  ["Hide the handles", "", "H"],
  ["Step a frame", "", ", ."],
];

export function showHelp() {
  const line = ([action, pointer, keys]) => {
    const caps = keys.split(" ").map((key) => key && el("kbd", {}, key));
    return el("tr", {}, el("th", {}, action), el("td", {}, pointer), el("td", {}, caps));
  };
  return showDialog("Controls", () => [el("table", {}, CONTROLS.map(line))]);
}
