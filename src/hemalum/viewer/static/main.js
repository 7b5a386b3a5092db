// Starts the page, and keeps its header and dialogs.

import { request } from "./api.js";
import "./cutoff.js";
import { $, element, figure, list, tell } from "./dom.js";
import "./keys.js";
import "./map.js";
import "./preview.js";
import { imagePath, loadWorkspace, on, openImage, state } from "./state.js";

function showHeader() {
  const { image, workspace, number } = state;
  const { image: name, status } = workspace.images[number];
  $("name").textContent = name;
  $("size").textContent = image ? `${figure(image.width)} × ${figure(image.height)} px` : "";
  $("report").hidden = $("export").hidden = !image?.result;
  $("report").href = `api/${imagePath()}/report`;
  const isFailure =
    !["ok", "not finished"].includes(status) &&
    !workspace.progress.problems.some((p) => p.includes(status));
  list("problems", [
    ...new Set([state.failure, workspace.problem, isFailure && status, ...(image?.problems ?? [])]),
  ]);
  const tables = workspace.problem
    ? "Tables are out of date"
    : workspace.is_saving
      ? "Saved. Updating the tables…"
      : "Saved";
  const hasWork =
    image?.result || image?.corrections.length || Object.values(image?.marks ?? {}).flat().length;
  $("saving").textContent = state.unsaved ? "Saving…" : hasWork ? tables : "";
}

$("export").onclick = async () => {
  const path = `${imagePath()}/files`;
  $("files").replaceChildren("Bringing the files up to date…");
  $("export-dialog").showModal();
  const names = await request("GET", path).catch((error) =>
    $("files").replaceChildren(error.message),
  );
  if (!names) return;
  const links = names.map((name) => {
    const href = `api/${path}/${name.split("/").map(encodeURIComponent).join("/")}`;
    return element("li", {}, element("a", { href, download: name.replace("/", "-") }, name));
  });
  $("files").replaceChildren(...links);
};
$("help").onclick = () => $("help-dialog").showModal();
addEventListener("unhandledrejection", ({ reason }) => tell(reason?.message ?? String(reason)));
addEventListener("beforeunload", (event) => state.unsaved && event.preventDefault());
on("open image workspace unsaved", showHeader);

await loadWorkspace();
for (const place of document.querySelectorAll(".out")) place.textContent = state.workspace.out;
const asked = Number(location.hash.slice(1)) - 1;
await openImage(asked in state.workspace.images ? asked : state.workspace.first);
