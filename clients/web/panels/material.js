// The selected object's material, or the list of them all.

import { hexOf, splitRadiance } from "../core/color.js";
import { freeKey } from "../core/document.js";
import { edit } from "../core/editing.js";
import { select } from "../core/entries.js";
import { shortName } from "../core/format.js";
import { own } from "../core/patch.js";
import { state, watch } from "../core/state.js";
import {
  amount,
  color,
  foldedSection,
  heading,
  hint,
  section,
  slider,
  textField,
  toggle,
  vector,
} from "../ui/controls.js";
import { el, fill } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { positionStep } from "./object.js";
import { textureSection } from "./textures.js";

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
  subsurface: 0,
  subsurface_radius: [0.01, 0.01, 0.01],
  subsurface_anisotropy: 0,
  hair: false,
  hair_melanin: 0,
  hair_redness: 0,
  hair_radial_roughness: 0.3,
  hair_cuticle_angle: 2,
};

const valuesOf = (key) => ({ ...DEFAULTS, ...own(state.document.materials, key) });

function ball(key) {
  const { base_color: base, emission } = valuesOf(key);
  const { tint, strength } = splitRadiance(emission);
  const element = el("span.ball");
  element.style.backgroundColor = hexOf(strength > 1 ? tint : base);
  return element;
}

function subsurfaceRows(values, set) {
  return [
    slider("Weight", values.subsurface, set("subsurface")),
    vector("Radius", values.subsurface_radius, set("subsurface_radius"), positionStep() / 10, {
      names: ["R", "G", "B"],
      tidy: (x) => Math.max(x, 0),
    }),
    slider("Direction", values.subsurface_anisotropy, set("subsurface_anisotropy"), { min: -0.9, max: 0.9 }),
  ];
}

function hairRows(values, set) {
  const fraction = (label, name) => slider(label, values[name], set(name));
  return [
    toggle("Hair", values.hair, set("hair")),
    fraction("Melanin", "hair_melanin"),
    fraction("Redness", "hair_redness"),
    fraction("Radial blur", "hair_radial_roughness"),
    slider("Cuticle angle", values.hair_cuticle_angle, set("hair_cuticle_angle"), { min: -10, max: 10 }),
  ];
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
    textureSection(key),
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
      textField("Group", values.group, set("group")),
    ),
    foldedSection("Subsurface", subsurfaceRows(values, set)),
    foldedSection("Hair", hairRows(values, set)),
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
  const material = freeKey("materials", `${object} material`);
  edit({ materials: { [material]: {} }, objects: { [object]: { material } } });
  select({ object, material });
}

function materialList() {
  const keys = Object.keys(state.document.materials ?? {});
  const item = (material) => {
    const onclick = () => select({ material });
    return el(
      "button.option",
      { onclick },
      ball(material),
      el("span", {}, el("b", { title: material }, shortName(material))),
    );
  };
  const more = keys.length - MAX_LISTED;
  return section(
    "Materials",
    hint("Pick a surface in the picture, or a material here."),
    el("div.materials", {}, keys.slice(0, MAX_LISTED).map(item)),
    more > 0 && hint(`And ${more.toLocaleString("en")} more, which can be picked in the picture.`),
  );
}

function content() {
  if (!state.document) return [];
  if (!state.selection || state.selection.light !== null) return [materialList()];
  const { object, material } = state.selection;
  if (material === null) {
    const button = el("button", { onclick: () => giveMaterial(object) }, icon("plus"), "Give it a new material");
    const advice = hint("It names no material. To edit one that comes from its file, pick it in the picture.");
    return [heading(icon("cube"), object), el("section.group", {}, advice, button), materialList()];
  }
  const emblem = el("span", {}, ball(material));
  return [
    heading(emblem, material, object === null ? "Material" : `Material of ${shortName(object)}`),
    ...controls(material, () => emblem.replaceChildren(ball(material))),
  ];
}

export function materialPanel() {
  const panel = el("div");
  watch("selection document", () => fill(panel, content()));
  return panel;
}
