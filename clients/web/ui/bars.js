// The bar at the top, and the line of progress under the picture.

import { formatCount, formatSeconds } from "../core/format.js";
import { state, watch } from "../core/state.js";
import { $ } from "./dom.js";

const LINK_WORDS = { connecting: "Connecting", offline: "Reconnecting", locked: "Locked" };

function showLink() {
  const { link, hello } = state;
  document.body.dataset.link = link;
  $("#link span").textContent = LINK_WORDS[link] ?? (hello.device === "cpu" ? "CPU" : hello.device_name);
  $("#link").title = hello ? [`photond ${hello.version} on ${hello.device_name}`, ...(hello.warnings ?? [])].join("\n") : "";
  $("#save").disabled = $("#open").disabled = $("#panels").inert = $("#left").inert = link !== "online";
}

function showScene() {
  const name = state.scene?.scene;
  document.body.classList.toggle("empty", !name);
  document.title = name ? `${name} · photond` : "photond";
  $("#title").textContent = name ?? "";
}

function remaining({ done, seconds, seconds_left: left }) {
  if (done) return `Done in ${formatSeconds(seconds ?? 0)}`;
  return typeof left === "number" ? `${formatSeconds(left)} left` : "Rendering";
}

function showProgress() {
  const { frame } = state;
  const target = frame?.target_spp ?? state.settings.spp;
  $("#status").classList.toggle("done", frame?.done ?? false);
  $("#progress").value = frame?.done ? 1 : (frame?.spp ?? 0) / target;
  $("#samples").textContent = frame ? `${frame.spp.toLocaleString("en")} / ${formatCount(target, "sample")}` : "Starting";
  $("#remaining").textContent = frame ? remaining(frame) : "";
  $("#size").textContent = frame ? `${frame.denoiser ? "Denoised · " : ""}${frame.width} × ${frame.height}` : "";
}

export function startBars() {
  watch("link", showLink);
  watch("scene", showScene);
  watch("frame", showProgress);
}
