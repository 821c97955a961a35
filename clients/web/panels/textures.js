// A material's textures: their thumbnails, and replacing, tiling and removing them.

import { edit } from "../core/editing.js";
import { baseName, labelOfKey } from "../core/format.js";
import { texturesOf } from "../core/inspect.js";
import { isMap, own } from "../core/patch.js";
import { editWithFile } from "../core/scene.js";
import { emit, report, state, update } from "../core/state.js";
import { choice, hint, iconButton, section, size, slider, vector } from "../ui/controls.js";
import { showDialog } from "../ui/dialogs.js";
import { el, fill } from "../ui/dom.js";
import { fileChooser } from "../ui/files.js";
import { icon } from "../ui/icons.js";

// Each has a label, and the values that would otherwise leave a new texture without effect, or darken it.
const MAPS = {
  base_color_texture: ["Colour", ({ base_color: base = [] }) => ({ base_color: [1, 1, 1, ...base.slice(3)] })],
  roughness_texture: ["Roughness", () => ({ roughness: 1 })],
  metallic_texture: ["Metallic", () => ({ metallic: 1 })],
  metallic_roughness_texture: ["Metallic and roughness", () => ({ metallic: 1, roughness: 1 })],
  normal_texture: ["Normal"],
  bump_texture: ["Bump"],
  emissive_texture: ["Emission", ({ emission }) => (emission?.some((x) => x > 0) ? {} : { emission: [1, 1, 1] })],
  alpha_texture: ["Alpha", ({ alpha_mode: mode = "opaque" }) => (mode === "opaque" ? { alpha_mode: "blend" } : {})],
  specular_texture: ["Specular"],
  transmission_texture: ["Transmission", ({ transmission }) => (transmission ? {} : { transmission: 1 })],
  clearcoat_texture: ["Clearcoat", ({ clearcoat }) => (clearcoat ? {} : { clearcoat: 1 })],
};
const COLOR_SPACES = [
  [null, "Automatic"],
  ["srgb", "sRGB"],
  ["linear", "Linear"],
  ["acescg", "ACEScg"],
  ["raw", "Raw"],
];
const UV = { names: ["U", "V"] };
const TILE = /(?<!\d)1\d{3}(?!.*\d)/;

const labelOf = (map) => MAPS[map]?.[0] ?? labelOfKey(map.replace(/_texture$/, ""));
const materialAt = (key) => own(state.document.materials, key) ?? {};

/** A texture that takes another's place keeps its tiling and the material's values. */
function use(key, map, isNew, path, files) {
  const values = isNew ? MAPS[map]?.[1]?.(materialAt(key)) : {};
  return editWithFile(path, files, (file) => ({ materials: { [key]: { [map]: { file }, ...values } } }));
}

/** Several files are the tiles of one UDIM texture. */
function useFiles(key, map, isNew, files) {
  const [path, ...others] = new Set(
    [...files.keys()].map((name) => (files.size > 1 ? name.replace(TILE, "<UDIM>") : name)),
  );
  if (path && !others.length) return use(key, map, isNew, path, files);
  emit("notice", {
    title: "A texture is one picture",
    detail: "Choose one file, or UDIM tiles such as skin.1001.png and skin.1002.png.",
    error: true,
  });
}

function chooser(key, map, isNew, done) {
  const onfiles = (files) => useFiles(key, map, isNew, files);
  return fileChooser({
    done,
    onfiles,
    onpath: (path) => use(key, map, isNew, path, null),
    example: "textures/wood.png",
  });
}

const picture = (texture, alt) => el("img.texels", { src: `data:image/png;base64,${texture.thumbnail}`, alt });

function showTexture(key, map, texture) {
  const placement = materialAt(key)[map];
  const setValue = (name) => (value) => edit({ materials: { [key]: { [name]: value } } });
  const set = (name) => (value) => setValue(map)({ [name]: value });
  showDialog(`${labelOf(map)} of ${key}`, (close) => [
    texture && picture(texture, "The texture"),
    ...(isMap(placement)
      ? [
          vector("Repeat", placement.scale ?? [1, 1], set("scale"), 1, UV),
          vector("Offset", placement.offset ?? [0, 0], set("offset"), 0.1, UV),
          slider("Rotation", placement.rotation ?? 0, set("rotation"), { min: -180, max: 180, whole: true }),
          choice("Colour space", placement.color_space ?? null, set("color_space"), COLOR_SPACES),
        ]
      : []),
    map === "bump_texture" && size("Height", materialAt(key).bump_height ?? 0.01, setValue("bump_height")),
    map === "normal_texture" &&
      slider("Strength", materialAt(key).normal_scale ?? 1, setValue("normal_scale"), { max: 2, limits: [-100, 100] }),
    el("h3", {}, "Replace it"),
    chooser(key, map, false, close),
  ]);
}

function textureRow(key, map, texture) {
  const { file } = materialAt(key)[map] || {};
  const detail = [
    file ? baseName(file) : "From the model",
    texture ? `${texture.width} × ${texture.height}` : "could not be read",
  ].join(" · ");
  const text = el("span", {}, el("b", {}, labelOf(map)), el("small", { title: file }, detail));
  const remove = () => {
    edit({ materials: { [key]: { [map]: false } } });
    update({ selection: state.selection });
  };
  return el(
    "li.texture",
    { acceptFiles: (files) => useFiles(key, map, false, files) },
    el(
      "button.option",
      { onclick: () => showTexture(key, map, texture) },
      texture ? picture(texture, "") : icon("warning"),
      text,
    ),
    iconButton("trash", `Remove the texture: ${labelOf(map)}`, remove),
  );
}

function askForNew(key, maps) {
  showDialog("Add a texture", (close) => {
    const place = el("div");
    const show = (map) => fill(place, chooser(key, map, true, close));
    show(maps[0]);
    return [
      choice(
        "For",
        maps[0],
        show,
        maps.map((map) => [map, labelOf(map)]),
      ),
      place,
    ];
  });
}

export function textureSection(key) {
  const list = el("ul.textures");
  let free = Object.keys(MAPS);
  texturesOf(key).then(
    (textures) => {
      const named = Object.keys(materialAt(key)).filter((name) => name.endsWith("_texture") && materialAt(key)[name]);
      const maps = [...new Set([...Object.keys(textures), ...named])];
      free = free.filter((map) => !maps.includes(map));
      fill(
        list,
        maps.length ? maps.map((map) => textureRow(key, map, textures[map])) : el("li", {}, hint("It has none.")),
      );
    },
    (error) => list.isConnected && report("The textures could not be listed", error),
  );
  return section(
    "Textures",
    list,
    el("button", { onclick: () => free.length && askForNew(key, free) }, icon("plus"), "Add a texture"),
  );
}
