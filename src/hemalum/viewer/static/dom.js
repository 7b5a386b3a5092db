// Making elements. Strings always become text, so no name can turn into markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  setAttributes(made, attributes);
  made.append(...children);
  return made;
}

export function setAttributes(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, value);
}

export function swatch(colour) {
  const css = Array.isArray(colour) ? `rgb(${colour})` : colour;
  return element("i", { className: "swatch", style: `background: ${css}` });
}

export function list(id, texts) {
  $(id).replaceChildren(...texts.filter(Boolean).map((text) => element("li", {}, text)));
}

export function figure(value, decimals = 0) {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return value == null ? "–" : value.toLocaleString("en", digits);
}

let fading;

export function tell(text) {
  Object.assign($("message"), { textContent: text, hidden: false });
  clearTimeout(fading);
  fading = setTimeout(() => ($("message").hidden = true), 3000 + 50 * text.length);
}
