// Builds elements. Strings become text nodes, so a name from a scene is never read as markup.

export const $ = (selector) => document.querySelector(selector);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `el("p.hint", {title: "…", onclick}, "text", node)`. Children that are null or false are left out. */
export function el(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [key, value] of Object.entries(properties)) {
    if (value === undefined) continue;
    if (key === "role" || key.includes("-")) element.setAttribute(key, value);
    else element[key] = value;
  }
  element.append(...present(children));
  return element;
}

export function svg(tag, attributes = {}) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

const FOCUSABLE = "button, input, select, summary";

const nameOf = (control) => control.getAttribute("aria-label") ?? (control.closest("label") ?? control).textContent;

/** Replaces the children, and leaves the keyboard's focus on the control of the same name, or else at the same place. */
export function fill(parent, ...children) {
  const focused = document.activeElement;
  const place = [...parent.querySelectorAll(FOCUSABLE)].indexOf(focused);
  if (place >= 0) focused.onchange = null; // Removing a field must not enter what was half typed in it.
  parent.replaceChildren(...present(children));
  if (place < 0) return;
  const controls = [...parent.querySelectorAll(FOCUSABLE)];
  const namesakes = controls.filter((control) => nameOf(control) === nameOf(focused));
  (namesakes.length === 1 ? namesakes[0] : controls[place])?.focus({ preventScroll: true });
}
