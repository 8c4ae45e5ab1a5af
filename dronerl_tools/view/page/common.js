// Small things that the other modules share. Vectors are arrays of three numbers, and a rotation is three rows.

export const add = (a, b, times = 1) => a.map((value, i) => value + times * b[i]);
export const subtract = (a, b) => add(a, b, -1);
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
export const rotate = (rotation, vector) => rotation.map((row) => dot(row, vector));
export const mix = (a, b, share) => add(a, subtract(b, a), share);
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
export const wrap = (angle) => Math.atan2(Math.sin(angle), Math.cos(angle));
export const yawOf = (rotation) => Math.atan2(rotation[1][0], rotation[0][0]);
export const bytesOf = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
export const element = (id) => document.getElementById(id);

// Always as text, since names and reasons may come from someone's file.
export function write(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

export function readColours() {
  const style = getComputedStyle(document.documentElement);
  const names = "sky text quiet good bad grid path route plan fence mover low level high".split(" ");
  return Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]));
}
