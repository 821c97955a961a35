// The time of an animated scene, in frames. Frame N is at N over the frame rate, as in photonctl.

import { on, state } from "../core/state.js";
import { clamp } from "../core/vector.js";
import { setSettings } from "../core/view.js";
import { iconButton, slider } from "./controls.js";
import { $, el, fill } from "./dom.js";

const seconds = el("small");
let last = null; // The last frame; null for a scene that is not animated.
let control = null;
let started = null; // While the animation plays: the clock's reading at its frame 0.

const now = () => performance.now() / 1000;
const rate = () => state.output.frameRate;

export const currentFrame = () => Math.round((state.settings.time ?? 0) * rate());

// `frame` and `frame_rate` go into a saved EXR.
const setFrame = (frame) => setSettings({ time: frame / rate(), frame, frame_rate: rate() });

/** Playback takes one step for each frame drawn, so that it never outruns the daemon. */
function advance() {
  if (started === null) return;
  const frame = Math.floor((now() - started) * rate()) % (last + 1);
  if (frame === currentFrame()) requestAnimationFrame(advance);
  else setFrame(frame);
}

function play(playing) {
  started = playing ? now() - currentFrame() / rate() : null;
  const button = Object.assign(
    iconButton(playing ? "pause" : "play", playing ? "Pause" : "Play", () => play(!playing)),
    { id: "play" },
  );
  const focused = $("#play") === document.activeElement;
  $("#play").replaceWith(button);
  if (focused) button.focus();
  advance();
}

function goTo(frame) {
  if (started !== null) play(false);
  setFrame(frame);
}

export function stepFrames(count) {
  if (last !== null) goTo(clamp(currentFrame() + count, 0, last));
}

function show() {
  control?.show(currentFrame());
  seconds.textContent = state.settings.time === null ? "At rest" : `${state.settings.time.toFixed(2)} s`;
}

function build() {
  // A file's times are floats, so its last frame may lie a little beyond a whole number.
  const next = state.scene?.duration ? Math.max(1, Math.ceil(state.scene.duration * rate() - 1e-3)) : null;
  if (next === last) return;
  last = next;
  started = null;
  $("#timeline").hidden = last === null;
  if (last === null) return;
  control = slider("Frame", currentFrame(), goTo, { max: last, whole: true });
  const buttons = [
    iconButton("previous", "Previous frame", () => stepFrames(-1)),
    el("button", { id: "play" }),
    iconButton("next", "Next frame", () => stepFrames(1)),
  ];
  fill($("#timeline"), buttons, control, seconds);
  play(false);
  show();
}

export function startTimeline() {
  on("scene output", build);
  on("output", () => state.settings.time !== null && state.settings.frame_rate !== rate() && goTo(currentFrame()));
  on("frame", advance);
  on("settings output", show);
}
