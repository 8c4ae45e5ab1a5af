// All of the scene but the map. It is drawn over the map, so that no tree hides the aircraft or its route.

import { add, rotate } from "./common.js";

const MOST_NUMBERED = 60; // waypoints
const GRID_LINES = 14; // on each side

const at = ([x, y], z) => [x, y, z];

function circle([x, y, z], radius, corners = 72) {
  const angles = Array.from({ length: corners + 1 }, (_, i) => (2 * Math.PI * i) / corners);
  return angles.map((angle) => [x + radius * Math.cos(angle), y + radius * Math.sin(angle), z]);
}

// Returns the side of a square, in metres.
export function drawGrid(pen, ground, north) {
  const { target, distance } = pen.view;
  const side = [5, 10, 50, 100, 500].find((metres) => metres * 8 > distance) ?? 1000, reach = side * GRID_LINES;
  const turned = (angle, [x, y]) => [x * Math.cos(angle) - y * Math.sin(angle), x * Math.sin(angle) + y * Math.cos(angle), ground];
  const [x, y] = turned(-north, target).map((value) => side * Math.round(value / side)), lines = [];
  for (let step = -reach; step <= reach; step += side) {
    lines.push([[x + step, y - reach], [x + step, y + reach]], [[x - reach, y + step], [x + reach, y + step]]);
  }
  pen.lines(lines.map((ends) => ends.map((end) => turned(north, end))), pen.colours.grid, 1);
  return side;
}

export function drawCompass(pen, north, side) {
  const { context, view, colours } = pen, [x, y] = [view.width - 42, 42];
  context.setLineDash([]);
  context.beginPath();
  context.arc(x, y, 22, 0, 2 * Math.PI);
  Object.assign(context, { fillStyle: colours.sky, strokeStyle: colours.quiet, lineWidth: 1 }).fill();
  context.stroke();
  Object.assign(context, { fillStyle: colours.quiet }).fillText(`${side} m`, x, y + 1, 26);
  if (north !== null) pen.badge([x - 24 * Math.sin(north - view.yaw), y - 24 * Math.cos(north - view.yaw)], colours.text, 8, "N");
}

// The bold line is at the aircraft's height, where the fence would be met.
export function drawZones(pen, zones, { floor, ceiling }, height) {
  for (const { keep_out, vertices, radius } of zones) {
    const corners = vertices.length > 1 ? [...vertices, vertices[0]] : circle(at(vertices[0], 0), radius);
    const ring = (z) => corners.map((corner) => at(corner, z));
    const colour = keep_out ? pen.colours.bad : pen.colours.fence;
    pen.lines([ring(height)], colour, 2, { fill: keep_out ? 0.15 : 0 });
    if (pen.view.pitch > 1.4) continue;
    const posts = corners.filter((_, i) => i % Math.ceil(corners.length / 25) === 0);
    pen.lines([ring(floor), ring(ceiling), ...posts.map((post) => [at(post, floor), at(post, ceiling)])], colour, 1, { alpha: 0.3 });
  }
}

export function drawPin(pen, point, ground, colour, text) {
  pen.lines([[point, at(point, ground)], circle(at(point, ground), 0.3, 16)], colour, 1.5, { alpha: 0.7 });
  pen.dot(point, colour, 11, text);
}

// An empty label marks a point that was added on the way to an item.
export function drawRoute(pen, start, points, labels, ground, colour) {
  pen.lines([[start, ...points]], colour, 2, { dash: [7, 7], halo: true });
  const own = points.map((point, i) => [point, labels[i]]).filter(([, label]) => label);
  own.reverse().forEach(([point, label], fromLast) => {
    if (own.length - fromLast <= MOST_NUMBERED || !fromLast) drawPin(pen, point, ground, colour, label);
    else pen.dot(point, colour, 2.5);
  });
}

// Its box, down to the ground, and the next second of its way. One that is out of sight is dashed.
export function drawMover(pen, { position, velocity, size, seen }, ground) {
  const heading = Math.atan2(velocity[1], velocity[0]), [cos, sin] = [Math.cos(heading), Math.sin(heading)];
  const corners = [[1, 1], [1, -1], [-1, -1], [-1, 1], [1, 1]].map(([along, across]) => [along * size[0] / 2, across * size[1] / 2])
    .map(([along, across]) => [position[0] + cos * along - sin * across, position[1] + sin * along + cos * across]);
  const top = position[2] + size[2] / 2, bottom = Math.min(Math.max(top - size[2], ground), top), { mover } = pen.colours;
  const ring = (z) => corners.map((corner) => at(corner, z)), dash = seen ? [] : [4, 4];
  pen.lines([ring(top)], mover, 2, { dash, fill: seen ? 0.35 : 0.1 });
  pen.lines([ring(bottom), ...corners.slice(1).map((corner) => [at(corner, bottom), at(corner, top)])], mover, 2, { dash });
  pen.lines([[at(position, bottom), add(at(position, bottom), velocity)]], mover, 3, { halo: true });
}

export function drawCamera(pen, { position, rotation, spread: [across, down] }, reach) {
  const corners = [[1, 1], [1, -1], [-1, -1], [-1, 1], [1, 1]].map(([left, up]) =>
    add(position, rotate(rotation, [1, left * across, up * down]), reach));
  pen.lines([corners, ...corners.slice(1).map((corner) => [position, corner])], pen.colours.text, 1, { alpha: 0.25 });
}

// To scale, unless it would then be too small to find. The front rotors are coloured.
export function drawAircraft(pen, { position, rotation }, radius, ground) {
  const { view, colours } = pen, size = Math.max(radius, (16 * view.seen(position)[2]) / view.focal);
  const placed = (points) => points.map((point) => add(position, rotate(rotation, point), size));
  pen.lines([[position, at(position, ground)]], colours.text, 1, { alpha: 0.5, dash: [2, 4] });
  pen.lines([circle(at(position, ground), radius, 24)], colours.text, 1, { alpha: 0.3, fill: 0.1 });
  for (const [forward, colour] of [[-0.45, colours.text], [0.45, colours.bad]]) {
    const hubs = [[forward, 0.45, 0], [forward, -0.45, 0]];
    pen.lines(hubs.map((hub) => placed([[0, 0, 0], hub])), colours.text, 3.5, { halo: true });
    pen.lines(hubs.map((hub) => placed(circle(hub, 0.35, 20))), colour, 2, { fill: 0.3 });
  }
  pen.dot(position, colours.text, 4);
}

export function drawUncertainty(pen, position, metres) {
  pen.lines([circle(position, metres)], pen.colours.quiet, 1, { dash: [3, 5], alpha: 0.8 });
}
