// The rows that panels are made of. Each calls `set` with what the user chose; `show` changes what a
// row displays without calling `set`.

import { hexOf, linearOf, splitRadiance } from "../core/color.js";
import { formatNumber, shortName } from "../core/format.js";
import { update } from "../core/state.js";
import { clamp } from "../core/vector.js";
import { el } from "./dom.js";
import { icon } from "./icons.js";

const STEPS = 200;

const row = (tag, label, ...controls) => el(`${tag}.row`, {}, el("span", {}, label), ...controls);

export const hint = (text) => el("p.hint", {}, text);

export const section = (title, ...children) => el("section.group", {}, el("h3", {}, title), ...children);

export const iconButton = (name, label, onclick) =>
  el("button.quiet", { type: "button", title: label, "aria-label": label, onclick }, icon(name));

/** Names what a panel shows of the selection. */
export function heading(emblem, key, detail) {
  const text = el("div", {}, el("h2", { title: key }, shortName(key)), detail && el("small", {}, detail));
  return el(
    "header.subject",
    {},
    emblem,
    text,
    iconButton("close", "Select nothing", () => update({ selection: null })),
  );
}

/** A decimal comma counts as a point. Anything that is not a number gives NaN. */
const typedNumber = (text) => Number(text.trim().replace(",", ".").replace("−", "-") || NaN);

const unfolded = new Set();

/** A section that starts closed, and is as the user left it when its panel is built again. */
export function foldedSection(title, ...children) {
  const ontoggle = ({ target }) => (target.open ? unfolded.add(title) : unfolded.delete(title));
  const summary = el("summary", {}, el("h3", {}, title), icon("chevron"));
  return el("details.group", { open: unfolded.has(title), ontoggle }, summary, ...children);
}

/**
 * The slider goes from `min` to `max`, with more room for small values if `curve` is above 1. A number
 * may be typed beyond it, within `limits`.
 */
export function slider(label, value, set, { min = 0, max = 1, curve = 1, whole = false, limits = [min, max] } = {}) {
  const steps = whole && curve === 1 ? max - min : STEPS;
  const range = el("input", { type: "range", min: 0, max: steps, "aria-label": label });
  const number = el("input.number", { type: "text", "aria-label": `${label} value`, spellcheck: false });
  if (limits[0] >= 0) number.inputMode = "decimal"; // The decimal keypad has no minus key.
  const paint = (next) => {
    value = next;
    number.value = whole ? String(Math.round(value)) : formatNumber(value);
    range.setAttribute("aria-valuetext", number.value);
    range.style.setProperty("--filled", `${(100 * range.value) / steps}%`);
  };
  const show = (next) => {
    if (next === value && number.value) return;
    range.value = steps * clamp((next - min) / (max - min || 1), 0, 1) ** (1 / curve);
    paint(next);
  };
  range.oninput = () => {
    const exact = min + (max - min) * (range.value / steps) ** curve;
    paint(clamp(whole ? Math.round(exact) : Number(formatNumber(exact)), ...limits));
    set(value);
  };
  number.onfocus = () => number.select();
  number.onchange = () => {
    const typed = typedNumber(number.value);
    if (!Number.isFinite(typed)) return paint(value);
    number.value = "";
    show(clamp(whole ? Math.round(typed) : typed, ...limits));
    set(value);
  };
  show(value);
  return Object.assign(row("div", label, range, number), { show });
}

/** For a quantity with no upper end: the slider reaches some way beyond where it is now. */
export const amount = (label, value, set, usual = 10) =>
  slider(label, value, set, { max: Math.max(usual, 4 * value), curve: 3, limits: [0, 1e12] });

/** For a length, which cannot be 0. */
export const size = (label, value, set) =>
  slider(label, value, set, { min: value / 20, max: 4 * value || 1, curve: 2, limits: [1e-9, 1e12] });

/** A field for each number, which the up and down arrows change by `step`. */
export function vector(label, values, set, step, { names = ["X", "Y", "Z"], tidy = (x) => x } = {}) {
  const text = (x) => String(Number(x.toPrecision(7)));
  const field = (value, i) => {
    const input = el("input.number", {
      type: "text",
      value: text(value),
      "aria-label": `${label} ${names[i]}`,
      spellcheck: false,
    });
    const enter = (typed) => {
      if (Number.isFinite(typed)) set((values = values.with(i, tidy(typed))));
      input.value = text(values[i]);
    };
    input.onfocus = () => input.select();
    input.onchange = () => enter(typedNumber(input.value));
    input.onkeydown = (event) => {
      const sign = { ArrowUp: 1, ArrowDown: -1 }[event.key];
      if (!sign) return;
      event.preventDefault();
      enter(Number((values[i] + sign * step).toPrecision(12)));
    };
    return input;
  };
  return row("div", label, el("span.fields", {}, values.map(field)));
}

let listCount = 0;

/** An empty field gives null. */
export function textField(label, value, set, suggestions = []) {
  const input = el("input", { type: "text", value: value ?? "", spellcheck: false, autocapitalize: "off" });
  input.onchange = () => set(input.value.trim() || null);
  if (!suggestions.length) return row("label", label, input);
  const list = el(
    "datalist",
    { id: `suggestions-${++listCount}` },
    suggestions.map((value) => el("option", { value })),
  );
  input.setAttribute("list", list.id);
  return row("label", label, input, list);
}

export function color(label, linear, set) {
  const input = el("input", { type: "color", value: hexOf(linear), "aria-label": label });
  const hex = el("span.hex", {}, input.value);
  input.oninput = () => {
    hex.textContent = input.value;
    set(linearOf(input.value));
  };
  return row("label", label, el("span.swatch", {}, input, hex));
}

/** A colour and an intensity, for `set(keys)`. A colour beyond 1 keeps its brightness when another is picked. */
export function radiance({ color: given = [1, 1, 1], intensity = 1 }, set) {
  const factor = Math.max(1, splitRadiance(given).strength);
  return [
    color(
      "Colour",
      given.map((x) => x / factor),
      (rgb) => set({ color: rgb.map((x) => x * factor) }),
    ),
    amount("Intensity", intensity, (next) => set({ intensity: next })),
  ];
}

export function toggle(label, checked, set) {
  const input = el("input", { type: "checkbox", role: "switch", checked, onchange: () => set(input.checked) });
  return row("label", label, input);
}

/** `options` are pairs of a value and its text. */
export function choice(label, value, set, options) {
  const select = el("select", { "aria-label": label, onchange: () => set(options[select.selectedIndex][0]) });
  // A document may hold a value that is not offered.
  if (typeof value === "string" && !options.some(([option]) => option === value))
    options = [...options, [value, value]];
  for (const [, text] of options) select.append(el("option", {}, text));
  const show = (next) => (select.selectedIndex = options.findIndex(([option]) => option === next));
  show(value);
  return Object.assign(row("div", label, select), { show });
}
