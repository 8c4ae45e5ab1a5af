// The map, in WebGL: a point for each voxel, coloured by its height against the aircraft's.

import { bytesOf } from "./common.js";
import { NEAR } from "./viewpoint.js";

const VERTEX_SHADER = `
attribute vec3 voxel;
uniform vec3 eye, right, up, forward, aircraft, sky, low, level, high;
uniform vec2 focal, centre;
uniform float size, orbit, roof;
varying vec3 colour;
void main() {
  vec3 offset = voxel - eye;
  float ahead = dot(offset, forward), height = voxel.z - aircraft.z;
  vec2 across = vec2(dot(offset, right), dot(offset, up));
  gl_Position = vec4(focal * across + centre * ahead, ahead - ${2 * NEAR}, ahead);
  gl_PointSize = max(size / ahead * (1.0 - 0.45 * smoothstep(1.2, 2.4, -height)), 1.5);
  colour = height < 0.0 ? mix(level, low, smoothstep(0.8, 2.6, -height)) : mix(level, high, smoothstep(0.8, 6.0, height));
  colour = mix(colour, sky, 0.75 * smoothstep(0.0, 45.0, distance(voxel, aircraft) - 0.3 * orbit));
  // Neither a roof nor a tree in front of the eye may hide the flight.
  if (height > roof || ahead < 0.6 * orbit) gl_Position = vec4(0.0, 0.0, 2.0, 1.0);
}`;
const FRAGMENT_SHADER = `
precision mediump float;
varying vec3 colour;
void main() {
  vec2 at = gl_PointCoord;
  gl_FragColor = vec4(colour * (at.y < 0.25 ? 1.1 : at.x > 0.75 ? 0.72 : 0.9), 1.0);
}`;

const rgb = (hex) => [1, 3, 5].map((i) => parseInt(hex.slice(i, i + 2), 16) / 255);

// A cell is 5 bits of x, 5 of y and 6 of z, as in voxel_map.py.
function centresOf({ corner, voxel, cells }) {
  const codes = new Uint16Array(bytesOf(cells).buffer), centres = new Float32Array(3 * codes.length);
  codes.forEach((code, i) => {
    centres[3 * i] = corner[0] + voxel * ((code >> 11) + 0.5);
    centres[3 * i + 1] = corner[1] + voxel * (((code >> 6) & 31) + 0.5);
    centres[3 * i + 2] = corner[2] + voxel * ((code & 63) + 0.5);
  });
  return centres;
}

export class Voxels {
  #gl;
  #program;
  #tiles = [];
  #count = null; // in the buffer; null while that is out of date

  constructor(canvas) {
    this.#gl = canvas.getContext("webgl", { antialias: false });
    // A tablet takes the context from a page that it has put aside.
    canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
    canvas.addEventListener("webglcontextrestored", () => this.#prepare());
    if (this.#gl) this.#prepare();
  }

  get available() {
    return Boolean(this.#gl) && !this.#gl.isContextLost();
  }

  show(tiles) {
    this.#tiles = tiles;
    this.#count = null;
  }

  draw(view, aircraft, colours) {
    if (!this.available) return;
    const gl = this.#gl, { width, height } = gl.canvas;
    if (this.#count === null) this.#fill();
    const uniforms = {
      ...Object.fromEntries(["eye", "right", "up", "forward"].map((name) => [name, view[name]])),
      ...Object.fromEntries(["sky", "low", "level", "high"].map((name) => [name, rgb(colours[name])])),
      aircraft,
      focal: [(2 * view.focal) / view.width, (2 * view.focal) / view.height],
      centre: [0, 1 - (2 * view.centre[1]) / view.height],
      size: [(1.3 * (this.#tiles[0]?.voxel ?? 0) * view.focal * width) / view.width],
      orbit: [view.distance],
      roof: [view.pitch > 1.1 ? 1.5 : 1e6],
    };
    for (const [name, values] of Object.entries(uniforms)) {
      gl[`uniform${values.length}fv`](gl.getUniformLocation(this.#program, name), values);
    }
    gl.viewport(0, 0, width, height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.drawArrays(gl.POINTS, 0, this.#count);
  }

  #prepare() {
    const gl = this.#gl, program = (this.#program = gl.createProgram());
    for (const [kind, source] of [[gl.VERTEX_SHADER, VERTEX_SHADER], [gl.FRAGMENT_SHADER, FRAGMENT_SHADER]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    gl.useProgram(program);
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    gl.enableVertexAttribArray(0);
    gl.vertexAttribPointer(0, 3, gl.FLOAT, false, 0, 0);
    gl.enable(gl.DEPTH_TEST);
    this.#count = null;
  }

  #fill() {
    const pieces = this.#tiles.map((tile) => (tile.centres ??= centresOf(tile)));
    const all = new Float32Array(pieces.reduce((sum, piece) => sum + piece.length, 0));
    let filled = 0;
    for (const piece of pieces) {
      all.set(piece, filled);
      filled += piece.length;
    }
    this.#gl.bufferData(this.#gl.ARRAY_BUFFER, all, this.#gl.DYNAMIC_DRAW);
    this.#count = filled / 3;
  }
}
