// The connection to `dronerl view`. It keeps the newest of every part, and answers each update, which is how the
// server knows that someone is still here.

const RETRY = 500, GIVE_UP = 5000; // ms

export class Link {
  // Not kept across a reload, so that a page which was closed stays lost.
  name = crypto.getRandomValues(new Uint32Array(3)).join("_");
  parts = new Map();
  refusal = "";
  slider = 0;
  #socket;
  #seen = 0;
  #heardAt = -Infinity;

  constructor(onUpdate) {
    this.onUpdate = onUpdate;
    this.#connect();
  }

  // Seconds since the last update.
  get silence() {
    return (performance.now() - this.#heardAt) / 1000;
  }

  // The parts whose names begin with `family/`.
  family(family) {
    return [...this.parts].filter(([name]) => name.startsWith(`${family}/`)).map(([, part]) => part);
  }

  // Whether it could be sent. Nothing is kept for later, when it might no longer be wanted.
  send(values = {}) {
    const open = this.#socket.readyState === WebSocket.OPEN;
    if (open) this.#socket.send(JSON.stringify({ seen: this.#seen, at: this.slider, ...values }));
    return open;
  }

  async upload(file, options) {
    const query = new URLSearchParams([["name", file.name], ...options]);
    const headers = { "Content-Type": "application/octet-stream" };
    const reply = await fetch(`mission/${this.name}?${query}`, { method: "POST", headers, body: file });
    if (!reply.ok) throw new Error(reply.statusText);
  }

  #connect() {
    const socket = (this.#socket = new WebSocket(`ws://${location.host}/socket/${this.name}`));
    let watchdog;
    const drop = (event) => {
      clearTimeout(watchdog);
      socket.onmessage = socket.onclose = null;
      socket.close();
      this.refusal = event?.reason ?? "";
      setTimeout(() => this.#connect(), RETRY);
    };
    watchdog = setTimeout(drop, GIVE_UP);
    this.#seen = 0;
    socket.onclose = drop;
    socket.onmessage = ({ data }) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(drop, GIVE_UP);
      this.#take(JSON.parse(data));
    };
  }

  #take({ number, parts }) {
    if (number === 1) this.parts.clear();
    for (const [name, part] of Object.entries(parts)) {
      if (part === null) this.parts.delete(name);
      else this.parts.set(name, part);
    }
    this.#seen = number;
    this.#heardAt = performance.now();
    this.onUpdate(Object.keys(parts), number === 1);
    this.send(); // Last, so that a page which cannot show the flight does not claim to be watching it.
  }
}
