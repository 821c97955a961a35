// Sends files by their content, and only what the daemon lacks.

import { Failure } from "./connection.js";
import { formatBytes } from "./format.js";
import { Sha256 } from "./sha256.js";

const CHUNK_BYTES = 2 << 20;
const WHOLE_FILE_BYTES = 128 << 20; // The most to hold in memory for crypto.subtle.
const ENVELOPE_BYTES = 512; // A request, less its data.
const MAX_CONFLICTS = 100;

async function hashOf(file, onprogress) {
  if (crypto.subtle && file.size <= WHOLE_FILE_BYTES) {
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await file.arrayBuffer()));
    return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
  }
  const hash = new Sha256();
  for (let at = 0; at < file.size; at += CHUNK_BYTES) {
    onprogress(at);
    hash.update(new Uint8Array(await file.slice(at, at + CHUNK_BYTES).arrayBuffer()));
  }
  return hash.hex();
}

function base64Of(blob) {
  if (!blob.size) return "";
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.indexOf(",") + 1));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

async function send(connection, file, hash, onprogress) {
  const room = (connection.hello.limits.max_request_bytes ?? Infinity) - ENVELOPE_BYTES;
  const chunk = Math.max(1, Math.min(CHUNK_BYTES, Math.floor(room * 0.75)));
  let { complete, offset } = await connection.call("asset.has", { hash });
  for (let conflicts = 0; !complete; ) {
    onprogress(offset);
    const data = await base64Of(file.slice(offset, offset + chunk));
    try {
      ({ complete, offset } = await connection.call("asset.put", { hash, offset, size: file.size, data }));
    } catch (error) {
      // Another client is sending the same file.
      if (error.kind !== "conflict" || ++conflicts > MAX_CONFLICTS) throw error;
      ({ complete, offset } = await connection.call("asset.has", { hash }));
    }
  }
}

/** Takes a Map of paths to Files, and gives the `files` of `scene.load`. */
export async function upload(files, { connection, progress }) {
  const limit = connection.hello.limits.max_upload_bytes ?? Infinity;
  let total = 0;
  for (const [path, { size }] of files) {
    total += size;
    if (size > limit) {
      throw new Failure("limit", `${path} has ${formatBytes(size)}, and this daemon takes up to ${formatBytes(limit)}.`);
    }
  }
  const hashes = [];
  let done = 0;
  for (const [path, file] of files) {
    const share = (bytes) => (done + bytes) / (total || 1);
    progress(`Checking ${file.name}`, share(0));
    const hex = await hashOf(file, (at) => progress(`Checking ${file.name}, ${formatBytes(at)}`, share(0)));
    await send(connection, file, `sha256:${hex}`, (at) =>
      progress(`Uploading ${formatBytes(done + at)} of ${formatBytes(total)}`, share(at)),
    );
    hashes.push([path, `sha256:${hex}`]);
    done += file.size;
  }
  return Object.fromEntries(hashes);
}
