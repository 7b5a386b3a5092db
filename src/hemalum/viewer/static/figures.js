// The result's figures, and the list of corrections.

import { $, element, figure, list, swatch } from "./dom.js";
import { bounds, fromText, regions } from "./sketch.js";
import { goTo } from "./stage.js";
import { hasFreshFigures, on, state } from "./state.js";
import { correct } from "./tools.js";

const CLOSE_UP_UM = 40;

const link = (text, onclick, more) =>
  element("button", { className: "link", onclick, ...more }, text);
const around = (x, y, reach) => [x - reach, y - reach, x + reach, y + reach];
const fact = (name, value) => element("div", {}, element("dt", {}, name), element("dd", {}, value));

function table(heads, rows) {
  const tr = (tag, cells) =>
    element("tr", {}, ...cells.map((cell) => element(tag, {}, ...[cell].flat())));
  return rows.length
    ? element("table", {}, tr("th", heads), ...rows.map((cells) => tr("td", cells)))
    : "";
}

function headline(large, words, ...lines) {
  const small = lines.map((text, i) => element("p", { className: i ? "quiet" : "" }, text));
  $("headline").replaceChildren(element("b", {}, large), words, ...small);
}

function scope() {
  if (regions().size) return "the regions";
  return state.image.corrections.some(({ action }) => action === "exclude")
    ? "all but the exclusions"
    : "the whole image";
}

export function showTotals(totals) {
  if (!totals.total) {
    headline("No index", "", `There are no nuclei in ${scope()}.`);
    return $("facts").replaceChildren();
  }
  headline(
    `${figure(totals.index, 1)}%`,
    "positive",
    `${figure(totals.positive)} of ${figure(totals.total)} nuclei in ${scope()}`,
    `95% interval ${figure(totals.index_low, 1)} to ${figure(totals.index_high, 1)}, for sampling alone`,
  );
  $("facts").replaceChildren(
    totals.category ? fact("Band", totals.category) : "",
    fact(
      "1+ / 2+ / 3+",
      [totals.weak, totals.moderate, totals.strong].map((n) => figure(n)).join(" / "),
    ),
    fact("H-score", figure(totals.h_score)),
    fact("Allred", `${totals.allred_proportion} + ${totals.allred_intensity} = ${totals.allred}`),
  );
}

function partCells({ region, tissue }) {
  const box = regions().get(region);
  const name = [region, tissue].filter(Boolean).join(": ");
  const remove = () => correct("remove-region", { name: region });
  return [
    box ? link(name, () => goTo(box)) : name,
    region && !tissue
      ? link("×", remove, { title: "Remove this region", ariaLabel: `Remove ${region}` })
      : "",
  ];
}

function partTable(rows, heads, cells) {
  const made = rows.slice(1).map((row) => {
    const [name, remove] = partCells(row);
    const flag = row.warnings ? element("span", { title: row.warnings }, " ⚠") : "";
    return [[name, flag], ...cells(row), remove];
  });
  return table(["Part", ...heads, ""], made);
}

function nucleusTables({ rows, hot_spots: spots }) {
  const hot = spots.map(({ x, y, radius, positive, total, percent }) => [
    link(`of ${figure(total)} nuclei`, () => goTo(around(x, y, radius))),
    figure(positive),
    figure(percent, 1),
  ]);
  return [
    partTable(rows, ["Nuclei", "Index %"], (row) => [figure(row.total), figure(row.index, 1)]),
    table(["Hot spot (overstates the index)", "Positive", "Index %"], hot),
  ];
}

function structureTables({ rows }) {
  const [whole] = rows;
  if (whole.status !== "ok") headline("No figures", "", whole.status);
  else
    headline(
      figure(whole.structures),
      "structures",
      `in ${figure(whole.tissue_mm2, 2)} mm² of tissue in ${scope()}`,
    );
  const kinds = Object.entries(state.image.result.legend).map(([kind, colour]) => [
    [swatch(colour), kind],
    ...[
      ["count", 0],
      ["area_mm2", 3],
      ["percent_of_tissue", 1],
    ].map(([key, n]) => figure(whole[`${kind}_${key}`], n)),
  ]);
  kinds.push(["stroma, the rest", "", "", figure(whole.outside_structures_percent, 1)]);
  return [
    table(["Kind (no diagnosis)", "Number", "mm²", "% of tissue"], kinds),
    partTable(rows, ["Structures", "Tissue mm²"], (row) => [
      figure(row.structures),
      figure(row.tissue_mm2, 3),
    ]),
  ];
}

/** Figures of an earlier state stay, greyed, until the new ones come. */
function showFigures() {
  const [result, figures] = [state.image?.result, state.figures];
  const late = result?.totals ? ["tables", "warnings"] : ["tables", "warnings", "headline"];
  for (const id of late) $(id).classList.toggle("pending", !hasFreshFigures());
  if (!figures) for (const id of late) $(id).replaceChildren();
  if (!result || !hasFreshFigures()) return;
  list("warnings", figures.rows[0].warnings.split("; "));
  $("tables").replaceChildren(...(result.totals ? nucleusTables : structureTables)(figures));
}

function describe({ action, name, kind, positive, x, y, shape }) {
  const detail = name ?? kind ?? { true: "positive", false: "negative" }[positive];
  const text = action.replace("-", " ") + (detail ? `: ${detail}` : "");
  const box = shape
    ? bounds(fromText(shape))
    : x != null && around(x, y, CLOSE_UP_UM / (state.image.mpp ?? 0.5));
  return element("li", {}, box ? link(text, () => goTo(box)) : text);
}

function showResult() {
  const result = state.image?.result;
  $("result").hidden = !result;
  $("start").hidden = Boolean(result) || !state.image;
  $("headline").classList.remove("pending");
  showFigures();
  if (!result) return;
  if (result.totals) showTotals(result.totals);
  else $("facts").replaceChildren();
  const { settings, models } = result;
  const used = Object.entries(models).map(
    ([role, model]) => `Model of ${role}: ${model.replace(/ [0-9a-f]{64}$/, "")}.`,
  );
  const tau = settings.tau ? `, tau ${settings.tau}` : "";
  $("made-with").textContent =
    used.join(" ") || `Made with ${settings.method}, detail ${settings.detail} µm${tau}.`;
  const { corrections } = state.image;
  $("history").hidden = !corrections.length;
  $("history").firstChild.textContent = `Corrections by hand (${corrections.length})`;
  $("corrections").replaceChildren(...corrections.map(describe));
}

on("open image", showResult);
on("figures", showFigures);
