"""The loops of the learned distance. `distance.columns.Mapped` explains `values` and `codes`."""

import numpy as np

from solver.arrays import Floats, Ints, Reals
from solver.compiled.jit import brief, compiled


@compiled
def distances(values: Reals, codes: Ints, rows: Ints, out: Reals) -> None:
    """out[r, j] is the distance between the rows `rows[r]` and j."""
    numbers = len(values) - len(codes)
    for r in range(len(rows)):
        line = out[r]
        for j in range(len(line)):
            line[j] = 0
        for k in range(numbers):
            z, own = values[k], values[k, rows[r]]
            for j in range(len(line)):
                line[j] += abs(z[j] - own)
        for k in range(len(codes)):
            z, levels = values[numbers + k], codes[k]
            own, level = z[rows[r]], levels[rows[r]]
            for j in range(len(line)):
                line[j] += (z[j] + own) * np.float32(levels[j] != level)


@compiled
def add_slopes(values: Reals, codes: Ints, G: Reals, out: Reals) -> None:
    """out[k, j] += Σᵢ G[i, j] ∂distance(i, j) / ∂values[k, j]"""
    numbers = len(values) - len(codes)
    for i in range(len(G)):
        g = G[i]
        for k in range(numbers):
            z, own, line = values[k], values[k, i], out[k]
            for j in range(len(g)):
                line[j] += g[j] * (np.float32(z[j] > own) - np.float32(z[j] < own))
        for k in range(len(codes)):
            levels, level, line = codes[k], codes[k, i], out[numbers + k]
            for j in range(len(g)):
                line[j] += g[j] * np.float32(levels[j] != level)


@brief
def interpolate(
    features: Ints, values: Floats, starts: Ints, knots: Floats, heights: Floats
) -> None:
    """In place. `values[:, j]` belong to `features[j]`, and stay as they are if it has no knots."""
    for r in range(len(values)):
        for j in range(len(features)):
            if features[j] >= len(starts) - 1:
                continue
            at, last, x = starts[features[j]], starts[features[j] + 1] - 1, values[r, j]
            if last < at:
                continue
            while at < last and knots[at + 1] <= x:
                at += 1
            values[r, j] = heights[at]
            if at < last and x > knots[at]:
                share = (x - knots[at]) / (knots[at + 1] - knots[at])
                values[r, j] += share * (heights[at + 1] - heights[at])
