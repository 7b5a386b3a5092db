// Choosing a tool, and using it with the pointer.

import { $, element, shape, swatch } from "./dom.js";
import { line, markColour, ownClasses, stroke } from "./sketch.js";
import { hideOutlines, magnification, pointAt, viewer } from "./stage.js";
import { emit, job, on, state } from "./state.js";
import { GROUPS, brushRadius, givenName, merging, undo } from "./tools.js";

const MIN_STEP_PX = 2;
const [MOVE] = GROUPS[""];
const buttons = new Map();
const names = new Map();
let points = null;

export const hand = { tool: MOVE, isMoving: false };

const suits = (tool) => (tool.job ?? job()) === job();
const isUsable = (tool) => suits(tool) && (!tool.needsResult || Boolean(state.image?.result));

export function chooseByKey(key) {
  const tool = [...buttons.keys()].find((each) => each.key === key && isUsable(each));
  if (tool) choose(tool);
  return Boolean(tool);
}

function choose(tool) {
  names.set(hand.tool, $("given-name").value);
  $("given-name").value = names.get(tool) ?? "";
  hand.tool = tool;
  dropGesture();
  hideOutlines(false);
  show();
  emit("tool");
}

export function dropGesture() {
  points = merging.first = null;
  $("gesture").replaceChildren();
}

function show() {
  if (!isUsable(hand.tool) && (state.image || !suits(hand.tool))) return choose(MOVE);
  const tool = hand.tool;
  for (const [each, button] of buttons) {
    Object.assign(button, {
      hidden: !suits(each),
      disabled: !isUsable(each),
      ariaPressed: each === tool,
    });
  }
  $("hint").textContent = tool.hint;
  $("name-option").hidden = !tool.takesName;
  $("brush-option").hidden = !tool.purpose;
  $("stage").classList.toggle("drawing", tool !== MOVE);
  $("field").classList.toggle("correcting", Boolean(tool.needsResult));
  const known = tool.purpose
    ? ownClasses()
    : tool.needsResult
      ? Object.keys(state.image?.result?.legend ?? {})
      : [];
  $("names").replaceChildren(...known.map((value) => element("option", { value })));
}

function extend(position) {
  const { width, height } = state.image;
  const [x, y] = pointAt(position).map((value, axis) =>
    Math.min(Math.max(value, 0), axis ? height : width),
  );
  const last = points.at(-1);
  if (last && Math.hypot(x - last[0], y - last[1]) * magnification() < MIN_STEP_PX) return;
  points.push([x, y]);
  const { purpose, label, style } = hand.tool;
  $("gesture").replaceChildren(
    purpose
      ? stroke({ points, radius: brushRadius() }, markColour(purpose, label ?? givenName()))
      : line(points, { class: `thin ${style ?? ""}` }),
  );
}

viewer.addHandler("canvas-press", ({ position }) => {
  if (!hand.tool.drag || hand.isMoving || !state.image) return;
  const [x, y] = pointAt(position);
  const isBeside = x < 0 || y < 0 || x > state.image.width || y > state.image.height;
  if (hand.tool.purpose && isBeside) return; // The stroke would be moved onto the image's edge.
  points = [];
  extend(position);
});

viewer.addHandler("canvas-drag", (event) => {
  if (!points) return;
  event.preventDefaultAction = true;
  extend(event.position);
});

viewer.addHandler("canvas-release", async () => {
  if (!points) return;
  const [drawn, trace] = [points, $("gesture").firstChild];
  points = null;
  await hand.tool.drag(drawn);
  trace?.remove();
});

viewer.addHandler("canvas-click", ({ quick, position }) => {
  if (!quick || !hand.tool.click || hand.isMoving || !state.image) return;
  const [x, y] = pointAt(position);
  hand.tool.click(x, y);
  const dot = shape("circle", { cx: x, cy: y, r: 6 / magnification(), class: "thin" });
  $("gesture").replaceChildren(...(merging.first ? [dot] : []));
});

for (const [title, tools] of Object.entries(GROUPS)) {
  if (title) $("tools").append(element("h2", {}, title));
  for (const tool of tools) {
    const parts = [
      element("span", {}, tool.name),
      element("kbd", { ariaHidden: true }, tool.key.toUpperCase()),
    ];
    if (tool.colour) parts.unshift(swatch(tool.colour));
    buttons.set(
      tool,
      element(
        "button",
        { className: "tool", title: tool.hint, onclick: () => choose(tool) },
        ...parts,
      ),
    );
    $("tools").append(buttons.get(tool));
  }
}
$("given-name").onkeydown = ({ key, target }) => key === "Enter" && target.blur();
$("undo").onclick = () => state.image && undo(hand.tool);
on("open", dropGesture);
on("image workspace recipe", show);
