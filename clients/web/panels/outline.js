// The tree of objects. Only the rows in sight exist as elements, so a large scene costs no more.

import { own } from "../core/patch.js";
import { edit } from "../core/scene.js";
import { on, state, update } from "../core/state.js";
import { iconButton } from "../ui/controls.js";
import { el } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

const ROW_PIXELS = matchMedia("(pointer: coarse)").matches ? 38 : 28;
const INDENT_PIXELS = 14;
const MAX_INDENTS = 8;
const SPARE_ROWS = 6;
const OPEN_BELOW = 200; // A scene with fewer objects starts with every branch open.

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

function* lineage(key) {
  for (; key !== null; key = parentOf(key)) yield key;
}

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

function select(object) {
  const material = [...lineage(object)].map((key) => objects[key].material).find((key) => key !== undefined);
  update({ selection: { object, material: material ?? null } });
}

const toggleVisible = (key) => edit({ objects: { [key]: { visible: objects[key].visible === false } } });

function iconOf(key) {
  const { sphere, quad } = objects[key];
  return (sphere && "sphere") || (quad && "quad") || (children.has(key) ? "layers" : "cube");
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
      onclick: () => select(key),
    },
    branch ? el("span.twist", { onclick: alone(() => expand(key, !expanded.has(key))) }, icon("chevron")) : el("span.twist"),
    icon(iconOf(key)),
    el("span.name", { title: key }, key),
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
  const goTo = (index) => rows[index] && select(rows[index].key);
  const action = {
    ArrowDown: () => goTo(at + 1),
    ArrowUp: () => goTo(at - 1),
    Home: () => goTo(0),
    End: () => goTo(rows.length - 1),
    ArrowRight: () => key && expand(key, true),
    ArrowLeft() {
      if (expanded.has(key) && children.has(key)) expand(key, false);
      else if (key && parentOf(key) !== null) select(parentOf(key));
    },
    " ": () => key && toggleVisible(key),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

export function outline() {
  filter.oninput = () => {
    tree.scrollTop = 0;
    listRows();
  };
  tree.onscroll = draw;
  tree.onkeydown = keyDown;
  new ResizeObserver(draw).observe(tree);
  on("document", rebuild);
  on("selection", reveal);
  on("edit", (patch) => patch.objects && draw());
  return el("section.group.outline", {}, el("header", {}, el("h3", {}, "Objects ", count), filter), tree);
}
