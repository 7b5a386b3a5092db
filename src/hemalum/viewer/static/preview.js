// What the chosen model or settings find in the view, and the legend of what is shown.

import { coalesced, request } from "./api.js";
import { $, element, figure, list, setAttributes, swatch } from "./dom.js";
import { chooseModel, recipe } from "./finding.js";
import { markColour, ownClasses } from "./sketch.js";
import { coverOverlay, magnification, view, viewer } from "./stage.js";
import { imagePath, on, state } from "./state.js";
import { hand } from "./toolbar.js";

let shown = null;

const isOn = () => $("preview").checked && Boolean(state.image?.mpp);

function show(preview, words) {
  shown = preview;
  const [x, y, width, height] = preview?.place ?? [0, 0, 0, 0];
  for (const id of ["preview-picture", "preview-frame"])
    setAttributes($(id), { x, y, width, height });
  if (preview) setAttributes($("preview-picture"), { href: preview.picture });
  Object.assign($("banner"), { textContent: words, hidden: !words, ariaBusy: false });
  list("preview-warnings", preview?.warnings ?? []);
  coverOverlay(Boolean(preview));
  showLegend();
}

function showLegend() {
  const outlined = Object.entries((shown ?? state.image?.result)?.legend ?? {});
  const marked = ownClasses().map((name) => [`${name} (marks)`, markColour("tissue", name)]);
  const entries = [...outlined, ...marked].map(([name, colour]) =>
    element("span", {}, swatch(colour), name),
  );
  const isTouched = state.image?.corrections.some((each) => "x" in each);
  $("legend").replaceChildren(
    ...entries,
    isTouched ? element("span", {}, "• corrected, × deleted") : "",
  );
}

function describe({ totals }) {
  if (!totals) return "Preview inside the dashed frame. Run to keep it.";
  const found = totals.total
    ? `${figure(totals.positive)} of ${figure(totals.total)} nuclei positive (${figure(totals.index, 1)}%)`
    : "no nuclei";
  return `Preview inside the dashed frame: ${found}. Run to keep it.`;
}

const refresh = coalesced(async () => {
  if (!isOn() || !viewer.isOpen()) return show(null, "");
  const [path, { x, y, width, height }] = [imagePath(), view(false)];
  const look = {
    recipe: recipe(),
    view: [x, y, x + width, y + height].map(Math.round),
    downsample: 1 / magnification(false),
  };
  Object.assign($("banner"), {
    textContent: $("banner").textContent || "Preparing the preview…",
    hidden: false,
    ariaBusy: true,
  });
  const found = await request("POST", `${path}/preview`, look).catch((error) => error);
  if (!isOn() || path !== imagePath()) show(null, "");
  else if (found instanceof Error) show(null, `No preview yet. ${found.message}`);
  else show(found, describe(found));
});

function turn(wanted) {
  $("preview").checked = wanted;
  if (!wanted) show(null, "");
  refresh();
}

$("preview").onchange = ({ target }) => turn(target.checked);
on("open", () => show(null, ""));
on("image", showLegend);
on("image settled recipe", refresh);
on("tuned", () => turn(true));
on("marked-colors", () => ($("model").value === "marks" && isOn()) || chooseModel("marks"));
on("run", () => turn(false));
// What is corrected must be what is seen.
on("tool", () => hand.tool.needsResult && turn(false));
for (const id of ["threshold", "threshold-number"])
  $(id).addEventListener("input", () => turn(false));
