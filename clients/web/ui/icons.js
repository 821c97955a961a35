// Line icons on a grid of 24.

import { svg } from "./dom.js";

export const circlePath = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const EYE = `M2.5 12S6 5.5 12 5.5 21.5 12 21.5 12 18 18.5 12 18.5 2.5 12 2.5 12z${circlePath(12, 12, 2.6)}`;
const CUBE = "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9";
const TRAY = "M4 15v3a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-3";

const PATHS = {
  area: "M4 4h16v8H4zM7 16l-1.5 4M12 16v4M17 16l1.5 4",
  box: CUBE,
  camera: `M3 9a2 2 0 0 1 2-2h2.5L9 4.5h6L16.5 7H19a2 2 0 0 1 2 2v9a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z${circlePath(12, 13, 3.5)}`,
  capsule: "M7 8a5 5 0 0 1 10 0v8a5 5 0 0 1-10 0zM7 15a5 2 0 0 0 10 0",
  check: "M5 12.5l4.5 4.5L19 7.5",
  chevron: "M9.5 6.5L15 12l-5.5 5.5",
  close: "M6.5 6.5l11 11M17.5 6.5l-11 11",
  code: "M8 7l-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14",
  cone: "M5 18L12 3l7 15a7 3 0 0 1-14 0z",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  cube: CUBE,
  cylinder: "M5 6a7 3 0 0 0 14 0A7 3 0 0 0 5 6v12a7 3 0 0 0 14 0V6",
  dome: "M3 17a9 9 0 0 1 18 0a9 3 0 0 1-18 0a9 3 0 0 1 18 0",
  download: `${TRAY}M12 4v11M7.5 10.5L12 15l4.5-4.5`,
  eye: EYE,
  eyeOff: `${EYE}M4 20L20 4`,
  focus: `${circlePath(12, 12, 7)}${circlePath(12, 12, 1)}M12 2v5M12 17v5M2 12h5M17 12h5`,
  folder: "M3 7a2 2 0 0 1 2-2h4l2 2.5h8a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z",
  frame: "M4 9V6a2 2 0 0 1 2-2h3M15 4h3a2 2 0 0 1 2 2v3M20 15v3a2 2 0 0 1-2 2h-3M9 20H6a2 2 0 0 1-2-2v-3M9.5 9.5h5v5h-5z",
  gate: "M3 6h18v12H3zM9 6v12M15 6v12",
  help: `${circlePath(12, 12, 9)}M9.5 9.5a2.5 2.5 0 1 1 3.8 2.1c-.8.5-1.3 1-1.3 1.9M12 16.8v.1`,
  home: "M4 11l8-7 8 7v8a1 1 0 0 1-1 1h-4.5v-6h-5v6H5a1 1 0 0 1-1-1z",
  image: `M4 6a2 2 0 0 1 2-2h12a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2zM5 19l10-8 5 4${circlePath(9, 9, 1.3)}`,
  layers: "M12 4l9 4.5-9 4.5-9-4.5zM3 12.5l9 4.5 9-4.5M3 16.5l9 4.5 9-4.5",
  move: "M12 3v18M3 12h18M9.5 5.5L12 3l2.5 2.5M9.5 18.5L12 21l2.5-2.5M5.5 9.5L3 12l2.5 2.5M18.5 9.5L21 12l-2.5 2.5",
  next: "M7 6l8 6-8 6zM18 6v12",
  pause: "M8.5 5.5v13M15.5 5.5v13",
  play: "M8 5l11 7-11 7z",
  plus: "M12 5v14M5 12h14",
  point: "M9 16c0-2-3-3-3-7a6 6 0 0 1 12 0c0 4-3 5-3 7zM10 20h4",
  pointer: "M5.5 4l14 6.5-6 2.5-2.5 6.5z",
  previous: "M17 6l-8 6 8 6zM6 6v12",
  probe: "M12 7l5 5M13.5 8.5L5 17l-1 3 3-1 8.5-8.5M13.5 8.5l3.5-3.5a1.4 1.4 0 0 1 2 2l-3.5 3.5",
  quad: "M8 6h13l-5 12H3z",
  redo: "M15 5l5 5-5 5M20 10H9a5 5 0 0 0 0 10h3",
  rotate: "M20 12a8 8 0 1 1-2.5-5.8L20 8.5M20 4v4.5h-4.5",
  scale: "M4 13h7v7H4zM11 13l9-9M14.5 4H20v5.5",
  sliders: `M4 7h9M18 7h2M4 17h2M11 17h9${circlePath(15.5, 7, 2.5)}${circlePath(8.5, 17, 2.5)}`,
  sphere: `${circlePath(12, 12, 8.5)}M7.5 11A4.8 4.8 0 0 1 11 7.5`,
  spot: "M9.5 4h5L20 18a8 2.5 0 0 1-16 0zM4 18a8 2.5 0 0 1 16 0",
  sun: `${circlePath(12, 12, 4)}M12 2.5v2M12 19.5v2M2.5 12h2M19.5 12h2M5.3 5.3l1.4 1.4M17.3 17.3l1.4 1.4M5.3 18.7l1.4-1.4M17.3 6.7l1.4-1.4`,
  terminal: "M5 7l5 5-5 5M12.5 17.5H19",
  trash: "M4 7h16M9.5 7V4h5v3M6.5 7l1 13h9l1-13",
  undo: "M9 5l-5 5 5 5M4 10h11a5 5 0 0 1 0 10h-3",
  upload: `${TRAY}M12 15V4M7.5 8.5L12 4l4.5 4.5`,
  warning: "M12 4l9.5 16h-19zM12 10v4.5M12 17.2v.1",
};

export function icon(name) {
  const element = svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true });
  element.append(svg("path", { d: PATHS[name] }));
  return element;
}

export function placeIcons() {
  for (const element of document.querySelectorAll("[data-icon]")) element.prepend(icon(element.dataset.icon));
}
