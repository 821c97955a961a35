// The tree of objects. Only the rows in sight exist as elements, so a large scene costs no more.

import { lineage, shapeOf } from "../core/document.js";
import { edit } from "../core/editing.js";
import { selectObject } from "../core/entries.js";
import { own } from "../core/patch.js";
import { emit, on, state } from "../core/state.js";
import { iconButton } from "../ui/controls.js";
import { el } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

const ROW_PIXELS = matchMedia("(pointer: coarse)").matches ? 38 : 28;
const INDENT_PIXELS = 14;
const MAX_INDENTS = 8;
const SPARE_ROWS = 6;
const OPEN_BELOW = 200; // A scene with fewer objects starts with every branch open.
const SHAPE_ICONS = ["sphere", "quad", "box", "cylinder", "cone", "capsule"];

const count = el("small");
const filter = el("input", { type: "search", placeholder: "Filter", "aria-label": "Filter objects" });
const spacer = el("div");
const tree = el("div.tree", { role: "tree", tabIndex: 0, "aria-label": "Objects" }, spacer);

let objects = {};
let children = new Map(); // Each object's children, by its key. The roots are under null.
let expanded = new Set();
let sceneName = null;
let rows = []; // {key, depth}

const parentOf = (key) => (key === null ? null : (own(objects, key)?.parent ?? null));

function listRows() {
  const words = filter.value.trim().toLowerCase();
  if (words) {
    rows = Object.keys(objects).filter((key) => key.toLowerCase().includes(words)).map((key) => ({ key, depth: 0 }));
  } else {
    rows = [];
    const stack = [];
    const pushChildren = (parent, depth) => children.get(parent)?.toReversed().forEach((key) => stack.push({ key, depth }));
    pushChildren(null, 0);
    while (stack.length) {
      const row = stack.pop();
      rows.push(row);
      if (expanded.has(row.key)) pushChildren(row.key, row.depth + 1);
    }
  }
  spacer.style.height = `${rows.length * ROW_PIXELS}px`;
  draw();
}

function expand(key, open) {
  if (open) expanded.add(key);
  else expanded.delete(key);
  listRows();
}

function toggleVisible(key) {
  edit({ objects: { [key]: { visible: objects[key].visible === false } } });
  emit("toggled");
}

function iconOf(key) {
  const shape = shapeOf(objects[key]);
  return SHAPE_ICONS.includes(shape) ? shape : children.has(key) ? "layers" : "cube";
}

/** Under its parent, a key such as a USD prim's path need not repeat the parent's. */
function labelOf(key) {
  const stem = `${parentOf(key)?.replace(/\/$/, "")}/`;
  return !filter.value.trim() && parentOf(key) !== null && key.startsWith(stem) ? key.slice(stem.length) || key : key;
}

function rowElement({ key, depth }, index) {
  const branch = children.has(key) && !filter.value.trim();
  const hidden = objects[key].visible === false;
  const alone = (action) => (event) => {
    event.stopPropagation();
    action();
    tree.focus();
  };
  const eye = iconButton(hidden ? "eyeOff" : "eye", `${hidden ? "Show" : "Hide"} ${key}`, alone(() => toggleVisible(key)));
  eye.tabIndex = -1;
  const row = el(
    "div",
    {
      id: `row-${index}`,
      role: "treeitem",
      "aria-label": key,
      "aria-level": depth + 1,
      "aria-selected": key === state.selection?.object,
      "aria-expanded": branch ? expanded.has(key) : undefined,
      onclick: () => selectObject(key),
    },
    branch ? el("span.twist", { onclick: alone(() => expand(key, !expanded.has(key))) }, icon("chevron")) : el("span.twist"),
    icon(iconOf(key)),
    el("span.name", { title: key }, labelOf(key)),
    eye,
  );
  row.classList.toggle("off", [...lineage(key)].some((each) => objects[each].visible === false));
  row.style.top = `${index * ROW_PIXELS}px`;
  row.style.height = `${ROW_PIXELS}px`;
  row.style.paddingLeft = `${Math.min(depth, MAX_INDENTS) * INDENT_PIXELS}px`;
  return row;
}

function draw() {
  const first = Math.max(0, Math.floor(tree.scrollTop / ROW_PIXELS) - SPARE_ROWS);
  const inSight = rows.slice(first, first + Math.ceil(tree.clientHeight / ROW_PIXELS) + 2 * SPARE_ROWS);
  spacer.replaceChildren(...inSight.map((row, offset) => rowElement(row, first + offset)));
  tree.setAttribute("aria-activedescendant", spacer.querySelector("[aria-selected=true]")?.id ?? "");
}

const selectedRow = () => rows.findIndex(({ key }) => key === state.selection?.object);

function reveal() {
  for (const key of lineage(parentOf(state.selection?.object ?? null))) expanded.add(key);
  listRows();
  const top = selectedRow() * ROW_PIXELS;
  if (top >= 0) tree.scrollTop = Math.max(Math.min(tree.scrollTop, top), top + ROW_PIXELS - tree.clientHeight);
}

function rebuild() {
  objects = state.document?.objects ?? {};
  const keys = Object.keys(objects);
  children = new Map();
  for (const key of keys) {
    const parent = parentOf(key);
    if (!children.has(parent)) children.set(parent, []);
    children.get(parent).push(key);
  }
  if (sceneName !== state.scene?.scene) {
    sceneName = state.scene?.scene;
    expanded = new Set(keys.length < OPEN_BELOW ? keys : children.get(null));
    filter.value = "";
    tree.scrollTop = 0;
  }
  count.textContent = keys.length.toLocaleString("en");
  listRows();
}

function keyDown(event) {
  const at = selectedRow();
  const key = rows[at]?.key;
  const goTo = (index) => rows[index] && selectObject(rows[index].key);
  const action = {
    ArrowDown: () => goTo(at + 1),
    ArrowUp: () => goTo(at - 1),
    Home: () => goTo(0),
    End: () => goTo(rows.length - 1),
    ArrowRight: () => key && expand(key, true),
    ArrowLeft() {
      if (expanded.has(key) && children.has(key)) expand(key, false);
      else if (key && parentOf(key) !== null) selectObject(parentOf(key));
    },
    " ": () => key && toggleVisible(key),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

export function objectTree() {
  filter.oninput = () => {
    tree.scrollTop = 0;
    listRows();
  };
  tree.onscroll = draw;
  tree.onkeydown = keyDown;
  new ResizeObserver(draw).observe(tree);
  on("document", rebuild);
  on("selection", reveal);
  on("edit", (patch) => Object.values(patch.objects ?? {}).some((change) => "visible" in change) && draw());
  return el("section.group.objects", {}, el("header", {}, el("h3", {}, "Objects ", count), filter), tree);
}
