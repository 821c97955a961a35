// The environment that lights the scene, and the backdrop that the camera may see in its place.

import { edit } from "../core/editing.js";
import { baseName } from "../core/format.js";
import { isMap, replacing } from "../core/patch.js";
import { editWithFile } from "../core/scene.js";
import { state } from "../core/state.js";
import { choice, foldedSection, radiance, section, slider, textField, toggle } from "../ui/controls.js";
import { showDialog } from "../ui/dialogs.js";
import { el } from "../ui/dom.js";
import { fileChooser } from "../ui/files.js";
import { icon } from "../ui/icons.js";
import { linkingRows } from "./linking.js";

export const TURN = { min: -180, max: 180, whole: true, limits: [-360, 360] };
const KINDS = [
  ["studio", "Studio"],
  ["sky", "Sun and sky"],
  ["color", "Plain colour"],
];
const FRESH = {
  studio: { studio: true },
  sky: { sky: { sun_elevation: 35, sun_azimuth: 40 } },
  color: { color: [0.8, 0.8, 0.8] },
};
const KEPT_KEYS = ["backdrop", "group", "include", "exclude"]; // These outlast a change of the source.

const pictures = new Map(); // The last picture of each scene's environment and backdrop, so that it can be chosen again.

function kindOf(environment) {
  if (!environment) return "none";
  if (typeof environment === "string") return environment;
  if (environment.studio) return "studio";
  return environment.sky ? "sky" : environment.file || environment.faces ? "picture" : "color";
}

const split = (environment, isKept) =>
  Object.fromEntries(
    Object.entries(isMap(environment) ? environment : {}).filter(([key]) => KEPT_KEYS.includes(key) === isKept),
  );

const environmentPatch = (keys) => ({
  environment: { ...(state.document.environment === "studio" && FRESH.studio), ...keys },
});

function askForPicture(patchFor) {
  const onfiles = (files) => editWithFile([...files.keys()][0], files, patchFor);
  const onpath = (path) => editWithFile(path, null, patchFor);
  showDialog("Choose an HDR or EXR picture", (close) => [
    fileChooser({ done: close, onfiles, onpath, example: "skies/dusk.exr" }),
  ]);
}

/** The rows of the environment or of its backdrop, which is `read()`. `patchOf(keys)` changes its keys. */
function sourceRows({ label, read, patchOf, otherKinds, choose, rebuild }) {
  const source = read();
  const kind = kindOf(source);
  const place = JSON.stringify([state.scene.scene, label]);
  const keepPicture = () => kindOf(read()) === "picture" && pictures.set(place, split(read(), false));
  keepPicture();
  const picture = pictures.get(place);
  const replace = (keys) => patchOf(replacing(split(read(), false), keys));
  const switchTo = (next) => {
    keepPicture();
    const patch = choose(next);
    edit(patch ?? replace(next === "picture" ? pictures.get(place) : FRESH[next]));
    rebuild();
  };
  // The word "studio" has no keys to patch, so a change spells it out.
  const set = (keys) => edit(patchOf({ ...(read() === "studio" && FRESH.studio), ...keys }));
  const setSky = (key) => (value) => set({ sky: { [key]: value } });
  const { sun = true, sun_elevation: elevation = 45, sun_azimuth: azimuth = 0, haze = 1 } = source?.sky ?? {};
  const kinds = [
    ...(picture ? [["picture", picture.file ? baseName(picture.file) : "Cube map"]] : []),
    ...KINDS,
    ...otherKinds,
  ];
  return [
    choice(label, kind, switchTo, kinds),
    kind !== "none" && kind !== "auto" && radiance(source, set),
    (kind === "picture" || kind === "studio") &&
      slider("Rotation", source.rotation ?? 0, (rotation) => set({ rotation }), TURN),
    kind === "sky" && [
      toggle("Sun", sun, setSky("sun")),
      slider("Sun height", elevation, setSky("sun_elevation"), { min: -10, max: 90, whole: true }),
      slider("Sun bearing", azimuth, setSky("sun_azimuth"), TURN),
      slider("Haze", haze, setSky("haze"), { max: 10 }),
    ],
    el("button", { onclick: () => askForPicture((file) => replace({ file })) }, icon("image"), "Choose a picture"),
  ].flat();
}

/** `rebuild` is called when other rows are needed. */
export function environmentSections(rebuild) {
  const read = () => state.document.environment;
  const set = (keys) => edit(environmentPatch(keys));
  const isPlain = () => !Object.keys(split(read(), true)).length;
  const lighting = sourceRows({
    label: "Source",
    read,
    patchOf: (keys) => ({ environment: keys }),
    otherKinds: [
      ["auto", "Soft grey"],
      ["none", "None"],
    ],
    choose: (kind) =>
      kind === "none"
        ? { environment: null }
        : kind === "auto" || (kind === "studio" && isPlain())
          ? { environment: kind }
          : null,
    rebuild,
  });
  if (["none", "auto"].includes(kindOf(read()))) return [section("Environment", lighting)];
  const backdrop = sourceRows({
    label: "Backdrop",
    read: () => read().backdrop,
    patchOf: (keys) => environmentPatch({ backdrop: keys }),
    otherKinds: [["none", "The environment"]],
    choose: (kind) => (kind === "none" ? environmentPatch({ backdrop: null }) : null),
    rebuild,
  });
  return [
    section(
      "Environment",
      lighting,
      textField("Group", read().group, (group) => set({ group })),
    ),
    section("What the camera sees", backdrop),
    foldedSection("Linking", linkingRows(read, set)),
  ];
}
