// The held-out precision against recall, on which to pick where the next version should decide.

import { send } from "../api/requests.js";
import { curlButton } from "../ui/actions.js";
import { fill, h, set, svg } from "../ui/dom.js";
import { number, percent } from "../ui/format.js";
import { field } from "../ui/forms.js";
import { card, empty, facts, note, slot } from "../ui/parts.js";
import { againLink } from "./again.js";
import { answer, positiveOf } from "./classes.js";

const HEIGHT = 280;
const PAD = { left: 58, right: 18, top: 14, bottom: 42 };
const TICKS = [0, 0.25, 0.5, 0.75, 1];

const whole = (share) => `${Math.round(100 * share)}%`;

function drawing(points, own, picked, width) {
  const x = (recall) => PAD.left + (width - PAD.left - PAD.right) * recall;
  const y = (precision) => PAD.top + (HEIGHT - PAD.top - PAD.bottom) * (1 - precision);
  const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
  const dot = ({ recall, precision }, kind, r) =>
    svg("circle", { class: kind, cx: x(recall), cy: y(precision), r });
  const line = points.map(({ recall, precision }) => `${x(recall)},${y(precision)}`).join(" ");
  const across = x(picked.recall);
  return [
    TICKS.map((tick) => [
      svg("line", { class: "grid", x1: x(0), x2: x(1), y1: y(tick), y2: y(tick) }),
      label(x(0) - 8, y(tick) + 4, "end", whole(tick)),
      label(x(tick), y(0) + 18, "middle", whole(tick)),
    ]),
    label(x(0.5), HEIGHT - 4, "middle", "Recall"),
    set(label(-y(0.5), 11, "middle", "Precision"), { transform: "rotate(-90)" }),
    svg("line", { class: "cursor", x1: across, x2: across, y1: y(0), y2: y(1) }),
    svg("polyline", { class: "trace", points: line }),
    dot(picked, "tip", 6),
    own.recall >= 0 && own.precision >= 0 && dot(own, "own", 5),
  ];
}

function picker(subject, points) {
  const own = subject.model.validation.metrics;
  // The points are the hundredths of recall from 1 on, so the slider counts them.
  const value = Math.round(100 * (own.recall ?? 0.5));
  const slider = h("input", { type: "range", min: 1, max: points.length, value, oninput: draw });
  const described = { role: "img", "aria-label": "Precision against recall" };
  const chart = svg("svg", { class: "chart pickable", height: HEIGHT, ...described });
  const [reading, next] = [h("div", { "aria-live": "polite" }), h("div")];

  function draw() {
    const picked = points[slider.value - 1];
    const { recall, precision } = picked;
    fill(chart, drawing(points, own, picked, chart.getBoundingClientRect().width || 600));
    fill(reading, facts([["Recall", whole(recall)], ["Precision", percent(precision)]], "figures"));
    const text = `Train again for ${whole(recall)} recall`;
    fill(next, againLink(subject, { threshold: { recall } }, text));
  }

  function point({ buttons, clientX }) {
    if (!buttons) return;
    const { left, width } = chart.getBoundingClientRect();
    slider.value = (100 * (clientX - left - PAD.left)) / (width - PAD.left - PAD.right);
    draw();
  }

  set(chart, { onpointerdown: point, onpointermove: point });
  const frame = h("div", {}, chart);
  new ResizeObserver(draw).observe(frame);
  draw();
  const side = h(
    "div",
    { class: "stack" },
    reading,
    field("Recall to reach", slider),
    next,
    note("A version never changes, so this makes a new one, with a threshold for that recall."),
    note("The curve is read with hindsight. The new version is judged afresh, and may do worse."),
  );
  return h("div", { class: "split" }, frame, side);
}

function present({ threshold, validation: { metrics } }) {
  const where = threshold ? `at a ${threshold.on} of ${number(threshold.value, 3)}` : "by default";
  const [recall, precision] = [metrics.recall, metrics.precision].map((each) => percent(each ?? 0));
  return `This version decides ${where}: ${recall} recall at ${precision} precision (the ring).`;
}

export function thresholdCard(subject) {
  const { model, address } = subject;
  const request = { path: `${address}/precision-recall` };
  const name = answer(model, positiveOf(model));
  const rows = model.task === "novelty" ? "novel rows" : `rows of the class ${name}`;
  const body = slot();
  body.show(async () => {
    const { items } = await send(request);
    if (!items.length) return empty("The held-out rows give no curve to pick from.");
    const trade = `Finding more of the ${rows} costs more false alarms. `;
    return [note(trade, present(model)), picker(subject, items)];
  });
  return card("Threshold", curlButton("list precision by recall", () => request), body.element);
}
