// A recording's time slider.

import { element, write } from "./common.js";

const clock = (seconds) => `${Math.floor(seconds / 60)}:${(Math.floor(10 * (seconds % 60)) / 10).toFixed(1).padStart(4, "0")}`;

export class Timeline {
  #playedAt = null; // while it plays

  constructor(link) {
    this.link = link;
    element("timeline").hidden = false;
    element("time").oninput = () => this.#seek(element("time").valueAsNumber);
    element("play").onclick = () => {
      this.#playedAt = this.#playedAt === null ? performance.now() : null;
      this.#seek(link.slider < link.parts.get("session").length ? link.slider : 0);
    };
  }

  update() {
    const { link } = this, { length, read } = link.parts.get("session"), now = performance.now();
    const played = this.#playedAt === null ? 0 : (now - this.#playedAt) / 1000;
    link.slider = Math.min(link.slider + played, read);
    if (this.#playedAt !== null) this.#playedAt = link.slider < length ? now : null;
    Object.assign(element("time"), { max: length, value: link.slider });
    write("play", this.#playedAt === null ? "Play" : "Pause");
    write("clock", `${clock(link.slider)} / ${clock(length)}${read < length ? `, read to ${clock(read)}` : ""}`);
  }

  #seek(seconds) {
    this.link.slider = seconds;
    this.update();
    this.link.send();
  }
}
