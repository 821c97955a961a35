// Light linking: the objects that a light or the environment is limited to, or leaves out.

import { own } from "../core/patch.js";
import { emit, state } from "../core/state.js";
import { choice, iconButton, textField } from "../ui/controls.js";
import { el, fill } from "../ui/dom.js";

const MODES = [
  [null, "Everything"],
  ["include", "Only these"],
  ["exclude", "All but these"],
];
const MAX_SUGGESTED = 500;

/** `read()` gives the light as it is now, and `set(keys)` edits it. */
export function linkingRows(read, set) {
  const rows = el("div.rows");
  let mode = ["include", "exclude"].find((name) => read()?.[name]) ?? null;
  const listed = () => read()?.include ?? read()?.exclude ?? [];
  const change = (keys, nextMode = mode) => {
    mode = nextMode;
    if (keys.length || read()?.include || read()?.exclude)
      set({ include: null, exclude: null, ...(mode && keys.length > 0 && { [mode]: keys }) });
    build();
  };
  const add = (key) => {
    if (key === null) return;
    if (own(state.document.objects, key)) change([...new Set([...listed(), key])]);
    else
      emit("notice", {
        title: `There is no object ${key}`,
        detail: "Type its key as the scene's list has it.",
        error: true,
      });
  };
  const item = (key) =>
    el(
      "div.row",
      {},
      el("p.name", { title: key }, key),
      iconButton("close", `Unlink ${key}`, () => change(listed().filter((each) => each !== key))),
    );
  function build() {
    const adder =
      mode && textField("Add an object", null, add, Object.keys(state.document.objects).slice(0, MAX_SUGGESTED));
    fill(
      rows,
      choice("Lights", mode, (next) => change(listed(), next), MODES),
      listed().map(item),
      adder,
    );
  }
  build();
  return rows;
}
