// The cut-off on positivity or on contours, and the band.

import { coalesced, request } from "./api.js";
import { $, shape, tell } from "./dom.js";
import { showTotals } from "./figures.js";
import { change, imagePath, on, state } from "./state.js";

const SETTLE_MS = 200;
/** The cut-off that the slider is at, while it is not yet stored. */
let tried = null;
let settling;

function drawHistogram() {
  const counts = state.figures?.histogram ?? [];
  const [most, width, cut] = [
    Math.max(1, ...counts),
    1 / counts.length,
    Number($("threshold-number").value),
  ];
  const bars = counts.map((count, i) => {
    const height = Math.sqrt(count / most);
    const fill = `var(--${(i + 0.5) * width < cut ? "negative" : "positive"})`;
    return shape("rect", { x: i * width, y: 1 - height, width: 0.85 * width, height, fill });
  });
  $("histogram").replaceChildren(
    ...bars,
    shape("rect", { x: cut - 0.002, width: 0.004, height: 1 }),
  );
}

function setControls(threshold) {
  $("threshold").value = $("threshold-number").value = threshold;
  drawHistogram();
}

const tryTotals = coalesced(async () => {
  const threshold = tried;
  if (threshold === null) return;
  const totals = await request("GET", `${imagePath()}/totals?threshold=${threshold}`);
  if (tried !== null) showTotals(totals);
});

async function store() {
  clearTimeout(settling);
  const threshold = tried;
  if (threshold === null) return;
  await change("PUT", "scoring", { threshold });
  if (tried !== threshold) return;
  tried = null;
  show();
}

function move({ target }) {
  if (target.value === "") return show();
  tried = Number(target.value);
  setControls(tried);
  if (!state.image.result.totals) return;
  tryTotals();
  clearTimeout(settling);
  settling = setTimeout(store, SETTLE_MS);
}

function show() {
  const result = state.image?.result;
  $("cutoff").hidden = result?.threshold === undefined;
  if ($("cutoff").hidden) return;
  $("cutoff-name").textContent = result.totals ? "Cut-off on positivity" : "Threshold on contours";
  $("category").value = result.settings.category ?? "";
  $("share-scoring").hidden = state.workspace.images.length < 2 || !result.totals;
  if (tried === null) setControls(result.threshold);
  if (tried === null && result.totals) showTotals(result.totals);
}

$("threshold").oninput = move;
$("threshold").onchange = store;
$("threshold-number").onchange = (event) => {
  move(event);
  store();
};
$("category").onchange = ({ target }) =>
  change("PUT", "scoring", { category: target.value || null });
$("reset-threshold").onclick = () =>
  change("PUT", "scoring", { threshold: state.image.result.default_threshold });
$("share-scoring").onclick = async () => {
  const { threshold = null, category = null } = state.image.result.settings;
  const words = threshold === null ? "its own default cut-off" : `the cut-off ${threshold}`;
  if (!confirm(`Give every image ${words}, and this band?`)) return;
  if (await change("PUT", "scoring", { threshold, category, others: true }))
    tell(`Every image now has ${words}.`);
};
on("open", () => (tried = null));
on("image", show);
on("figures", drawHistogram);
