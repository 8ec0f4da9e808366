// Labelled controls.

import { h } from "./dom.js";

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

export function form(attributes, submit, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h("form", { ...attributes, onsubmit }, content);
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
