// The state, the depth image and the figures, each of which looks stale when it is.

import { bytesOf, element, mix, write } from "./common.js";

export const STALE = 1; // s
const SOURCES = ["supervisor", "camera", "autopilot"];
const TONES = { active: "good", hold: "warn", engaging: "warn", taking_off: "warn", landing: "warn" };
const ORDERLY = ["", "OPERATOR_RELEASED", "SHUTDOWN", "LANDED"];
const PHASES = { idle: "No goal", flying: "Flying", paused: "Paused", blocked: "Blocked", arrived: "Arrived" };
const RAMP = [[255, 250, 215], [252, 190, 70], [226, 86, 68], [134, 44, 128], [46, 36, 104], [20, 24, 52]]; // near to far

const SHADES = Array.from({ length: 256 }, (_, code) => {
  if (code === 0) return [118, 124, 132, 255]; // unknown
  const along = Math.min((code - 1) / 254, 0.999) * (RAMP.length - 1), stop = Math.floor(along);
  return [...mix(RAMP[stop], RAMP[stop + 1], along - stop), 255];
});

function paint(canvas, codes, width) {
  const image = new ImageData(width, codes.length / width);
  codes.forEach((code, i) => image.data.set(SHADES[code], 4 * i));
  if (canvas.width !== width || canvas.height !== image.height) Object.assign(canvas, { width, height: image.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
}

const figure = (value, digits, unit, prefix = "") => (value == null ? "–" : `${prefix}${value.toFixed(digits)} ${unit}`);

export const whenLost = (parts) =>
  parts.get("limits")?.returns_when_lost ? "the aircraft flies home" : "the aircraft stops and goes back to the pilot";

export class Instruments {
  #depth;

  constructor(link) {
    this.link = link;
    paint(element("scale"), Array.from({ length: 254 }, (_, i) => Math.round(1 + 253 * Math.sqrt(i / 253))), 254);
  }

  update(hasMap) {
    const { parts } = this.link, telemetry = parts.get("telemetry"), depth = parts.get("depth");
    if (depth && depth !== this.#depth) {
      paint(element("depth"), bytesOf((this.#depth = depth).cells), depth.width);
      write("range", `${depth.range} m`);
    }
    const battery = telemetry?.battery ?? null;
    write("battery", figure(battery === null ? null : 100 * battery, 0, "%"));
    element("battery").classList.toggle("low", battery !== null && battery < parts.get("limits").reserve);
    write("height", figure(telemetry?.height, 1, "m"));
    write("speed", figure(parts.get("aircraft")?.speed, 1, "m/s"));
    write("uncertainty", figure(parts.get("place")?.uncertainty, 1, "m", "±"));
    element("uncertainty").title = parts.get("place")?.source ?? "";
    this.#showProgress(parts.get("progress"), parts.get("run"));
    this.#showState(parts.get("session"), parts.get("status"), this.#showAges(hasMap));
  }

  // A mission from this page knows the whole of its route, of which the aircraft has one stretch.
  #showProgress(progress, run) {
    const phase = progress?.phase ?? "idle", underWay = run || (phase !== "idle" && phase !== "arrived");
    const left = underWay ? (run ?? progress).distance_left : 0;
    let leg = underWay && progress.waypoints > 1 ? `waypoint ${progress.waypoint + 1} of ${progress.waypoints}` : "";
    if (run || progress?.returning) leg = run?.leg ?? "home";
    write("phase", [run?.doing || PHASES[phase], leg].filter(Boolean).join(": "));
    write("left", underWay ? `${left.toFixed(left < 100 ? 1 : 0)} m to go` : "");
    element("progress").value = underWay ? 1 - left / ((run ?? progress).length || 1) : Number(phase === "arrived");
  }

  // Returns the sources that are stale.
  #showAges(hasMap) {
    const { parts, silence, refusal } = this.link, ages = parts.get("ages") ?? {};
    const stale = SOURCES.filter((source) => silence > STALE || !(ages[source] < STALE));
    for (const shown of document.querySelectorAll("[data-source]")) {
      shown.classList.toggle("stale", stale.includes(shown.dataset.source));
    }
    element("scene").classList.toggle("stale-scene", stale.includes("camera"));

    const silent = stale.filter((source) => source in ages).map((source) => `the ${source} for ${ages[source]} s`);
    let warning = hasMap ? "" : "This browser has no WebGL, so obstacles are not drawn.";
    if (silent.length) warning = `Nothing from ${silent.join(", or ")}. What is grey is old.`;
    if (silence > STALE) {
      const advice = parts.get("session")?.operator ? ` Without its operator, ${whenLost(parts)}.` : "";
      warning = silence < Infinity ? `No link for ${Math.floor(silence)} s: all of this is old.${advice}` : refusal;
    }
    write("stale", warning);
    element("stale").hidden = !warning;
    return stale;
  }

  #showState(session, status, stale) {
    let [state, tone] = [status?.state.replace("_", " "), TONES[status?.state]];
    if (status?.alarm || (state === "released" && !ORDERLY.includes(status.released_by))) tone = "bad";
    if (!status) state = session?.mode === "replay" ? "replay" : "waiting";
    else if (stale.includes("supervisor")) [state, tone] = ["unknown", ""];
    if (this.link.silence > STALE) [state, tone] = session ? ["no link", "bad"] : ["connecting", ""];
    write("state", state);
    element("state").dataset.tone = tone ?? "";
    write("summary", status?.summary ?? (session?.mode === "live" ? "Waiting for the flight to start" : ""));
    element("summary").classList.toggle("stale", Boolean(status) && stale.includes("supervisor"));
    document.querySelector("header").classList.toggle("alarm", Boolean(status?.alarm));
    if (!session) return;
    const role = session.mode === "replay" ? "recorded" : session.operator ? "this page is the operator" : "watching";
    write("graph", `${session.name} · ${role}`);
    document.title = `${state} · ${session.name} · dronerl`;
  }
}
