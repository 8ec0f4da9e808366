"""Shapley values from the scores of rows that mix a row's columns with a base row's.

This is for a model of cells: a mixed row may fall in any cell, so no formula covers them all.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import comb

from solver.arrays import Flags, Floats, Ints
from solver.attribution.moves import Method

MOST_MIXTURES = 1 << 11

# The scores of `count` mixtures, given a function from their numbers to their base rows and to
# (mixture, column): whether the column is the row's own.
Scoring = Callable[[int, Callable[[Ints], tuple[Ints, Flags]]], Floats]


def shapley(columns: int, base_rows: int, score: Scoring) -> tuple[Method, Floats]:
    if base_rows == 1 and 1 << columns <= MOST_MIXTURES:
        return "shapley", _from_all_subsets(columns, score)
    return "sampled_shapley", _from_some_orders(columns, base_rows, score)


def affordable_pairs(columns: int) -> int:
    """Of an order of the columns and its reverse."""
    return max(1, MOST_MIXTURES // (2 * columns + 2))


def _from_all_subsets(columns: int, score: Scoring) -> Floats:
    subsets, bits = np.arange(1 << columns), 1 << np.arange(columns)
    has = (subsets[:, None] & bits) > 0
    scores = score(len(subsets), lambda numbers: (0 * numbers, has[numbers]))
    gains = scores[subsets[:, None] | bits] - scores[:, None]  # 0 where it has the column
    sizes = has.sum(axis=1).clip(max=columns - 1)
    return np.asarray(1 / (columns * comb(columns - 1, sizes)) @ gains)


def _from_some_orders(columns: int, base_rows: int, score: Scoring) -> Floats:
    """Each order's gains add up to the whole move. With its reverse, it splits the joint effect
    of any two columns evenly. All the base rows have as many orders."""
    pairs, steps = base_rows * max(1, affordable_pairs(columns) // base_rows), columns + 1
    turns = np.random.default_rng(0).permuted(np.tile(np.arange(columns), (pairs, 1)), axis=1)
    turns = np.vstack([turns, columns - 1 - turns])
    scores = score(
        len(turns) * steps,
        lambda at: (at // steps % base_rows, turns[at // steps] < (at % steps)[:, None]),
    )
    gains = np.diff(scores.reshape(-1, steps))
    return np.asarray(np.take_along_axis(gains, turns, axis=1).mean(axis=0))
