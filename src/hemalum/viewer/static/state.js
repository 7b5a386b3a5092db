// What the server last said, and the one way to change it.

import { coalesced, request } from "./api.js";
import { $, tell } from "./dom.js";

const POLL_MS = 500;
const listeners = new Map();
let changes = Promise.resolve();
let polling;

export const state = {
  workspace: null,
  number: 0,
  image: null,
  failure: "",
  figures: null,
  unsaved: 0,
};

export function on(events, listener) {
  for (const event of events.split(" "))
    listeners.set(event, [...(listeners.get(event) ?? []), listener]);
}

export function emit(event) {
  for (const listener of listeners.get(event) ?? []) listener();
}

export const job = () => state.workspace?.job ?? $("job").value;
export const imagePath = () => `images/${state.number}`;

export async function openImage(number) {
  Object.assign(state, { number, image: null, failure: "", figures: null });
  history.replaceState(null, "", `#${number + 1}`);
  emit("open");
  await reloadImage();
}

async function reloadImage() {
  const number = state.number;
  try {
    takeImage(number, await request("GET", imagePath()));
  } catch (error) {
    if (number !== state.number) return;
    Object.assign(state, { image: null, failure: error.message });
    emit("image");
  }
}

function takeImage(number, image) {
  if (number !== state.number) return;
  state.image = image;
  if (!image.result) state.figures = null;
  emit("image");
  loadFigures();
}

export const hasFreshFigures = () =>
  state.figures && state.figures.revision === state.image?.result?.revision;

const loadFigures = coalesced(async () => {
  const [number, revision] = [state.number, state.image?.result?.revision];
  if (!revision || hasFreshFigures()) return;
  const figures = await request("GET", `images/${number}/figures`).catch((error) =>
    tell(error.message),
  );
  if (!figures || number !== state.number || !state.image?.result) return;
  state.figures = { ...figures, revision };
  emit("figures");
});

export async function loadWorkspace(answer = request("GET", "workspace")) {
  const [before, now] = [state.workspace?.progress, await answer];
  state.workspace = now;
  emit("workspace");
  clearTimeout(polling);
  if (now.progress.is_running || now.is_saving) polling = setTimeout(poll, POLL_MS);
  if (before && (before.is_running || now.progress.is_running) && !now.progress.is_running)
    await reloadImage();
}

function poll() {
  loadWorkspace().catch(({ message }) => {
    state.workspace.problem = message;
    emit("workspace");
  });
}

export async function startRun(order) {
  await changes;
  const answer = await request("POST", "run", order);
  state.workspace.progress.is_running = true; // A short run may be over by the time it is told of.
  await loadWorkspace(answer);
}

/** Changes the current image. Changes reach the server in order. Resolves to whether it was kept. */
export function change(method, path, body) {
  const number = state.number;
  state.unsaved += 1;
  emit("unsaved");
  changes = changes.then(async () => {
    try {
      takeImage(number, await request(method, `images/${number}/${path.call?.() ?? path}`, body));
      await loadWorkspace();
      return true;
    } catch (error) {
      tell(error.message);
      emit("image");
      return false;
    } finally {
      state.unsaved -= 1;
      emit("unsaved");
    }
  });
  return changes;
}
