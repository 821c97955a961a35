// The selected object's material, or the list of them all.

import { hexOf, splitRadiance } from "../core/color.js";
import { own } from "../core/patch.js";
import { edit } from "../core/scene.js";
import { state, update, watch } from "../core/state.js";
import { amount, color, foldedSection, hint, iconButton, section, slider, toggle } from "../ui/controls.js";
import { el, fill } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

const MAX_LISTED = 200;

const DEFAULTS = {
  base_color: [0.8, 0.8, 0.8],
  metallic: 0,
  roughness: 0.5,
  specular: 1,
  transmission: 0,
  ior: 1.5,
  thickness: 1,
  emission: [0, 0, 0],
  clearcoat: 0,
  clearcoat_roughness: 0,
  sheen_color: [0, 0, 0],
  sheen_roughness: 0,
  anisotropy_strength: 0,
  iridescence: 0,
};

const valuesOf = (key) => ({ ...DEFAULTS, ...own(state.document.materials, key) });

function ball(key) {
  const { base_color: base, emission } = valuesOf(key);
  const { tint, strength } = splitRadiance(emission);
  const element = el("span.ball");
  element.style.backgroundColor = hexOf(strength > 1 ? tint : base);
  return element;
}

function controls(key, onchange) {
  const values = valuesOf(key);
  const set = (name) => (value) => {
    edit({ materials: { [key]: { [name]: value } } });
    onchange();
  };
  const fraction = (label, name) => slider(label, values[name], set(name));
  const emission = splitRadiance(values.emission);
  const setEmission = (part) => (value) => {
    emission[part] = value;
    set("emission")(emission.tint.map((x) => x * emission.strength));
  };
  return [
    section(
      "Surface",
      color("Colour", values.base_color, (rgb) => set("base_color")([...rgb, ...values.base_color.slice(3)])),
      fraction("Metallic", "metallic"),
      fraction("Roughness", "roughness"),
      fraction("Specular", "specular"),
    ),
    section(
      "Glass",
      fraction("Transmission", "transmission"),
      slider("Index", values.ior, set("ior"), { min: 1, max: 3, limits: [1, 1000] }),
      toggle("Thin wall", values.thickness === 0, (thin) => set("thickness")(thin ? 0 : values.thickness || 1)),
    ),
    section(
      "Emission",
      color("Light colour", emission.tint, setEmission("tint")),
      amount("Strength", emission.strength, setEmission("strength"), 50),
    ),
    foldedSection(
      "Layers",
      fraction("Clearcoat", "clearcoat"),
      fraction("Coat blur", "clearcoat_roughness"),
      color("Sheen", values.sheen_color, set("sheen_color")),
      fraction("Sheen spread", "sheen_roughness"),
      fraction("Anisotropy", "anisotropy_strength"),
      fraction("Iridescence", "iridescence"),
    ),
  ];
}

function giveMaterial(object) {
  let material = `${object} material`;
  for (let n = 2; own(state.document.materials, material); n++) material = `${object} material ${n}`;
  edit({ materials: { [material]: {} }, objects: { [object]: { material } } });
  update({ selection: { object, material } });
}

function materialList() {
  const keys = Object.keys(state.document.materials ?? {});
  const item = (material) => {
    const onclick = () => update({ selection: { object: null, material } });
    return el("button.option", { onclick }, ball(material), el("span", {}, el("b", {}, material)));
  };
  const more = keys.length - MAX_LISTED;
  return section(
    "Materials",
    hint("Pick a surface in the picture, or a material here."),
    el("div.materials", {}, keys.slice(0, MAX_LISTED).map(item)),
    more > 0 && hint(`And ${more.toLocaleString("en")} more, which can be picked in the picture.`),
  );
}

function heading(emblem, title, detail) {
  const text = el("div", {}, el("h2", {}, title), detail && el("small", {}, detail));
  return el("header.subject", {}, emblem, text, iconButton("close", "Select nothing", () => update({ selection: null })));
}

function content() {
  if (!state.document) return [];
  if (!state.selection) return [materialList()];
  const { object, material } = state.selection;
  if (material === null) {
    const button = el("button", { onclick: () => giveMaterial(object) }, icon("plus"), "Give it a new material");
    const advice = hint("It names no material. To edit one that comes from its file, pick it in the picture.");
    return [heading(icon("cube"), object), el("section.group", {}, advice, button), materialList()];
  }
  const emblem = el("span", {}, ball(material));
  return [
    heading(emblem, material, object === null ? "Material" : `Material of ${object}`),
    ...controls(material, () => emblem.replaceChildren(ball(material))),
  ];
}

export function materialPanel() {
  const panel = el("div");
  watch("selection document", () => fill(panel, content()));
  return panel;
}
