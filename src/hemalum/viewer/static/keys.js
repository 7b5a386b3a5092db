// Keyboard shortcuts.

import { step } from "./cohort.js";
import { $ } from "./dom.js";
import { hideOutlines, pan, viewer, zoom } from "./stage.js";
import { chooseByKey, dropGesture, hand } from "./toolbar.js";

const ACTIONS = {
  arrowleft: () => pan(-1, 0),
  arrowright: () => pan(1, 0),
  arrowup: () => pan(0, -1),
  arrowdown: () => pan(0, 1),
  "+": () => zoom(1.5),
  "=": () => zoom(1.5),
  "-": () => zoom(1 / 1.5),
  0: () => viewer.viewport.goHome(),
  "[": () => $("brush").stepDown(),
  "]": () => $("brush").stepUp(),
  " ": () => (hand.isMoving = true),
  h: () => hideOutlines(),
  q: () => $("preview").click(),
  "?": () => $("help").click(),
  pageup: () => step(-1),
  pagedown: () => step(1),
  escape: dropGesture,
};

/** Whether the control that has the focus needs the key itself. */
function isTaken(target, key) {
  if (document.querySelector("dialog[open]")) return true;
  if (target.matches("[type=range], select")) return /^(arrow|page)/.test(key);
  if (target.matches("button, summary, [type=checkbox]"))
    return key === " " && !$("field").matches(":hover");
  return target.matches("input");
}

addEventListener("keydown", (event) => {
  const key = event.key?.toLowerCase();
  if (!key || isTaken(event.target, key)) return;
  const isCommand = (event.ctrlKey && !event.altKey) || event.metaKey; // Ctrl with Alt is AltGr.
  if (isCommand && key === "z" && !event.shiftKey) $("undo").click();
  else if (isCommand) return;
  else if (Object.hasOwn(ACTIONS, key)) ACTIONS[key]();
  else if (!chooseByKey(key)) return;
  event.preventDefault();
});

addEventListener("keyup", (event) => {
  if (event.key !== " " || !hand.isMoving) return;
  hand.isMoving = false;
  event.preventDefault();
});
addEventListener("blur", () => (hand.isMoving = false));
