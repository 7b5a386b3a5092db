// What each tool does. One with `drag` draws; one with `click` leaves dragging to move the image.

import { $, tell } from "./dom.js";
import { IHC_COLOURS, regions, toText } from "./sketch.js";
import { magnification } from "./stage.js";
import { change, emit, on, state } from "./state.js";

const ERASER_PX = 6;
/** What was changed since the image was opened: a purpose of marks, or null for a correction. */
let done = [];
export const merging = { first: null };

export const givenName = () => $("given-name").value.trim();
export const brushRadius = () => Number($("brush").value) / magnification();

export async function correct(action, fields) {
  if (await change("POST", "corrections", { action, ...fields })) done.push(null);
}

async function mark(purpose, label, points) {
  if (!(await change("POST", `marks/${purpose}`, { label, points, radius: brushRadius() }))) return;
  done.push(purpose);
  emit(`marked-${purpose}`);
}

/** With nothing done since the image was opened, it undoes the last change of the tool's kind. */
export async function undo(tool) {
  const purpose = done.length ? done.pop() : tool.purpose;
  if (!purpose) return change("DELETE", "corrections/last");
  await change("DELETE", () => `marks/${purpose}/${state.image.marks[purpose].length - 1}`);
}

function distance([x, y], points) {
  const gaps = points.map(([x0, y0], i) => {
    const [dx, dy] = (points[i + 1] ?? points[i]).map((value, axis) => value - points[i][axis]);
    const along = Math.min(
      1,
      Math.max(0, ((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy) || 0),
    );
    return Math.hypot(x0 + along * dx - x, y0 + along * dy - y);
  });
  return Math.min(...gaps);
}

function erase(x, y) {
  if (state.unsaved) return; // The marks' numbers may be about to change.
  for (const [purpose, marks] of Object.entries(state.image.marks)) {
    const number = marks.findLastIndex(
      (m) => distance([x, y], m.points) < m.radius + ERASER_PX / magnification(),
    );
    if (number < 0) continue;
    if (done.includes(purpose)) done.splice(done.lastIndexOf(purpose), 1);
    return change("DELETE", `marks/${purpose}/${number}`);
  }
  tell("There is no mark at that place.");
}

function outline(points, action, fields) {
  if (points.length < 3) return tell("Hold the button down, and draw around the area.");
  return correct(action, { ...fields, shape: `POLYGON ((${toText([...points, points[0]])}))` });
}

function freeRegionName() {
  const [taken, base] = [regions(), givenName() || "Region"];
  let [name, number] = [givenName() || "Region 1", 1];
  while (taken.has(name)) name = `${base} ${++number}`;
  return name;
}

function merge(x, y) {
  const first = merging.first;
  merging.first = first ? null : { x, y };
  if (first) return correct("merge-structures", { ...first, other_x: x, other_y: y });
}

function named(work) {
  return (...given) => {
    if (givenName()) return work(...given);
    tell("Type a name first, above the image.");
    $("given-name").focus();
  };
}

const brush = (label, key, hint) => ({
  name: label[0].toUpperCase() + label.slice(1),
  key,
  hint,
  label,
  purpose: "colors",
  job: "count",
  colour: IHC_COLOURS[label],
  drag: (points) => mark("colors", label, points),
});

const adder = (label, key) => ({
  name: `Add ${label}`,
  key,
  job: "count",
  hint: "Click the middle of a nucleus that was missed.",
  click: (x, y) => correct("add-nucleus", { x, y, positive: label === "positive" }),
});

const CORRECTING = [
  adder("positive", "p"),
  adder("negative", "n"),
  {
    name: "Flip",
    key: "f",
    job: "count",
    hint: "Click a nucleus to turn it from positive to negative, or back.",
    click: async (x, y) => (await change("POST", "flip", { x, y })) && done.push(null),
  },
  {
    name: "Delete",
    key: "d",
    job: "count",
    hint: "Click a nucleus that should not count.",
    click: (x, y) => correct("delete-nucleus", { x, y }),
  },
  {
    name: "Delete",
    key: "d",
    job: "segment",
    hint: "Click a structure that is none.",
    click: (x, y) => correct("delete-structure", { x, y }),
  },
  {
    name: "Merge",
    key: "m",
    job: "segment",
    hint: "Click a structure, then the one that should join it.",
    click: merge,
  },
  {
    name: "Cut",
    key: "c",
    job: "segment",
    hint: "Draw a line right across a structure.",
    drag: (points) =>
      correct("cut-structures", { shape: `LINESTRING (${toText([points[0], ...points])})` }),
  },
  {
    name: "Rename",
    key: "k",
    job: "segment",
    hint: "Type a kind, then click a structure.",
    takesName: true,
    click: named((x, y) => correct("rename-structure", { x, y, kind: givenName() })),
  },
];

export const GROUPS = {
  "": [{ name: "Move", key: "v", hint: "Drag to move, and turn the wheel to zoom." }],
  Areas: [
    {
      name: "Region",
      key: "r",
      hint: "Draw around what should be measured.",
      takesName: true,
      style: "region",
      drag: (points) => outline(points, "add-region", { name: freeRegionName() }),
    },
    {
      name: "Exclude",
      key: "x",
      hint: "Draw around what should be left out.",
      style: "exclusion",
      drag: (points) => outline(points, "exclude"),
    },
  ],
  "Mark examples": [
    brush("positive", "1", "Paint inside a dark, a medium and a light brown nucleus."),
    brush("negative", "2", "Paint inside a dark, a medium and a light blue nucleus."),
    brush("background", "3", "Paint on glass, stroma and cytoplasm."),
    {
      name: "Own class",
      key: "4",
      hint: "Name a tissue class, and paint on it.",
      purpose: "tissue",
      takesName: true,
      drag: named((points) => mark("tissue", givenName(), points)),
    },
    { name: "Erase mark", key: "e", hint: "Click a mark.", click: erase },
  ],
  Correct: CORRECTING.map((tool) => ({ ...tool, needsResult: true })),
};

on("open", () => (done = []));
