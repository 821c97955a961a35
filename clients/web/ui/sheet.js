// The tabs of controls: beside the picture, or on a phone a sheet below it.

import { on, state } from "../core/state.js";
import { cameraPanel } from "../panels/camera.js";
import { lightPanel } from "../panels/light.js";
import { materialPanel } from "../panels/material.js";
import { objectPanel } from "../panels/object.js";
import { renderPanel } from "../panels/render.js";
import { scenePanel } from "../panels/scenes.js";
import { $, el } from "./dom.js";
import { icon } from "./icons.js";

const SWIPE_PIXELS = 24;
// These breakpoints must match layout.css.
const wide = matchMedia("(min-width: 1100px)");
const phone = matchMedia("(max-width: 640px)");

const tabs = [];

function setOpen(open) {
  $("#sheet").classList.toggle("open", open);
  $("#handle").setAttribute("aria-expanded", open);
}

const isOpen = () => $("#sheet").classList.contains("open");

function select(chosen) {
  for (const tab of tabs) {
    tab.button.setAttribute("aria-selected", tab === chosen);
    tab.button.tabIndex = tab === chosen ? 0 : -1;
    tab.panel.hidden = tab !== chosen;
  }
}

function addTab(label, iconName, content) {
  const tab = { content, panel: el("div.panel", { role: "tabpanel", "aria-label": label }, content) };
  const onclick = () => {
    setOpen(!(phone.matches && isOpen() && !tab.panel.hidden));
    select(tab);
  };
  tab.button = el("button", { role: "tab", onclick }, icon(iconName), label);
  $("#tabs").append(tab.button);
  $("#panels").append(tab.panel);
  tabs.push(tab);
  return tab;
}

function stepTabs(event) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step) return;
  const shown = tabs.filter(({ button }) => !button.hidden);
  const next = shown.at((shown.findIndex(({ panel }) => !panel.hidden) + step) % shown.length);
  select(next);
  next.button.focus();
}

function followSwipes(element) {
  let start = null;
  element.addEventListener("touchstart", ({ touches }) => (start = touches[0].clientY), { passive: true });
  element.addEventListener("touchend", ({ changedTouches }) => {
    const rise = start - changedTouches[0].clientY;
    if (Math.abs(rise) > SWIPE_PIXELS) setOpen(rise > 0);
  });
}

export function startSheet() {
  const scene = addTab("Scene", "layers", scenePanel());
  const object = addTab("Object", "cube", objectPanel());
  const material = addTab("Material", "sphere", materialPanel());
  const light = addTab("Light", "sun", lightPanel());
  addTab("Camera", "camera", cameraPanel());
  addTab("Render", "sliders", renderPanel());

  // On a wide screen, the Scene panel has a column of its own.
  wide.onchange = () => {
    (wide.matches ? $("#left") : scene.panel).append(scene.content);
    scene.button.hidden = wide.matches;
    if (wide.matches && !scene.panel.hidden) select(material);
  };
  select(scene);
  setOpen(false);
  wide.onchange();

  $("#tabs").onkeydown = stepTabs;
  $("#handle").onclick = () => setOpen(!isOpen());
  [$("#handle"), $("#tabs")].forEach(followSwipes);
  on("tool", () => phone.matches && state.tool !== "select" && setOpen(false)); // The tool needs the picture.
  on("reveal", (table) => {
    // A picked surface has both an object and a material, so either tab may stay.
    const isPlacing = table === "materials" && !object.panel.hidden;
    select(isPlacing ? object : { objects: object, materials: material, lights: light }[table]);
    if (!isPlacing) setOpen(true);
  });
}
