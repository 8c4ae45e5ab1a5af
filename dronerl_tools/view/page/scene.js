// The 3D scene. It draws only while something moves, and glides between the ten poses that come each second.

import { element, mix, readColours, subtract, yawOf } from "./common.js";
import { drawAircraft, drawCamera, drawCompass, drawGrid, drawMover, drawPin, drawRoute, drawUncertainty, drawZones } from "./drawing.js";
import { Pen } from "./pen.js";
import { Viewpoint } from "./viewpoint.js";
import { Voxels } from "./voxels.js";

const GLIDE = 110; // ms
const STILL = 0.03; // m; a smaller step is drawn once, and not glided

export class Scene {
  goal = null; // picked, and not yet sent
  ground = 0; // the take-off point's z, or the origin's
  north = null; // its yaw
  onTap = () => {};
  #canvases = ["under", "map", "over"].map(element);
  #colours = readColours();
  #from;
  #to;
  #since = 0;
  #drawnAt = 0;
  #asked = false;

  constructor(link) {
    this.link = link;
    this.voxels = new Voxels(element("map"));
    this.view = new Viewpoint(element("over"), () => this.redraw(), (pixel) => this.onTap(pixel));
    for (const preset of ["follow", "above"]) element(preset).onclick = () => this.view.choose(preset);
    element("closer").onclick = () => this.view.zoom(1 / 1.4);
    element("farther").onclick = () => this.view.zoom(1.4);
    new ResizeObserver(() => this.redraw()).observe(element("scene"));
    matchMedia("(prefers-color-scheme: dark)").onchange = () => {
      this.#colours = readColours();
      this.redraw();
    };
  }

  update(mapChanged) {
    const { parts } = this.link, aircraft = parts.get("aircraft"), telemetry = parts.get("telemetry");
    if (mapChanged) this.voxels.show(this.link.family("map"));
    if (aircraft && aircraft !== this.#to) {
      const step = this.#to && Math.hypot(...subtract(aircraft.position, this.#to.position));
      this.#from = step > STILL ? this.#pose(performance.now()) : aircraft;
      this.#to = aircraft;
      this.#since = performance.now();
    }
    if (aircraft && telemetry) {
      const ground = telemetry.height === null ? 0 : aircraft.position[2] - telemetry.height;
      this.ground += (Math.abs(ground - this.ground) > 1 ? 1 : 0.02) * (ground - this.ground);
      this.north = parts.get("place")?.north ?? yawOf(aircraft.rotation) + telemetry.heading;
    }
    this.redraw();
  }

  redraw() {
    if (!this.#asked) requestAnimationFrame(() => this.#draw(performance.now()));
    this.#asked = true;
  }

  #pose(now) {
    const share = Math.min((now - this.#since) / GLIDE, 1), [from, to] = [this.#from, this.#to];
    return { position: mix(from.position, to.position, share), rotation: from.rotation.map((row, i) => mix(row, to.rotation[i], share)) };
  }

  #draw(now) {
    this.#asked = false;
    for (const preset of ["follow", "above"]) element(preset).setAttribute("aria-pressed", this.view.preset === preset);
    if (!this.#to) return;
    const pose = this.#pose(now), { view } = this;
    const swinging = view.follow(pose.position, yawOf(pose.rotation), this.north ?? 0, (now - this.#drawnAt) / 1000);
    this.#drawnAt = now;
    const [width, height] = [view.width, view.height].map((pixels) => Math.round(pixels * Math.min(devicePixelRatio, 2)));
    for (const canvas of this.#canvases) {
      if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    }
    const [under, over] = ["under", "over"].map((id) => new Pen(element(id), view, this.#colours));
    const side = drawGrid(under, this.ground, this.link.parts.get("place")?.north ?? 0);
    this.voxels.draw(view, pose.position, this.#colours);
    this.#drawFlight(over, pose);
    drawCompass(over, this.north, side);
    const gliding = this.#from !== this.#to && now - this.#since < GLIDE;
    if ((swinging || gliding) && !matchMedia("(prefers-reduced-motion)").matches) this.redraw();
  }

  #drawFlight(pen, pose) {
    const { ground } = this, { colours } = pen, here = pose.position;
    const part = (name) => this.link.parts.get(name);
    const [fence, preview, waypoints, progress, place, run] = ["fence", "preview", "waypoints", "progress", "place", "run"].map(part);
    const { radius } = part("limits") ?? { radius: 0.5 };

    if (fence) drawZones(pen, fence.zones, fence, here[2]);
    pen.lines([...this.link.family("path"), [...part("trail") ?? [], here]], colours.path, 3, { halo: true });
    if (place?.home) drawPin(pen, place.home, ground, colours.good, "H");
    if (preview?.points) {
      drawZones(pen, preview.zones, fence ?? { floor: ground, ceiling: here[2] }, here[2]);
      drawRoute(pen, preview.start, preview.points, preview.labels, ground, preview.objection ? colours.bad : colours.quiet);
    }
    if (run) drawRoute(pen, here, run.points, run.labels, ground, colours.route);
    else if (waypoints?.length && progress.phase !== "arrived") {
      const labels = waypoints.map((_, i) => (progress.waypoints > 1 ? String(progress.waypoint + i + 1) : "G"));
      drawRoute(pen, here, waypoints, labels, ground, colours.route);
    }
    if (part("plan")?.length) pen.lines([part("plan")], colours.plan, 2.5, { halo: true });
    if (this.goal) drawRoute(pen, here, [this.goal], ["?"], ground, colours.text);
    if (place?.uncertainty > radius) drawUncertainty(pen, here, place.uncertainty);
    for (const mover of part("movers") ?? []) drawMover(pen, mover, ground);
    if (part("camera")) drawCamera(pen, { ...part("camera"), position: here }, 1.6 * radius);
    drawAircraft(pen, pose, radius, ground);
  }
}
