// Over the picture: notices, the task under way, and the lost connection.

import { retryNow } from "../core/link.js";
import { on, state } from "../core/state.js";
import { iconButton } from "./controls.js";
import { $, el } from "./dom.js";
import { icon } from "./icons.js";

const NOTICE_MS = 4000;
const ERROR_MS = 20000;
const MAX_NOTICES = 3;

function showNotice({ title, detail, error = false, stays = false }) {
  const text = el("div", {}, el("b", {}, title), detail && el("p", {}, detail));
  const notice = el(
    `div.card.notice.${error ? "error" : "plain"}`,
    { role: error ? "alert" : "status" },
    icon(error ? "warning" : "check"),
    text,
    iconButton("close", "Dismiss", () => notice.remove()),
  );
  const older = [...document.querySelectorAll(".notice")];
  older.forEach((other, index) => {
    if (other.textContent === notice.textContent || older.length - index >= MAX_NOTICES) other.remove();
  });
  $("#messages").append(notice);
  if (!stays) setTimeout(() => notice.remove(), error ? ERROR_MS : NOTICE_MS);
}

const shownWarnings = new Set();

/** The daemon's warning that it cannot use its card. A reconnection does not bring back a dismissed one. */
function showDeviceWarnings() {
  for (const detail of state.hello?.warnings ?? []) {
    if (!shownWarnings.has(detail)) showNotice({ title: "The graphics card is not in use", detail, error: true, stays: true });
    shownWarnings.add(detail);
  }
}

function showTask() {
  const { task } = state;
  $("#task").hidden = !task;
  if (!task) return;
  $("#task b").textContent = task.title;
  $("#task p").textContent = task.detail;
  $("#task progress").hidden = task.fraction === null;
  $("#task progress").value = task.fraction ?? 0;
}

export function startMessages() {
  on("notice", showNotice);
  on("task", showTask);
  on("link", showDeviceWarnings);
  on("link", () => ($("#offline").hidden = state.link !== "offline"));
  $("#task button").onclick = () => state.task?.cancel();
  $("#offline button").onclick = retryNow;
  addEventListener("online", retryNow);
}
