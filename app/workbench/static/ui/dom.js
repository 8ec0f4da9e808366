// Builds elements. Text only ever becomes a text node, so nothing is parsed as markup.

const absent = (value) => value === undefined || value === null || value === false;

/** Replaces the children. Arrays are flattened, and null, undefined and false are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => !absent(child)));
  return element;
}

export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (absent(value)) element.removeAttribute(name);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

export function h(tag, attributes = {}, ...children) {
  return fill(set(document.createElement(tag), attributes), children);
}

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(set(element, attributes), children);
}
