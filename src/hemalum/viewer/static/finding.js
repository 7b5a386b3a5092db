// The scale, what to find and with which model, and running it.

import { request } from "./api.js";
import { $, element, figure, list, tell } from "./dom.js";
import { IHC_COLOURS } from "./sketch.js";
import { change, emit, job, loadWorkspace, on, startRun, state } from "./state.js";

const OWN_MODELS = { "built-in": "built-in detector", marks: "colours of my marks" };
let isChosen = false;
let medianTau = false;

export function recipe() {
  const tau =
    $("tau").value === $("tau").min ? (medianTau ? "median" : null) : Number($("tau").value);
  return {
    job: job(),
    model: $("model").value,
    method: $("method").value,
    detail: Number($("detail").value),
    tau,
  };
}

export function chooseModel(model) {
  $("model").value = model;
  $("model").dispatchEvent(new Event("input"));
}

function showRecipe() {
  const { method, detail, tau } = recipe();
  document.body.className = job();
  $("detail-value").value = `${detail} µm`;
  $("tau-value").value = typeof tau === "number" ? `${tau} µm` : (tau ?? "auto");
  $("tau-row").hidden = method !== "nuclei-graph";
}

/** Until the user chooses otherwise, the controls show how the result was made. */
function followResult() {
  const result = state.image?.result;
  if (isChosen || !state.image) return;
  if (result?.job === "segment") {
    const { method, detail, tau } = result.settings;
    medianTau = tau === "median";
    [$("method").value, $("detail").value, $("tau").value] = [
      method,
      detail,
      Number(tau) || $("tau").min,
    ];
  } else if (result) {
    $("model").value =
      state.workspace.models.find((name) => result.models.nuclei.startsWith(`${name} `)) ??
      "built-in";
  } else if (state.image.marks.colors.length) $("model").value = "marks";
  showRecipe();
}

function showScale() {
  const image = state.image;
  const isAsked = Boolean(image) && !image.mpp;
  $("find").hidden = !image;
  $("no-scale").hidden = !isAsked;
  $("scale-others").hidden = !isAsked || state.workspace.images.length < 2;
  $("no-scale").textContent =
    `This image has no usable scale (${image?.mpp_source}). Enter it to go on: about 0.25 for a 40x scan, 0.5 for 20x. For a camera, photograph a stage micrometer.`;
  if (document.activeElement !== $("mpp")) $("mpp").value = image?.mpp ?? "";
}

function showMarked() {
  const marks = Object.values(state.image?.marks ?? {}).flat();
  const counts = new Map(
    state.image?.marks.colors.length ? Object.keys(IHC_COLOURS).map((name) => [name, 0]) : [],
  );
  for (const { label } of marks) counts.set(label, (counts.get(label) ?? 0) + 1);
  const words = [...counts].map(([label, count]) => `${count} ${label}`).join(", ");
  const advice = state.image?.marks.tissue.length
    ? " Help tells how to train on your own classes."
    : "";
  $("marked").textContent = words && `Marks on this image: ${words}.${advice}`;
}

function showModels() {
  const models = [...Object.keys(OWN_MODELS), ...state.workspace.models];
  if (String(models) === String([...$("model").options].map(({ value }) => value))) return;
  const chosen = $("model").value;
  $("model").replaceChildren(
    ...models.map((value) => element("option", { value }, OWN_MODELS[value] ?? value)),
  );
  if (models.includes(chosen)) $("model").value = chosen;
}

function showRun() {
  const { progress, images } = state.workspace;
  $("job").value = job();
  $("job").disabled = Boolean(state.workspace.job);
  $("recipe").disabled = progress.is_running || !state.image?.mpp;
  $("run-all").hidden = images.length < 2;
  $("run-all").textContent = `Run all ${figure(images.length)}`;
  $("save-model").hidden = $("model").value !== "marks";
  $("running").hidden = !progress.is_running;
  const doing = progress.is_stopping
    ? "Stopping"
    : `${progress.finished} of ${progress.images} done`;
  $("running").querySelector("p").textContent = `${doing}. ${progress.label}`;
  const bar = $("running").querySelector("progress");
  if (progress.finished + progress.share)
    bar.value = (progress.finished + progress.share) / progress.images;
  else bar.removeAttribute("value");
  list("run-problems", progress.problems);
}

/** A result from a model that is not on offer cannot be had again from here. */
function isPrecious(result) {
  const made = result?.models.nuclei ?? "built in";
  return made !== "built in" && !state.workspace.models.some((name) => made.startsWith(`${name} `));
}

async function run(image) {
  const isDone = state.workspace.images.some(({ status }) => status === "ok");
  const question =
    "Replace earlier results by those of the model and settings shown? Corrections are kept.";
  if ((image === null ? isDone : isPrecious(state.image.result)) && !confirm(question)) return;
  await startRun({ recipe: recipe(), image });
  emit("run");
}

for (const id of ["job", "model", "method", "detail", "tau"]) {
  $(id).oninput = () => {
    isChosen = true;
    showRecipe();
    showRun();
    emit(id === "job" ? "recipe" : "tuned");
  };
}
$("scale").onsubmit = (event) => {
  event.preventDefault();
  document.activeElement.blur();
  change("PUT", "scale", {
    mpp: Number($("mpp").value),
    others: $("scale-others").firstChild.checked,
  });
};
$("run").onclick = () => run(state.number);
$("run-all").onclick = () => run(null);
$("stop").onclick = () => loadWorkspace(request("DELETE", "run"));
$("save-model").onclick = async () => {
  tell(`Saved ${await request("POST", "model")}. The command takes it as --model.`);
  await loadWorkspace();
};
on("workspace", showModels);
on("workspace", showRecipe);
on("image", followResult);
on("open image", showScale);
on("image", showMarked);
on("workspace image", showRun);
