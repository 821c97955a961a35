// Line icons on a grid of 24.

const SVG = "http://www.w3.org/2000/svg";
const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const EYE = `M2.5 12S6 5.5 12 5.5 21.5 12 21.5 12 18 18.5 12 18.5 2.5 12 2.5 12z${circle(12, 12, 2.6)}`;
const TRAY = "M4 15v3a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-3";

const PATHS = {
  camera: `M3 9a2 2 0 0 1 2-2h2.5L9 4.5h6L16.5 7H19a2 2 0 0 1 2 2v9a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z${circle(12, 13, 3.5)}`,
  check: "M5 12.5l4.5 4.5L19 7.5",
  chevron: "M9.5 6.5L15 12l-5.5 5.5",
  close: "M6.5 6.5l11 11M17.5 6.5l-11 11",
  code: "M8 7l-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14",
  cube: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  download: `${TRAY}M12 4v11M7.5 10.5L12 15l4.5-4.5`,
  eye: EYE,
  eyeOff: `${EYE}M4 20L20 4`,
  focus: `${circle(12, 12, 7)}${circle(12, 12, 1)}M12 2v5M12 17v5M2 12h5M17 12h5`,
  folder: "M3 7a2 2 0 0 1 2-2h4l2 2.5h8a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z",
  frame: "M4 9V6a2 2 0 0 1 2-2h3M15 4h3a2 2 0 0 1 2 2v3M20 15v3a2 2 0 0 1-2 2h-3M9 20H6a2 2 0 0 1-2-2v-3M9.5 9.5h5v5h-5z",
  help: `${circle(12, 12, 9)}M9.5 9.5a2.5 2.5 0 1 1 3.8 2.1c-.8.5-1.3 1-1.3 1.9M12 16.8v.1`,
  home: "M4 11l8-7 8 7v8a1 1 0 0 1-1 1h-4.5v-6h-5v6H5a1 1 0 0 1-1-1z",
  image: `M4 6a2 2 0 0 1 2-2h12a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2zM5 19l10-8 5 4${circle(9, 9, 1.3)}`,
  layers: "M12 4l9 4.5-9 4.5-9-4.5zM3 12.5l9 4.5 9-4.5M3 16.5l9 4.5 9-4.5",
  pause: "M8.5 5.5v13M15.5 5.5v13",
  play: "M8 5l11 7-11 7z",
  plus: "M12 5v14M5 12h14",
  pointer: "M5.5 4l14 6.5-6 2.5-2.5 6.5z",
  quad: "M8 6h13l-5 12H3z",
  sliders: `M4 7h9M18 7h2M4 17h2M11 17h9${circle(15.5, 7, 2.5)}${circle(8.5, 17, 2.5)}`,
  sphere: `${circle(12, 12, 8.5)}M7.5 11A4.8 4.8 0 0 1 11 7.5`,
  sun: `${circle(12, 12, 4)}M12 2.5v2M12 19.5v2M2.5 12h2M19.5 12h2M5.3 5.3l1.4 1.4M17.3 17.3l1.4 1.4M5.3 18.7l1.4-1.4M17.3 6.7l1.4-1.4`,
  terminal: "M5 7l5 5-5 5M12.5 17.5H19",
  upload: `${TRAY}M12 15V4M7.5 8.5L12 4l4.5 4.5`,
  warning: "M12 4l9.5 16h-19zM12 10v4.5M12 17.2v.1",
};

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("icon");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}

export function placeIcons() {
  for (const element of document.querySelectorAll("[data-icon]")) element.prepend(icon(element.dataset.icon));
}
