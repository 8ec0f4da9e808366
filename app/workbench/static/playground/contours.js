// Scores on a grid, and the outlines of where they pass a level (marching squares).

import { FIELD } from "./sets.js";

const STEP = 0.075;
const BEYOND = 2; // the grid runs past the field, so that outlines close out of sight
const COLUMNS = Math.round(FIELD.width / STEP) + 2 * BEYOND + 1;
const ROWS = Math.round(FIELD.height / STEP) + 2 * BEYOND + 1;

export const GRID = Array.from({ length: COLUMNS * ROWS }, (_, node) =>
  [node % COLUMNS, Math.floor(node / COLUMNS)].map((at) => +((at - BEYOND) * STEP).toFixed(3)),
);

function isOutermost(node) {
  const column = node % COLUMNS;
  return column === 0 || column === COLUMNS - 1 || node < COLUMNS || node >= COLUMNS * (ROWS - 1);
}

/** Closed loops of [x, y] around the places where `sign` × score exceeds `level`. */
export function outlines(scores, sign, level) {
  const height = scores.map((score, node) => (isOutermost(node) ? -1 : sign * score - level));
  const edge = (a, b) => Math.min(a, b) * GRID.length + Math.max(a, b);
  function crossing(a, b) {
    const share = height[a] / (height[a] - height[b]);
    return GRID[a].map((from, axis) => from + share * (GRID[b][axis] - from));
  }

  // Going round a square, each edge that leads into the region is joined to the next that leaves.
  const joins = new Map();
  for (let node = 0; node < GRID.length - COLUMNS; node++) {
    if (node % COLUMNS === COLUMNS - 1) continue;
    const corners = [node, node + 1, node + 1 + COLUMNS, node + COLUMNS];
    const corner = (at) => corners[at % 4];
    for (let at = 0; at < 4; at++) {
      if (height[corner(at)] > 0 || height[corner(at + 1)] <= 0) continue;
      let last = at + 1;
      while (height[corner(last + 1)] > 0) last++;
      const point = crossing(corner(at), corner(at + 1));
      const next = edge(corner(last), corner(last + 1));
      joins.set(edge(corner(at), corner(at + 1)), { point, next });
    }
  }

  const loops = [];
  for (let [at] of joins) {
    const loop = [];
    while (joins.has(at)) {
      const { point, next } = joins.get(at);
      joins.delete(at);
      loop.push(point);
      at = next;
    }
    loops.push(loop);
  }
  return loops;
}
