// Sends the files that the daemon says a scene needs, less those whose content it has already.

import { Failure } from "./connection.js";
import { formatBytes } from "./format.js";
import { Sha256 } from "./sha256.js";

const CHUNK_BYTES = 2 << 20;
const WHOLE_FILE_BYTES = 128 << 20; // The most to hold in memory for crypto.subtle.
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

async function send(connection, file, hash, onprogress) {
  const chunk = Math.min(CHUNK_BYTES, connection.hello.limits.max_request_bytes ?? Infinity);
  let { complete, offset } = await connection.call("asset.has", { hash });
  for (let conflicts = 0; !complete; ) {
    onprogress(offset);
    const bytes = await file.slice(offset, offset + chunk).arrayBuffer();
    try {
      ({ complete, offset } = await connection.callWithBytes("asset.put", { hash, offset, size: file.size }, bytes));
    } catch (error) {
      // Another client is sending the same file.
      if (error.kind !== "conflict" || ++conflicts > MAX_CONFLICTS) throw error;
      ({ complete, offset } = await connection.call("asset.has", { hash }));
    }
  }
}

/** Takes a Map of paths to Files, and gives a [path, hash] for each. */
export async function sendAll(files, { connection, progress }) {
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
  return hashes;
}

/**
 * Uploads, from a Map of paths to Files, those that `request` needs: the `path` or the `documents` of
 * `asset.resolve`. Gives that key as the daemon rewrote it, and the `files` to go with it.
 */
export async function upload(request, given, task) {
  const hashes = new Map([...given.keys()].map((path) => [path, null]));
  const sendMissing = async (paths) => {
    const missing = new Map(paths.filter((path) => hashes.get(path) === null).map((path) => [path, given.get(path)]));
    for (const [path, hash] of await sendAll(missing, task)) hashes.set(path, hash);
    return missing.size;
  };
  await sendMissing([request.path]);
  // Every name is offered at once, so the patterns of `unresolved` have nothing more to match.
  let reply;
  do {
    task.progress("Looking for the files");
    reply = await task.connection.call("asset.resolve", { ...request, roots: [""], files: Object.fromEntries(hashes) });
  } while (await sendMissing(reply.wanted));
  await sendMissing(Object.values(reply.files));
  const files = Object.entries(reply.files).map(([key, path]) => [key, hashes.get(path)]);
  return { path: reply.path, documents: reply.documents, files: Object.fromEntries(files) };
}
