// The zoomable image, its overlay and its scale bar.

import { $ } from "./dom.js";
import { emit, imagePath, on, state } from "./state.js";

export const TILE = 512;
const OVERLAY_FINEST_LEVEL = -3;
const SCALE_BAR_PX = 150;
/** From this many µm per pixel of the screen, the dots of nuclei would hide the tissue. */
const CROWDED_MPP = 3;
const FAINTEST = 0.35;

export const viewer = OpenSeadragon({
  element: $("stage"),
  drawer: "canvas",
  showNavigationControl: false,
  keyboardNavEnabled: false,
  gestureSettingsMouse: { clickToZoom: false },
  maxZoomPixelRatio: 8,
  animationTime: 0.3,
  zoomPerScroll: 1.3,
  maxTilesPerFrame: 6,
  imageLoaderLimit: 4, // Browsers open six connections, and corrections must not queue for one.
  timeout: 120_000,
});

const overlay = { wanted: null, layers: [], isCovered: false, isHidden: false };
let shownImage = null;

/** A pixel of the server's level n is 2 ** n image pixels wide. */
function tileSource(layer, finest, query = "") {
  const [width, height] = [state.image.width, state.image.height].map(
    (side) => side * 2 ** -finest,
  );
  const maxLevel = Math.ceil(Math.log2(Math.max(width, height, 2)));
  const minLevel = Math.min(maxLevel + finest, Math.log2(TILE));
  const path = `api/${imagePath()}/${layer}`;
  return {
    width,
    height,
    maxLevel,
    minLevel,
    tileSize: TILE,
    getTileUrl: (level, x, y) => `${path}/${maxLevel - level + finest}/${x}/${y}${query}`,
    hasTransparency: () => layer === "overlay",
  };
}

function showImage() {
  const path = state.image && imagePath();
  if (path === shownImage) return;
  shownImage = path;
  Object.assign(overlay, { wanted: null, layers: [] });
  if (path) viewer.open({ tileSource: tileSource("tiles", 0), width: state.image.width });
  else viewer.close();
}

/** The old outlines stay until the new ones have loaded, so that nothing flickers. */
function showOverlay() {
  const revision = state.image?.result?.revision ?? null;
  if (revision === overlay.wanted || !viewer.isOpen()) return;
  overlay.wanted = revision;
  const path = shownImage;
  if (revision === null) return keepOnly(null);
  viewer.addTiledImage({
    tileSource: tileSource("overlay", OVERLAY_FINEST_LEVEL, `?revision=${revision}`),
    width: state.image.width,
    opacity: 0,
    preload: true,
    immediateRender: true,
    minPixelRatio: 0.7,
    success: ({ item }) => {
      if (path !== shownImage || revision !== overlay.wanted) return viewer.world.removeItem(item);
      overlay.layers.push(item);
      const swap = () => overlay.layers.at(-1) === item && keepOnly(item);
      item.addOnceHandler("fully-loaded-change", swap);
      setTimeout(swap, 1500);
    },
  });
}

function keepOnly(kept) {
  for (const layer of overlay.layers) if (layer !== kept) viewer.world.removeItem(layer);
  overlay.layers = kept ? [kept] : [];
  kept?.setPreload(false);
  applyOpacity();
}

function applyOpacity() {
  const opacity = overlay.isHidden ? 0 : Number($("opacity").value);
  const room = state.image?.result?.totals
    ? (CROWDED_MPP * magnification()) / (state.image.mpp ?? 0)
    : 1;
  overlay.layers[0]?.setOpacity(
    overlay.isCovered ? 0 : opacity * Math.min(1, Math.max(FAINTEST, room)),
  );
  $("preview-picture").style.opacity = opacity;
  $("shapes").style.opacity = $("labels").style.opacity = opacity ? 1 : 0;
}

/** A preview takes the place of the result's outlines. */
export function coverOverlay(isCovered) {
  overlay.isCovered = isCovered;
  applyOpacity();
}

export function hideOutlines(isHidden = !overlay.isHidden) {
  overlay.isHidden = isHidden;
  applyOpacity();
}

// The image is as wide in the viewport's coordinates as in its own pixels, so the two are one.
export const view = (isCurrent = true) => viewer.viewport.getBounds(isCurrent);
export const magnification = (isCurrent = true) =>
  viewer.viewport.getContainerSize().x / view(isCurrent).width;

export function pointAt(position) {
  const { x, y } = viewer.viewport.pointFromPixel(position, true);
  return [x, y].map((value) => Math.round(value * 100) / 100);
}

export function goTo([left, top, right, bottom]) {
  const margin = Math.max(right - left, bottom - top) / 10;
  const [width, height] = [right - left + 2 * margin, bottom - top + 2 * margin];
  viewer.viewport.fitBounds(new OpenSeadragon.Rect(left - margin, top - margin, width, height));
}

export function pan(across, down) {
  const step = view().width / 8;
  viewer.viewport.panBy(new OpenSeadragon.Point(across * step, down * step)).applyConstraints();
}

export const zoom = (factor) => viewer.viewport.zoomBy(factor).applyConstraints();

function showScaleBar() {
  const [bar, mpp] = [$("scale-bar"), viewer.isOpen() && state.image?.mpp];
  bar.classList.toggle("known", Boolean(mpp));
  if (!mpp) return Object.assign(bar, { textContent: "No scale", style: "" });
  const most = (SCALE_BAR_PX * mpp) / magnification();
  const um = [5, 2, 1]
    .map((digit) => digit * 10 ** Math.floor(Math.log10(most)))
    .find((n) => n <= most);
  bar.textContent = um >= 1000 ? `${um / 1000} mm` : `${Number(um.toPrecision(1))} µm`;
  bar.style.width = `${(um / most) * SCALE_BAR_PX}px`;
}

viewer.addHandler("open", () => {
  showOverlay();
  emit("view");
  emit("settled");
});
viewer.addHandler("viewport-change", () => emit("view"));
viewer.addHandler("after-resize", () => emit("view"));
viewer.addHandler("animation-finish", () => emit("settled"));
$("opacity").oninput = () => hideOutlines(false);
on("open image", showImage);
on("image", showOverlay);
on("image view", showScaleBar);
on("view", applyOpacity);
