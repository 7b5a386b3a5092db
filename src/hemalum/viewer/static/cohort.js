// The list of images.

import { $, element, figure } from "./dom.js";
import { on, openImage, state } from "./state.js";

const NOT_RUN = "not finished";
const hasFailed = ({ status }) => status !== "ok" && status !== NOT_RUN;
const doubt = (row) =>
  hasFailed(row) ? Number.MAX_SAFE_INTEGER : row.warnings ? row.warnings.split("; ").length : 0;
let shown;

function order() {
  const rows = state.workspace.images;
  const numbers = [...rows.keys()];
  return $("doubtful").checked ? numbers.sort((a, b) => doubt(rows[b]) - doubt(rows[a])) : numbers;
}

export function step(way) {
  const numbers = order();
  const next = numbers[numbers.indexOf(state.number) + way];
  if (next !== undefined) openImage(next);
}

function headline(row) {
  if (row.status !== "ok") return hasFailed(row) ? "failed" : "";
  return (
    (row.warnings ? "⚠ " : "") +
    (row.index == null ? figure(row.structures) : `${figure(row.index, 1)}%`)
  );
}

function show() {
  const rows = state.workspace.images;
  const wanted = JSON.stringify([rows, state.number, $("doubtful").checked]);
  if (wanted === shown) return; // A click on a button that is being replaced would be lost.
  shown = wanted;
  $("cohort").hidden = rows.length < 2;
  const buttons = order().map((number) => {
    const row = rows[number];
    const title = [row.image, hasFailed(row) && row.status, row.warnings]
      .filter(Boolean)
      .join("\n");
    const properties = {
      className: "tool",
      title,
      ariaPressed: number === state.number,
      onclick: () => openImage(number),
    };
    return element(
      "button",
      properties,
      element("span", {}, row.image),
      element("small", {}, headline(row)),
    );
  });
  $("images").replaceChildren(...buttons);
}

$("doubtful").onchange = show;
on("workspace open", show);
on("open", () =>
  $("images").querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest" }),
);
