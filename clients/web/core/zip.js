// ZIP archives (PKWARE's APPNOTE), for a scene with its files. Browsers inflate, but know no archives.

import { Failure } from "./connection.js";

const LOCAL_HEADER = 0x04034b50;
const CENTRAL_HEADER = 0x02014b50;
const END_RECORD = 0x06054b50;
const END_BYTES = 22;
const VERSION = 20;
const ENCRYPTED = 1;
const UTF8_NAMES = 1 << 11;
const FIRST_DAY = (1 << 5) | 1; // 1 January 1980, so that equal scenes give equal archives.
const [STORED, DEFLATED] = [0, 8];
const MAX_FILES = 0xfffe; // Beyond these two, an archive needs ZIP64.
const MAX_BYTES = 0xfffffffe;
const CHUNK_BYTES = 4 << 20;

const tooLarge = () => new Failure("limit", "A ZIP archive here holds up to 4 GiB and 65,534 files.");

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  return crc;
});

async function crc32(blob) {
  let crc = -1;
  for (let at = 0; at < blob.size; at += CHUNK_BYTES) {
    const bytes = new Uint8Array(await blob.slice(at, at + CHUNK_BYTES).arrayBuffer());
    for (let i = 0; i < bytes.length; i++) crc = CRC_TABLE[(crc ^ bytes[i]) & 255] ^ (crc >>> 8);
  }
  return ~crc;
}

const u16 = (...values) => values.flatMap((x) => [x & 255, (x >>> 8) & 255]);
const u32 = (...values) => values.flatMap((x) => u16(x, x >>> 16));

/** From a Map of paths to Blobs, which are stored without compression. */
export async function writeZip(files) {
  const [parts, directory] = [[], []];
  let offset = 0;
  for (const [path, blob] of files) {
    const name = new TextEncoder().encode(path);
    const common = [
      ...u16(VERSION, UTF8_NAMES, STORED, 0, FIRST_DAY),
      ...u32(await crc32(blob), blob.size, blob.size),
      ...u16(name.length, 0),
    ];
    const header = Uint8Array.from([...u32(LOCAL_HEADER), ...common, ...name]);
    directory.push(
      Uint8Array.from([
        ...u32(CENTRAL_HEADER),
        ...u16(VERSION),
        ...common,
        ...u16(0, 0, 0),
        ...u32(0, offset),
        ...name,
      ]),
    );
    parts.push(header, blob);
    offset += header.length + blob.size;
    if (offset > MAX_BYTES || files.size > MAX_FILES) throw tooLarge();
  }
  const end = [
    ...u32(END_RECORD),
    ...u16(0, 0, files.size, files.size),
    ...u32(new Blob(directory).size, offset),
    ...u16(0),
  ];
  return new Blob([...parts, ...directory, Uint8Array.from(end)], { type: "application/zip" });
}

const viewOf = async (blob) => new DataView(await blob.arrayBuffer());
const damaged = () => new Failure("bad_file", "It is not a whole ZIP archive.");

async function readDirectory(archive) {
  const tail = await viewOf(archive.slice(-(END_BYTES + 0xffff))); // A comment may follow the end record.
  let at = tail.byteLength - END_BYTES;
  while (at >= 0 && tail.getUint32(at, true) !== END_RECORD) at--;
  if (at < 0) throw damaged();
  const [count, size, start] = [
    tail.getUint16(at + 10, true),
    tail.getUint32(at + 12, true),
    tail.getUint32(at + 16, true),
  ];
  if (count > MAX_FILES || start > MAX_BYTES) throw tooLarge();
  const view = await viewOf(archive.slice(start, start + size));
  at = 0;
  return Array.from({ length: count }, () => {
    if (at + 46 > view.byteLength || view.getUint32(at, true) !== CENTRAL_HEADER) throw damaged();
    const [flags, method, nameBytes, extraBytes, commentBytes] = [8, 10, 28, 30, 32].map((i) =>
      view.getUint16(at + i, true),
    );
    const [crc, packedSize, size, offset] = [16, 20, 24, 42].map((i) => view.getUint32(at + i, true));
    const path = new TextDecoder().decode(view.buffer.slice(at + 46, at + 46 + nameBytes)).replaceAll("\\", "/");
    at += 46 + nameBytes + extraBytes + commentBytes;
    return { path, flags, method, crc, packedSize, size, offset };
  });
}

/** Stops at the stated size, so that a small archive cannot fill the memory. */
function inflate(packed, size) {
  const transform = (chunk, output) => ((size -= chunk.length) < 0 ? output.error(damaged()) : output.enqueue(chunk));
  const stream = packed
    .stream()
    .pipeThrough(new DecompressionStream("deflate-raw"))
    .pipeThrough(new TransformStream({ transform }));
  return new Response(stream).blob().catch(() => Promise.reject(damaged()));
}

/** Gives a Map of paths to Files. */
export async function readZip(archive) {
  const entries = (await readDirectory(archive)).filter(({ path }) => !path.endsWith("/"));
  if (entries.reduce((sum, { size }) => sum + size, 0) > MAX_BYTES) throw tooLarge();
  const files = new Map();
  for (const { path, flags, method, crc, packedSize, size, offset } of entries) {
    if (flags & ENCRYPTED || (method !== STORED && method !== DEFLATED)) {
      throw new Failure(
        "bad_file",
        `${path} is encrypted, or packed otherwise than by Deflate. Unpack the archive first.`,
      );
    }
    const header = await viewOf(archive.slice(offset, offset + 30));
    if (header.byteLength < 30) throw damaged();
    const start = offset + 30 + header.getUint16(26, true) + header.getUint16(28, true);
    const packed = archive.slice(start, start + packedSize);
    const content = method === STORED ? packed : await inflate(packed, size);
    if (content.size !== size || (await crc32(content)) >>> 0 !== crc) throw damaged();
    files.set(path, new File([content], path.split("/").at(-1)));
  }
  return files;
}
