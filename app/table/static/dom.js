// DOM helpers. Strings are inserted as text, never as markup.

export const getElement = (id) => document.getElementById(id);

/** For example, `createElement("p.note", { title: "…" }, "text", child)`. */
export const createElement = (...args) => createElementIn("http://www.w3.org/1999/xhtml", ...args);
export const createSvgElement = (...args) => createElementIn("http://www.w3.org/2000/svg", ...args);

function createElementIn(namespace, tagAndClasses, attributes = {}, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const element = document.createElementNS(namespace, tag);
  element.classList.add(...classes);
  setAttributes(element, attributes);
  setChildren(element, ...children);
  return element;
}

/** `--name` sets a custom property, `onevent` sets a handler, and null or false removes a name. */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name.startsWith("on")) element[name] = value;
    else if (value === null || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value);
  }
}

/** Flattens arrays, and omits null, undefined and false. */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(2).filter((child) => child != null && child !== false));
}

const drawingCache = new Map();

/** An SVG element, cached by `name`. `getMarkup` is parsed as HTML, so it must be trusted. */
export function createDrawing(name, viewBox, getMarkup) {
  if (!drawingCache.has(name)) {
    const template = document.createElement("template");
    template.innerHTML = `<svg viewBox="${viewBox}" aria-hidden="true">${getMarkup()}</svg>`;
    drawingCache.set(name, template.content.firstChild);
  }
  return drawingCache.get(name).cloneNode(true);
}

/** Wraps a click `handler` to ignore the second click of a double click. */
export const ignoreDoubleClick = (handler) => (event) => {
  if (event.detail <= 1) handler();
};
