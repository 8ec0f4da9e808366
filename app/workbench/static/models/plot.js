// The service's own drawings of a model.

import { respond } from "../api/requests.js";
import { curlButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { field, filledIn, offer, select } from "../ui/forms.js";
import { card, slot } from "../ui/parts.js";
import { scroller } from "../ui/tables.js";
import { pairName } from "./classes.js";

const MOST_CATEGORIES = 30;
const BY_BOUNDARY = ["regions", "curve", "margins"];
const SECTIONS = [["curve", "One column"], ["regions", "Two columns"]];

const suitsAnAxis = ({ type, n_features: width }) =>
  type === "category" ? width <= MOST_CATEGORIES : width === 1;

function heldOutKinds({ task, params, validation }) {
  if (!validation?.metrics) return [];
  if (task === "regression") return [["residuals", "Held-out errors"]];
  const curves = [["precision_recall", "Precision, recall"], ["roc", "ROC curve"]];
  return params.probability ? [...curves, ["calibration", "Calibration"]] : curves;
}

/** The kinds of plot that suit the model, with the one to start from first. */
function kinds({ model, inputs }, axes) {
  const regression = model.task === "regression";
  const possible = model.params.kernel === "precomputed" ? 0 : axes.length;
  const sections = SECTIONS.slice(0, possible).reverse();
  const summaries = [["margins", regression ? "Residuals" : "Margins"]];
  if (regression) summaries.unshift(["predicted", "Predictions"]);
  // A slice says little about the whole, but an imported model may have nothing else to show.
  if (!model.certificate) return regression ? sections : [...sections, ...summaries];
  const drawnWhole = inputs.length <= Math.min(2, possible);
  const ofTraining = drawnWhole ? [...sections, ...summaries] : [...summaries, ...sections];
  return [...ofTraining, ...heldOutKinds(model)];
}

/** An image can neither run scripts nor load anything, whatever the SVG holds. */
export function picture(signal) {
  const { element, show } = slot();
  const draw = (request, alt) =>
    show(async () => {
      const src = URL.createObjectURL(await (await respond(request, signal)).blob());
      signal.addEventListener("abort", () => URL.revokeObjectURL(src));
      const image = h("img", { class: "plot", src, alt });
      await image.decode();
      return scroller("The plot", image);
    });
  return { element, draw };
}

export function plotCard(subject, boundaries) {
  const { model, address, inputs, signal } = subject;
  const axes = inputs.filter(suitsAnAxis);
  const names = axes.map(({ name }) => name);
  const numbers = axes.filter(({ type }) => type === "number").map(({ name }) => name);
  const [first, second] = new Set([...numbers, ...names]);
  const kind = select({ name: "kind" }, kinds(subject, axes));
  const x = select({ name: "x" }, names, first);
  const y = select({ name: "y" }, names, second);
  const inCell = ({ cell }) => (cell === null ? "" : ` in cell ${cell}`);
  const pairs = boundaries.map((each) => [each.index, pairName(each) + inCell(each)]);
  const boundary = select({ name: "boundary" }, [["", "All"], ...pairs]);
  const chooser = h(
    "form",
    { class: "fields", onchange: draw },
    [field("Show", kind), field("Across", x), field("Upwards", y), field("Boundary", boundary)],
  );
  const request = () => ({ path: `${address}/plot.svg`, query: filledIn(chooser) });
  const plot = picture(signal);

  function draw() {
    offer(x, ["regions", "curve"].includes(kind.value));
    offer(y, kind.value === "regions");
    offer(boundary, model.classes?.length > 2 && BY_BOUNDARY.includes(kind.value));
    if (x.value === y.value) y.value = names.find((name) => name !== x.value);
    plot.draw(request(), `Plot of the model: ${kind.selectedOptions[0]?.text.toLowerCase()}`);
  }

  draw();
  const download = () => ({ ...request(), save: true });
  return card("Plot", curlButton("draw the plot", download), chooser, plot.element);
}
