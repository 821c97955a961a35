// The time slider of an animated scene.

import { on, state } from "../core/state.js";
import { setSettings } from "../core/view.js";
import { iconButton, slider } from "./controls.js";
import { $, fill } from "./dom.js";

let duration = 0;
let control = null;
let started = null; // While the animation plays: the clock's reading at its time 0.

const now = () => performance.now() / 1000;

/** Playback takes one step for each frame drawn, so that it never outruns the daemon. */
function advance() {
  if (started !== null) setSettings({ time: Number(((now() - started) % duration).toFixed(3)) });
}

function play(playing) {
  started = playing ? now() - (state.settings.time ?? 0) - 0.01 : null;
  const button = iconButton(playing ? "pause" : "play", playing ? "Pause" : "Play", () => play(!playing));
  const old = $("#timeline button");
  const focused = old === document.activeElement;
  old.replaceWith(button);
  if (focused) button.focus();
  advance();
}

function scrub(time) {
  if (started !== null) play(false);
  setSettings({ time });
}

function build() {
  if (duration === (state.scene?.duration ?? 0)) return;
  duration = state.scene?.duration ?? 0;
  started = null;
  control = slider("Time", state.settings.time ?? 0, scrub, { max: duration });
  fill($("#timeline"), iconButton("play", "Play", () => play(true)), control);
  $("#timeline").hidden = !duration;
}

export function startTimeline() {
  on("scene", build);
  on("frame", advance);
  on("settings", () => control?.show(state.settings.time ?? 0));
}
