// A small copy of the image that shows where the view is. A click moves the view there.

import { $, setAttributes } from "./dom.js";
import { TILE, view, viewer } from "./stage.js";
import { imagePath, on, state } from "./state.js";

const SIDE_PX = 140;
const map = $("map");
const [picture, frame] = map.children;

function showPicture() {
  if (!state.image) return;
  const { width, height } = state.image;
  const longest = Math.max(width, height);
  const href = `api/${imagePath()}/tiles/${Math.max(0, Math.ceil(Math.log2(longest / TILE)))}/0/0`;
  if (href === picture.getAttribute("href")) return;
  setAttributes(picture, { href, width, height });
  setAttributes(map, {
    viewBox: `0 0 ${width} ${height}`,
    width: (SIDE_PX * width) / longest,
    height: (SIDE_PX * height) / longest,
  });
}

function showView() {
  const { x, y, width, height } = view();
  const isPart =
    viewer.isOpen() &&
    state.image &&
    (width < 0.9 * state.image.width || height < 0.9 * state.image.height);
  map.style.visibility = isPart ? "visible" : "hidden";
  if (isPart) setAttributes(frame, { x, y, width, height });
}

map.onclick = ({ clientX, clientY }) => {
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(map.getScreenCTM().inverse());
  viewer.viewport.panTo(new OpenSeadragon.Point(x, y));
};
on("image", showPicture);
on("open view", showView);
