// The service's own drawing of a model.

import { respond } from "../api/requests.js";
import { curlButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { field, filledIn, offer, select } from "../ui/forms.js";
import { card, slot } from "../ui/parts.js";
import { scroller } from "../ui/tables.js";
import { pairName } from "./classes.js";

/** The kinds of plot that suit the model, with the one to start from first. */
function kinds({ model, inputs }) {
  const regression = model.task === "regression";
  const sections = [["curve", "One column"]];
  if (inputs.length > 1) sections.unshift(["regions", "Two columns"]);
  const summaries = [["margins", regression ? "Residuals" : "Margins"]];
  if (regression) summaries.unshift(["predicted", "Predictions"]);
  if (model.params.kernel === "precomputed") return summaries;
  // A slice says little about the whole, but an imported model may have nothing else to show.
  const drawnWhole = inputs.length <= 2;
  return drawnWhole || !model.certificate ? [...sections, ...summaries] : [...summaries, ...sections];
}

export function plotCard(subject, signal) {
  const { address, inputs, boundaries } = subject;
  const names = inputs.map(({ name }) => name);
  const numbers = inputs.filter(({ type }) => type === "number").map(({ name }) => name);
  const [first, second] = new Set([...numbers, ...names]);
  const kind = select({ name: "kind" }, kinds(subject));
  const x = select({ name: "x" }, names, first);
  const y = select({ name: "y" }, names, second);
  const pairs = boundaries.map((each) => [each.index, pairName(each)]);
  const boundary = select({ name: "boundary" }, [["", "All"], ...pairs]);
  const chooser = h(
    "form",
    { class: "fields", onchange: draw },
    [field("Show", kind), field("Across", x), field("Upwards", y), field("Boundary", boundary)],
  );
  const request = () => ({ path: `${address}/plot.svg`, query: filledIn(chooser) });
  const picture = slot();
  const sources = [];
  signal.addEventListener("abort", () => sources.forEach((each) => URL.revokeObjectURL(each)));

  function draw() {
    offer(x, ["regions", "curve"].includes(kind.value));
    offer(y, kind.value === "regions");
    offer(boundary, boundaries.length > 1);
    if (x.value === y.value) y.value = names.find((name) => name !== x.value);
    const alt = `Plot of the model: ${kind.selectedOptions[0].text.toLowerCase()}`;
    // An image can neither run scripts nor load anything, whatever the SVG holds.
    picture.load(async () => {
      const src = URL.createObjectURL(await (await respond(request(), signal)).blob());
      sources.push(src);
      const image = h("img", { class: "plot", src, alt });
      await image.decode();
      return scroller("The plot", image);
    });
  }

  draw();
  const download = () => ({ ...request(), save: true });
  return card("Plot", curlButton("draw the plot", download), chooser, picture.element);
}
