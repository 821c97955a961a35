// Builds elements. Strings become text nodes, so a name from a scene is never read as markup.

export const $ = (selector) => document.querySelector(selector);

const present = (children) => children.flat().filter((child) => child || child === 0);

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

const FOCUSABLE = "button, input, select, summary";

/** Replaces the children, and leaves the keyboard's focus at the same place among them. */
export function fill(parent, ...children) {
  const focused = [...parent.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  parent.replaceChildren(...present(children));
  parent.querySelectorAll(FOCUSABLE)[focused]?.focus({ preventScroll: true });
}
