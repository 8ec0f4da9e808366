// The KKT violation against the solver's steps, on a logarithmic scale.

import { fill, h, svg } from "../ui/dom.js";
import { count, number } from "../ui/format.js";

const HEIGHT = 260;
const PAD = { left: 52, right: 12, top: 10, bottom: 26 };
const MOST_POINTS = 600;

function drawing(points, tolerance, width) {
  const powers = [...points.map((point) => point.power), Math.log10(tolerance)];
  const [low, high] = [Math.floor(Math.min(...powers) - 0.2), Math.ceil(Math.max(...powers))];
  const [start, end] = [points[0], points.at(-1)];
  const [right, bottom] = [width - PAD.right, HEIGHT - PAD.bottom];
  const x = (steps) =>
    PAD.left + ((right - PAD.left) * (steps - start.steps)) / (end.steps - start.steps || 1);
  const y = (power) => bottom - ((bottom - PAD.top) * (power - low)) / (high - low);
  const rule = (at, kind) => svg("line", { class: kind, x1: PAD.left, x2: right, y1: at, y2: at });
  const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);

  const grid = [];
  for (let power = high; power >= low; power -= Math.ceil((high - low) / 6)) {
    const at = y(power);
    grid.push(rule(at, "grid"), label(PAD.left - 8, at + 4, "end", number(10 ** power)));
  }
  const goal = y(Math.log10(tolerance));
  const line = points.map(({ steps, power }) => `${x(steps)},${y(power)}`).join(" ");
  return svg(
    "svg",
    { class: "chart", height: HEIGHT, role: "img", "aria-label": "The violation, step by step" },
    grid,
    rule(goal, "goal"),
    label(PAD.left + 6, goal - 6, "start", `Solved at ${number(tolerance)}`),
    label(PAD.left, HEIGHT - 4, "start", count(start.steps)),
    label(right, HEIGHT - 4, "end", `${count(end.steps)} steps`),
    svg("polyline", { class: "trace", points: line }),
    svg("circle", { class: "tip", cx: x(end.steps), cy: y(end.power), r: 4 }),
  );
}

/** It shows what this page has seen: the service keeps the latest value alone. */
export function violationChart(tolerance) {
  const element = h("div", { class: "slot" });
  let [points, drawn] = [[], []]; // a search's last line stays until its next has begun

  function draw() {
    if (points.length > 1) drawn = points;
    fill(element, drawn.length > 1 && drawing(drawn, tolerance, element.clientWidth || 600));
  }

  function add({ iterations: steps, kkt_violation: violation }) {
    if (violation === null || steps === points.at(-1)?.steps) return;
    if (steps < points.at(-1)?.steps) points = []; // another fit has begun
    if (points.length > MOST_POINTS) points = points.filter((_, at) => at % 2 === 0);
    points.push({ steps, power: Math.log10(Math.max(violation, tolerance / 100)) });
    draw();
  }

  new ResizeObserver(() => requestAnimationFrame(draw)).observe(element);
  return { element, add };
}
