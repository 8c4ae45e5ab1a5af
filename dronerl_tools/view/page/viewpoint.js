// Where the scene is seen from, and the mouse and touch gestures that move it.

import { add, clamp, dot, subtract, wrap } from "./common.js";

export const NEAR = 0.3; // m
const FOCAL_LENGTH = 1.1; // in heights or widths of the canvas, whichever is less
const FARTHEST_PICK = 10; // times the distance to what is looked at
const TAP = 6; // px that a pointer may wander
const PRESETS = { follow: { pitch: 0.5, distance: 13 }, above: { pitch: Math.PI / 2, distance: 45 } };

export class Viewpoint {
  target = [0, 0, 0];
  yaw = 0;
  preset = "follow";
  pitch = PRESETS.follow.pitch;
  distance = PRESETS.follow.distance;
  #tracking = true; // the aircraft's position
  #turning = true; // with its nose, or with north from above
  #placed = false;

  constructor(canvas, onChange, onTap) {
    this.canvas = canvas;
    this.onChange = onChange;
    this.#listen(onTap);
  }

  choose(preset) {
    Object.assign(this, PRESETS[preset], { preset });
    this.#tracking = this.#turning = true;
    this.#placed = false;
    this.onChange();
  }

  // From above, with all of the points in sight.
  frame(points) {
    const [low, high] = [Math.min, Math.max].map((end) => [0, 1, 2].map((i) => end(...points.map((point) => point[i]))));
    this.choose("above");
    this.#tracking = false;
    this.target = low.map((value, i) => (value + high[i]) / 2);
    this.distance = Math.max(1.3 * FOCAL_LENGTH * Math.hypot(...subtract(high, low)), 20);
  }

  zoom(factor) {
    this.distance = clamp(this.distance * factor, 3, 15000);
    this.onChange();
  }

  // Call before each drawing. Says whether it is still swinging round.
  follow(position, nose, north, seconds) {
    if (this.#tracking) this.target = position;
    const behind = this.#turning ? wrap((this.preset === "above" ? north : nose) - this.yaw) : 0;
    this.yaw += this.#placed ? behind * Math.min(seconds, 1) : behind;
    this.#placed = true;

    const [cy, sy, cp, sp] = [Math.cos(this.yaw), Math.sin(this.yaw), Math.cos(this.pitch), Math.sin(this.pitch)];
    this.forward = [cy * cp, sy * cp, -sp];
    this.right = [sy, -cy, 0];
    this.up = [cy * sp, sy * sp, cp];
    this.eye = add(this.target, this.forward, -this.distance);
    this.width = this.canvas.clientWidth;
    this.height = this.canvas.clientHeight;
    this.focal = FOCAL_LENGTH * Math.min(this.width, this.height);
    this.centre = [this.width / 2, this.height * (0.5 + 0.14 * cp)]; // There is more to see ahead than behind.
    return Math.abs(behind) > 0.05;
  }

  // Right, up and ahead of the eye.
  seen(point) {
    const offset = subtract(point, this.eye);
    return [dot(offset, this.right), dot(offset, this.up), dot(offset, this.forward)];
  }

  pixel([right, up, ahead]) {
    return [this.centre[0] + (this.focal * right) / ahead, this.centre[1] - (this.focal * up) / ahead];
  }

  // The point at height `z` that a pixel shows, or null towards the horizon.
  pick([x, y], z) {
    const sideways = add(this.forward, this.right, (x - this.centre[0]) / this.focal);
    const ray = add(sideways, this.up, (this.centre[1] - y) / this.focal);
    const along = (z - this.eye[2]) / ray[2];
    return along > 0 && along < FARTHEST_PICK * this.distance ? add(this.eye, ray, along) : null;
  }

  #orbit(dx, dy) {
    this.#turning = false;
    this.yaw -= dx * 0.006;
    this.pitch = clamp(this.pitch + dy * 0.006, 0.05, Math.PI / 2);
  }

  #pan(dx, dy) {
    const metres = this.distance / this.focal;
    this.#tracking = this.#turning = false;
    this.target = add(add(this.target, this.right, -dx * metres), [Math.cos(this.yaw), Math.sin(this.yaw), 0], dy * metres);
  }

  #listen(onTap) {
    const { canvas } = this, pointers = new Map();
    let travel = 0;
    const spread = () => {
      const [a, b] = pointers.values();
      return Math.max(Math.hypot(a[0] - b[0], a[1] - b[1]), 1);
    };
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      travel = pointers.size || event.button ? Infinity : 0;
      pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    };
    canvas.onpointermove = (event) => {
      if (!pointers.has(event.pointerId)) return;
      const [x, y] = pointers.get(event.pointerId), [dx, dy] = [event.offsetX - x, event.offsetY - y];
      const before = pointers.size > 1 && spread();
      pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
      travel += Math.hypot(dx, dy);
      if (travel <= TAP) return;
      if (before) this.zoom(before / spread());
      if (before || event.shiftKey || event.buttons > 1 || this.preset === "above") this.#pan(dx / pointers.size, dy / pointers.size);
      else this.#orbit(dx, dy);
      this.onChange();
    };
    canvas.onpointerup = (event) => {
      if (pointers.delete(event.pointerId) && travel <= TAP) onTap([event.offsetX, event.offsetY]);
    };
    canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoom(Math.exp(clamp(event.deltaY, -100, 100) * 0.002));
    };
  }
}
