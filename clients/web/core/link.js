// Keeps the page connected and authenticated.
//
// A connection's requests run in order, so there are three: `live` for the camera and the frames,
// which must never wait, `work` for edits and documents, and `inspect` for outlines, probes and
// thumbnails. Long tasks `connect` their own.

import { Connection, Failure } from "./connection.js";
import { recall, remember } from "./memory.js";
import { state, update } from "./state.js";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 4000;
const PING_MS = 15000;

const offline = {
  call: () => Promise.reject(new Failure("disconnected", "The daemon is not connected.")),
  close() {},
};

export const link = { live: offline, work: offline, inspect: offline };

let token = recall("token");
let wake = () => {};

/** A new connection, with the daemon's `hello` on it. */
export async function connect() {
  const connection = await Connection.open();
  try {
    connection.hello = await connection.call("hello");
    if (!connection.hello.authenticated && token) {
      connection.hello = await connection.call("hello", { token });
    }
    if (!connection.hello.authenticated) throw new Failure("unauthorized", "A token is needed.");
    return connection;
  } catch (error) {
    connection.close();
    throw error;
  }
}

export function retryNow() {
  wake();
}

function pause(milliseconds) {
  return new Promise((resolve) => {
    wake = resolve;
    setTimeout(resolve, milliseconds);
  });
}

/** A network that drops packets never closes a socket, so a connection is closed after a long silence. */
function closeWhenSilent(connection) {
  let asked = null;
  return setInterval(() => {
    if (asked !== null && connection.lastHeard < asked) return connection.close();
    asked = performance.now();
    connection.call("hello").catch(() => {});
  }, PING_MS);
}

async function stayConnected(onframe) {
  let watchdog;
  try {
    const lost = [];
    for (const role of Object.keys(link)) {
      link[role] = await connect();
      lost.push(new Promise((resolve) => (link[role].onclose = resolve)));
    }
    remember("token", token);
    link.live.onframe = onframe;
    watchdog = closeWhenSilent(link.live);
    update({ hello: link.live.hello, link: "online" });
    await Promise.race(lost);
  } finally {
    clearInterval(watchdog);
    for (const role of Object.keys(link)) {
      link[role].close();
      link[role] = offline;
    }
  }
}

/** Never returns. `askToken(refused)` resolves to what the user typed. */
export async function maintain({ askToken, onframe }) {
  let delay = FIRST_RETRY_MS;
  for (;;) {
    try {
      await stayConnected(onframe);
      delay = FIRST_RETRY_MS;
    } catch (error) {
      if (error.kind === "unauthorized") {
        remember("token", null);
        update({ link: "locked" });
        token = await askToken(token !== null);
        continue;
      }
    }
    if (state.link !== "offline") update({ link: "offline" });
    await pause(delay);
    delay = Math.min(2 * delay, LONGEST_RETRY_MS);
  }
}
