// The operator's buttons. The page only asks: every answer, and so all that it shows, comes from the flight.

import { element, subtract, write } from "./common.js";
import { STALE, whenLost } from "./instruments.js";

const HEIGHT_STEP = 0.5; // m
const NOTICE_TIME = { good: 6000, bad: 20000 }; // ms

export class Controls {
  #confirming = false;
  #place = null; // x and y of the goal that was picked
  #resets;
  #file;
  #preview;
  #notice;
  #noticeTimer;

  constructor(link, scene) {
    this.link = link;
    this.scene = scene;
    const on = (id, event, act) => element(id).addEventListener(event, (happened) => {
      if (event === "submit") happened.preventDefault();
      act();
      this.update();
    });
    for (const action of ["release", "pause", "resume", "home", "discard"]) on(action, "click", () => this.#ask(action));
    on("engage", "click", () => (this.#confirming = true));
    on("decline", "click", () => (this.#confirming = false));
    on("confirm", "click", () => this.#ask("engage"));
    on("lower", "click", () => this.#raise(-HEIGHT_STEP));
    on("higher", "click", () => this.#raise(HEIGHT_STEP));
    on("goal-height", "input", () => {});
    on("forget", "click", () => (this.#place = null));
    on("goal", "submit", () => this.#ask("goto", { position: scene.goal, resets: this.#resets }));
    on("load", "click", () => element("file").click());
    on("file", "change", () => this.#choose());
    on("options", "change", () => this.#upload());
    on("again", "click", () => this.#upload());
    on("fly", "click", () => this.#ask("fly", { preview: this.#preview.number }));
    scene.onTap = (pixel) => this.#pick(pixel);
    addEventListener("beforeunload", (event) => link.parts.get("session")?.operator && event.preventDefault());
  }

  update() {
    const { parts } = this.link, status = parts.get("status"), phase = parts.get("progress")?.phase;
    const engaged = Boolean(status?.engaged), paused = parts.get("run")?.paused || phase === "paused" || phase === "blocked";
    element("controls").disabled = this.link.silence > STALE || !(parts.get("ages")?.supervisor < STALE);
    element("scene").classList.toggle("picking", engaged);
    if (engaged) this.#confirming = false;
    if (!engaged || parts.get("aircraft")?.resets !== this.#resets) this.#place = null;

    const shown = { engage: !engaged, pause: engaged && !paused, resume: engaged && paused, home: engaged, confirmation: this.#confirming };
    for (const [id, show] of Object.entries(shown)) element(id).hidden = !show;
    element("pause").disabled = phase !== "flying" && !parts.has("run");
    write("load", engaged ? "Mission…" : "Load a mission…");
    write("question", status?.shadow ? "Engage in shadow, sending nothing?" : `Give the computer control of the ${parts.get("session").name}?`);
    write("consequence", whenLost(parts));
    this.#showGoal();
    this.#showPreview(parts.get("preview"), engaged);
    this.#showNotice(parts.get("notice"));

    let hint = engaged ? "Click or tap the scene to place a goal." : "The pilot has control.";
    if (!engaged && status?.refusals.length) hint = `Not ready: ${status.refusals.join("; ")}.`;
    write("hint", element("controls").disabled || this.#confirming || this.#place || this.#preview ? "" : hint);
  }

  #ask(action, values = {}) {
    const sent = this.link.send({ action, ...values }) && this.link.silence <= STALE;
    const advice = action === "release" ? "take over with the mode switch." : "that was not done.";
    this.#say(sent ? "" : `There is no link: ${advice}`, true);
    this.#confirming = false;
    this.#place = null;
  }

  #pick(pixel) {
    const { parts } = this.link, { scene } = this, aircraft = parts.get("aircraft");
    if (!aircraft || parts.get("session").mode !== "live" || element("controls").disabled) return;
    if (!parts.get("status").engaged) return this.#say("The pilot has control: engage before placing a goal.", true);
    if (!this.#place) element("goal-height").value = (aircraft.position[2] - scene.ground).toFixed(1);
    const point = scene.view.pick(pixel, scene.goal?.[2] ?? aircraft.position[2]);
    if (!point) return this.#say("That is too near the horizon to place a goal: look from above.", true);
    this.#place = point.slice(0, 2);
    this.#resets = aircraft.resets;
    this.update();
    element("goal").scrollIntoView({ block: "nearest" });
  }

  #raise(metres) {
    element("goal-height").value = (Number(element("goal-height").value) + metres).toFixed(1);
  }

  #showGoal() {
    const { scene } = this, { parts } = this.link, height = element("goal-height").valueAsNumber;
    const before = scene.goal;
    scene.goal = this.#place && [...this.#place, Number.isNaN(height) ? before[2] : scene.ground + height];
    element("goal").hidden = !scene.goal;
    if (before || scene.goal) scene.redraw();
    if (!scene.goal) return;
    const [x, y, up] = subtract(scene.goal, parts.get("aircraft").position);
    const bearing = (Math.round((((scene.north ?? 0) - Math.atan2(y, x)) * 180) / Math.PI) + 720) % 360;
    const climb = Math.abs(up) < 0.25 ? "level" : `${Math.abs(up).toFixed(1)} m ${up > 0 ? "up" : "down"}`;
    write("where", `${Math.hypot(x, y).toFixed(1)} m on ${String(bearing).padStart(3, "0")}°, ${climb}`);
    write("datum", `Metres above ${parts.get("telemetry")?.height == null ? "the origin" : "take-off"}`);
  }

  #choose() {
    this.#file = element("file").files[0] ?? this.#file;
    element("file").value = ""; // so that the same file can be chosen again, after an edit
    element("options").reset();
    this.#upload();
  }

  #upload() {
    const file = this.#file, most = this.link.parts.get("session").largest_file;
    if (!file) return this.#say("This mission came from another page: load its file here.", true);
    if (file.size > most) return this.#say(`${file.name} is larger than the page's limit of ${most / 1e6} MB.`, true);
    this.#say("");
    this.link.upload(file, new FormData(element("options"))).catch((error) => {
      this.#say(`${file.name} could not be sent (${error.message}): load it again.`, true);
    });
  }

  #showPreview(preview, engaged) {
    element("preview").hidden = !preview || this.#confirming || Boolean(this.#place);
    element("fly").disabled = !engaged || !preview?.points || Boolean(preview.objection);
    element("first").hidden = engaged || !preview?.points || Boolean(preview.objection);
    if (preview?.number === this.#preview?.number) return;
    this.#preview = preview;
    if (!preview) return;
    write("name", preview.name);
    write("objection", preview.objection);
    element("objection").hidden = !preview.objection;
    element("lines").replaceChildren(...preview.lines.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
    if (preview.points) this.scene.view.frame([preview.start, ...preview.points]);
    element("preview").scrollIntoView({ block: "nearest" });
  }

  // One from before this page was loaded is not news.
  #showNotice(notice) {
    if (notice && this.#notice !== undefined && notice.number !== this.#notice) this.#say(notice.text, notice.bad);
    this.#notice = notice?.number ?? 0;
  }

  #say(text, bad = false) {
    write("notice", text);
    element("notice").hidden = !text;
    element("notice").classList.toggle("bad", bad);
    clearTimeout(this.#noticeTimer);
    if (text) this.#noticeTimer = setTimeout(() => this.#say(""), NOTICE_TIME[bad ? "bad" : "good"]);
  }
}
