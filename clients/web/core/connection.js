// One WebSocket: requests as promises, and events by the id of the request that asked for them.

const OPEN_TIMEOUT_MS = 8000;

export class Failure extends Error {
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

export class Connection {
  #socket;
  #requests = new Map();
  #nextId = 1;
  #awaitingFile = null; // A message that has announced bytes, which the next WebSocket message holds.
  #failure = null;

  onframe = () => {};
  onclose = () => {};
  lastHeard = performance.now();

  static open() {
    const url = `${location.protocol === "https:" ? "wss" : "ws"}://${location.host}/ws`;
    return new Promise((resolve, reject) => {
      const socket = new WebSocket(url);
      const timer = setTimeout(() => socket.close(), OPEN_TIMEOUT_MS);
      socket.onopen = () => {
        clearTimeout(timer);
        resolve(new Connection(socket));
      };
      socket.onclose = () => reject(new Failure("disconnected", "The daemon does not answer."));
    });
  }

  constructor(socket) {
    this.#socket = socket;
    socket.onmessage = ({ data }) => this.#receive(data);
    socket.onclose = () => this.close();
  }

  /** Resolves to the result. With the encoding `binary`, its `file` is a Blob. */
  call(method, params = {}, onprogress = null) {
    if (this.#failure) return Promise.reject(this.#failure);
    const id = this.#nextId++;
    this.#socket.send(JSON.stringify({ id, method, params }));
    return new Promise((resolve, reject) => this.#requests.set(id, { resolve, reject, onprogress }));
  }

  /** A request that raw bytes follow, such as `asset.put`. `bytes` is an ArrayBuffer. */
  callWithBytes(method, params, bytes) {
    const result = this.call(method, { ...params, bytes: bytes.byteLength });
    if (!this.#failure) this.#socket.send(bytes);
    return result;
  }

  /** The daemon cancels whatever this connection was waiting for. */
  close(failure = new Failure("disconnected", "The connection to the daemon was lost.")) {
    if (this.#failure) return;
    this.#failure = failure;
    this.#socket.onmessage = null;
    this.#socket.close();
    for (const { reject } of this.#requests.values()) reject(failure);
    this.#requests.clear();
    this.onclose();
  }

  #receive(data) {
    this.lastHeard = performance.now();
    const isFile = typeof data !== "string";
    const message = isFile ? this.#awaitingFile : JSON.parse(data);
    const body = message.result ?? message.params;
    if (isFile) body.file = data;
    this.#awaitingFile = !isFile && body?.bytes !== undefined ? message : null;
    if (!this.#awaitingFile) this.#deliver(message);
  }

  #deliver({ id, method, params, result, error }) {
    if (method === "frame") return this.onframe(params);
    if (method) return this.#requests.get(params.id)?.onprogress?.(params);
    const failure = error && new Failure(error.data?.kind, error.message);
    // A request too large to read is refused without its id. Replies come in order, so it is the oldest.
    const key = id ?? this.#requests.keys().next().value;
    const request = this.#requests.get(key);
    this.#requests.delete(key);
    if (failure) request?.reject(failure);
    else request?.resolve(result);
  }
}
