// The playground's settings.

import { h } from "../ui/dom.js";
import { kernelName, number } from "../ui/format.js";
import { checkbox, choices, field, offer } from "../ui/forms.js";
import { SETS } from "./sets.js";
import { KERNELS, POWERS } from "./state.js";

const HINTS = {
  C: "Lower lets more points into a wider margin.",
  gamma: "Higher lets the boundary bend more tightly.",
};

/** A slider over powers of ten. */
function slider(name, change) {
  const [min, max] = POWERS[name];
  const value = () => Number((10 ** input.value).toPrecision(2));
  const input = h("input", {
    type: "range",
    min,
    max,
    step: 0.1,
    oninput: () => change({ [name]: value() }, false),
    onchange: () => change({}, true),
  });
  const reading = h("span", { class: "reading", "aria-hidden": "true" });
  const element = field(name, input, HINTS[name]);
  element.prepend(reading);
  function show(state) {
    input.value = Math.log10(state[name]);
    input.ariaValueText = reading.textContent = number(state[name]);
  }
  return { element, input, show };
}

/** `change(changes, settled)` hears of each new setting, and `show(state)` displays them all. */
export function controls(change) {
  const [C, gamma] = [slider("C", change), slider("gamma", change)];
  const starts = Object.entries(SETS).map(([id, { name }]) => [id, name]);
  const sets = choices("Start from", "set", starts);
  const kernels = choices("Kernel", "kernel", KERNELS.map((each) => [each, kernelName(each)]));
  const hard = checkbox("Hard margin: no point may enter it", {
    onchange: ({ target }) => change({ hard: target.checked }, true),
  });
  // A click, unlike a change, also starts the current set afresh.
  sets.addEventListener("click", ({ target: { name, value } }) => {
    if (name) change({ set: value, kernel: SETS[value].kernel, points: SETS[value].points }, true);
  });
  kernels.addEventListener("change", ({ target }) => change({ kernel: target.value }, true));
  const element = h("form", { class: "stack" }, sets, kernels, C.element, gamma.element, hard);

  function show(state) {
    element.elements.set.value = state.set;
    element.elements.kernel.value = state.kernel;
    hard.control.checked = C.input.disabled = state.hard;
    offer(gamma.input, state.kernel !== "linear");
    C.show(state);
    gamma.show(state);
  }
  return { element, show };
}
