// What is drawn over the image: marks, regions, exclusions and hot spots.

import { $, figure, setAttributes, shape } from "./dom.js";
import { magnification, view } from "./stage.js";
import { hasFreshFigures, on, state } from "./state.js";

export const IHC_COLOURS = { positive: "#ff9600", negative: "#005feb", background: "#f0e442" };
const OWN_COLOURS = ["#141414", "#56b4e9", "#009e73", "#d55e00", "#ebbe00", "#0072b2", "#cc79a7"];
let labels = [];
/** The places of corrections, each with its sign. */
let touched = [];

export const ownClasses = () => [...new Set(state.image?.marks.tissue.map((mark) => mark.label))];

export function markColour(purpose, label) {
  if (purpose === "colors") return IHC_COLOURS[label];
  return OWN_COLOURS[[...ownClasses(), label].indexOf(label) % OWN_COLOURS.length];
}

export const line = (points, attributes) =>
  shape("polyline", { points: [points[0], ...points].join(" "), ...attributes });

export function stroke({ points, radius }, colour) {
  const rim = line(points, { stroke: "#fff", "stroke-width": 2.6 * radius });
  return shape(
    "g",
    { opacity: 0.85, class: "mark" },
    rim,
    line(points, { stroke: colour, "stroke-width": 2 * radius }),
  );
}

export const toText = (points) => points.map((point) => point.join(" ")).join(", ");
export const fromText = (text) =>
  text.match(/[-.\d]+ [-.\d]+/g).map((pair) => pair.split(" ").map(Number));

export function bounds(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

/** The bounds of each region, by name, whether or not there is a result yet. */
export function regions() {
  const { result, corrections } = state.image;
  if (result) return new Map(Object.entries(result.regions));
  return new Map([...drafts(corrections)].map(([name, points]) => [name, bounds(points)]));
}

function drafts(corrections) {
  const outlines = new Map();
  for (const { action, name, shape: text } of corrections) {
    if (action === "add-region") outlines.set(name, fromText(text));
    if (action === "remove-region") outlines.delete(name);
  }
  return outlines;
}

function drawShapes() {
  const shapes = [];
  [labels, touched] = [[], []];
  if (state.image) {
    const { marks, corrections, result } = state.image;
    for (const each of corrections.filter(({ action }) => action === "exclude")) {
      shapes.push(line(fromText(each.shape), { class: "thin exclusion" }));
    }
    for (const { action, x, y } of corrections) {
      if (x !== undefined) touched.push([action.startsWith("delete") ? "×" : "•", x, y]);
    }
    if (!result)
      for (const points of drafts(corrections).values())
        shapes.push(line(points, { class: "thin region" }));
    for (const [name, box] of regions())
      if (box) labels.push([name, (box[0] + box[2]) / 2, box[1]]);
    for (const spot of hasFreshFigures() ? state.figures.hot_spots : []) {
      shapes.push(shape("circle", { cx: spot.x, cy: spot.y, r: spot.radius, class: "thin spot" }));
      labels.push([
        `Hot spot of ${figure(spot.total)}: ${figure(spot.percent, 1)}%`,
        spot.x,
        spot.y + spot.radius,
        spot.radius,
      ]);
    }
    for (const [purpose, strokes] of Object.entries(marks)) {
      shapes.push(...strokes.map((mark) => stroke(mark, markColour(purpose, mark.label))));
    }
  }
  $("shapes").replaceChildren(...shapes);
  follow();
}

function follow() {
  const [{ x, y }, scale] = [view(), magnification()];
  setAttributes($("plane"), { transform: `scale(${scale}) translate(${-x} ${-y})` });
  const legible = labels.filter(([, , , radius = Infinity]) => radius * scale > 40);
  const write =
    (lift) =>
    ([text, left, top]) =>
      shape("text", { x: (left - x) * scale, y: (top - y) * scale - lift }, text);
  $("labels").replaceChildren(...legible.map(write(10)), ...touched.map(write(0)));
}

on("open image figures", drawShapes);
on("view", follow);
