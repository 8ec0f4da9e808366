// Labelled controls.

import { h, set } from "./dom.js";

let lastId = 0;

export function field(label, control, hint) {
  control.id = `field-${++lastId}`;
  const help = hint && h("small", { id: `${control.id}-hint` }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  return h("div", { class: "field" }, h("label", { for: control.id }, label), control, help);
}

/** An option is a value, or a pair of a value and its text. */
export function select(attributes, options, chosen) {
  const option = (entry) => {
    const [value, text] = Array.isArray(entry) ? entry : [entry, entry];
    return h("option", { value, selected: value === chosen }, text);
  };
  return h("select", attributes, options.map(option));
}

export function numberInput(attributes) {
  return h("input", { type: "number", step: "any", ...attributes });
}

export function checkbox(label, attributes) {
  return h("label", { class: "check" }, h("input", { type: "checkbox", ...attributes }), label);
}

/** Radio buttons that look like one switch. */
export function choices(legend, name, options, chosen) {
  const choice = ([value, text]) => {
    const input = h("input", { type: "radio", name, value, checked: value === chosen });
    return h("label", {}, input, text);
  };
  const buttons = h("div", { class: "choices" }, options.map(choice));
  return h("fieldset", { class: "field" }, h("legend", {}, legend), buttons);
}

/** A field across the whole of its grid. */
export const wide = (element) => set(element, { class: "field wide" });

/** A text box that offers some values, and takes any. */
export function suggesting(element, values) {
  const input = element.querySelector("input");
  const list = element.querySelector("datalist") ?? element.appendChild(h("datalist"));
  list.id = `${input.id}-list`;
  list.replaceChildren(...values.map((value) => h("option", { value })));
  set(input, { list: list.id, autocomplete: "off" });
  return element;
}

/** Opens the section that holds a control, and puts the keyboard on it. */
export function reveal(control) {
  const section = control.closest("details");
  if (section) section.open = true;
  const place = control.checkVisibility() ? control : (section ?? control.form);
  place.scrollIntoView({ block: "center" });
  control.focus({ preventScroll: true, focusVisible: true });
}

/** It checks its controls itself: a browser says nothing of one in a closed section. */
export function form(attributes, submit, ...content) {
  const reason = h("small", { class: "reason", role: "alert" });
  const element = h("form", { ...attributes, novalidate: true, onsubmit }, content);
  element.addEventListener("input", () => reason.remove());

  function onsubmit(event) {
    event.preventDefault();
    reason.remove();
    const wrong = element.querySelector(":is(input, select, textarea):invalid");
    if (!wrong) return submit();
    const { validity, title, validationMessage } = wrong;
    reason.textContent = (validity.patternMismatch && title) || validationMessage;
    wrong.after(reason);
    reveal(wrong);
  }
  return element;
}

/** Hides a control with its label, and keeps it out of the form's data. */
export function offer(control, offered) {
  control.disabled = !offered;
  control.closest(".field, .check").hidden = !offered;
}

/** The controls that are offered and filled in. */
export function filledIn(form) {
  return Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== ""));
}

export function disclosure(summary, ...content) {
  return h("details", {}, h("summary", {}, summary), h("div", { class: "stack" }, content));
}
