// Draws the field: the two sides, the margin between them, and the points.

import { fill, set, svg } from "../ui/dom.js";
import { outlines } from "./contours.js";
import { FIELD } from "./sets.js";

const SCALE = 120;
const GLIDE_MILLISECONDS = 140;
const LAYERS = [
  { kind: "side negative", sign: -1, level: 0 },
  { kind: "side positive", sign: 1, level: 0 },
  { kind: "margin negative", sign: -1, level: 1 },
  { kind: "margin positive", sign: 1, level: 1 },
  { kind: "boundary", sign: 1, level: 0 },
];

const [WIDTH, HEIGHT] = [FIELD.width * SCALE, FIELD.height * SCALE];
const onScreen = (x, y) => `${(x * SCALE).toFixed(1)} ${(HEIGHT - y * SCALE).toFixed(1)}`;

/** The classes differ in shape as well as in colour. */
export function marker(label) {
  if (label < 0) return svg("circle", { class: "mark negative", r: 6.5 });
  return svg("path", { class: "mark positive", d: "M0 -8.5 7.8 5.5H-7.8Z" });
}

export const ring = (kind = "ring") => svg("circle", { class: kind, r: 12.5 });

function graphPaper() {
  const whole = (most) => Array.from({ length: Math.ceil(most) - 1 }, (_, at) => at + 1);
  const line = (d) => svg("path", { class: "grid", d });
  return [
    whole(FIELD.width).map((x) => [
      line(`M${x * SCALE} 0V${HEIGHT}`),
      svg("text", { x: x * SCALE + 5, y: HEIGHT - 7 }, x),
    ]),
    whole(FIELD.height).map((y) => [
      line(`M0 ${HEIGHT - y * SCALE}H${WIDTH}`),
      svg("text", { x: 7, y: HEIGHT - y * SCALE - 5 }, y),
    ]),
  ];
}

export function board() {
  const paths = LAYERS.map(({ kind }) => svg("path", { class: kind }));
  const marks = svg("g");
  const cursor = svg("path", { class: "cursor", d: "M-16 0h10M6 0h10M0 -16v10M0 6v10" });
  const element = svg("svg", { class: "board", viewBox: `0 0 ${WIDTH} ${HEIGHT}` });
  fill(element, graphPaper(), paths, marks, cursor);
  let shown = null;
  let frame;

  function drawScores(scores) {
    shown = scores;
    LAYERS.forEach(({ sign, level }, at) => {
      const loops = scores ? outlines(scores, sign, level) : [];
      const parts = loops.map((loop) => `M${loop.map(([x, y]) => onScreen(x, y)).join("L")}Z`);
      set(paths[at], { d: parts.join("") });
    });
  }

  /** Glides from the scores now shown. Null clears them. */
  function showScores(scores) {
    cancelAnimationFrame(frame);
    const [from, began] = [shown, performance.now()];
    const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
    if (!from || !scores || still) return drawScores(scores);
    (function glide() {
      const share = Math.min(1, (performance.now() - began) / GLIDE_MILLISECONDS);
      drawScores(scores.map((score, node) => from[node] + share * (score - from[node])));
      if (share < 1) frame = requestAnimationFrame(glide);
    })();
  }

  /** `rings` maps some of the points to the kind of ring around them. */
  function showPoints(points, rings) {
    const draw = (point) => {
      const place = { class: "point", transform: `translate(${onScreen(point.x, point.y)})` };
      return svg("g", place, rings.has(point) && ring(rings.get(point)), marker(point.label));
    };
    fill(marks, points.map(draw));
  }

  const showCursor = ({ x, y }) => set(cursor, { transform: `translate(${onScreen(x, y)})` });
  return { element, showScores, showPoints, showCursor };
}
