import { Controls } from "./controls.js";
import { Instruments, STALE } from "./instruments.js";
import { Link } from "./link.js";
import { Scene } from "./scene.js";
import { Timeline } from "./timeline.js";

const link = new Link(onUpdate), scene = new Scene(link), instruments = new Instruments(link);
let mode, panel;

function onUpdate(changed, first) {
  const session = link.parts.get("session");
  if (!mode) begin(session.mode);
  else if (mode !== session.mode) location.reload(); // Another server has taken the port.
  if (changed.length) scene.update(first || changed.some((name) => name.startsWith("map/")));
  refresh();
}

// A recording's page has no controls at all.
function begin(chosen) {
  document.body.className = mode = chosen;
  for (const control of document.querySelectorAll("body .live")) {
    if (mode === "live") control.hidden = false;
    else control.remove();
  }
  panel = mode === "live" ? new Controls(link, scene) : new Timeline(link);
}

function refresh() {
  instruments.update(scene.voxels.available);
  panel?.update();
}

setInterval(() => link.silence > STALE && refresh(), 200); // Silence brings no update to say so.
