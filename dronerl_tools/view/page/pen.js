// Lines, dots and labels at points in 3D, on a 2D canvas.

import { mix } from "./common.js";
import { NEAR } from "./viewpoint.js";

export class Pen {
  constructor(canvas, view, colours) {
    this.view = view;
    this.colours = colours;
    this.context = canvas.getContext("2d");
    this.context.setTransform(canvas.width / view.width, 0, 0, canvas.height / view.height, 0, 0);
    this.context.clearRect(0, 0, view.width, view.height);
    Object.assign(this.context, { lineJoin: "round", lineCap: "round", textAlign: "center", textBaseline: "middle" });
    this.context.font = "600 12px system-ui, sans-serif";
  }

  // Each of `lines` is a list of points. `halo` sets them off from the map behind them.
  lines(lines, colour, width, { dash = [], alpha = 1, halo = false, fill = 0 } = {}) {
    const { context } = this;
    context.beginPath();
    for (const points of lines) this.#trace(points.map((point) => this.view.seen(point)));
    context.setLineDash(dash);
    if (fill) Object.assign(context, { globalAlpha: fill, fillStyle: colour }).fill();
    if (halo) Object.assign(context, { globalAlpha: 0.7 * alpha, strokeStyle: this.colours.sky, lineWidth: width + 3 }).stroke();
    Object.assign(context, { globalAlpha: alpha, strokeStyle: colour, lineWidth: width }).stroke();
    context.globalAlpha = 1;
  }

  dot(point, colour, radius, text = "") {
    const seen = this.view.seen(point);
    if (seen[2] >= NEAR) this.badge(this.view.pixel(seen), colour, radius, text);
  }

  badge([x, y], colour, radius, text = "") {
    const { context } = this;
    context.setLineDash([]);
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    Object.assign(context, { fillStyle: colour, strokeStyle: this.colours.sky, lineWidth: 3 }).stroke();
    context.fill();
    Object.assign(context, { fillStyle: this.colours.sky }).fillText(text, x, y + 1, 1.8 * radius);
  }

  // What lies behind the eye is cut off.
  #trace(points) {
    const { context, view } = this;
    points.forEach((point, i) => {
      const before = points[i - 1], shown = point[2] >= NEAR;
      if (before && shown !== before[2] >= NEAR) {
        const edge = view.pixel(mix(before, point, (NEAR - before[2]) / (point[2] - before[2])));
        context[shown ? "moveTo" : "lineTo"](...edge);
      }
      if (shown) context[before ? "lineTo" : "moveTo"](...view.pixel(point));
    });
  }
}
