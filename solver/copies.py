"""Equal rows with equal labels are one variable, whose bound is the sum of theirs.

That makes a weight of k and k copies the same problem, and saves their kernel values.
"""

import numpy as np

from solver.arrays import Floats, Ints
from solver.compiled.points import Points, find_copies


def first_copies(points: Points, labels: Ints) -> Ints:
    """For each row, the earliest one that equals it and has its label."""
    table = np.full(2 << len(labels).bit_length(), -1)
    first = np.empty(len(labels), np.int64)
    find_copies(points, points.values.view(np.int64), labels, table, first)
    return first


class Copies:
    """The distinct `rows`, their summed `weights`, and every row's `place` among them."""

    def __init__(self, first: Ints, weights: Floats) -> None:
        is_first = first == np.arange(len(first))
        self.rows: Ints = np.flatnonzero(is_first)
        self.place: Ints = (np.cumsum(is_first) - 1)[first]
        self.weights: Floats = np.bincount(self.place, weights).astype(float)
        self._row_weights = weights

    def share_out(
        self, places: Ints, alphas: Floats, bounds: Floats
    ) -> tuple[Ints | slice, Ints, Floats]:
        """Give each merged alpha to its copies in turn, filling one before the next.

        `bounds` are those of a row of weight 1. Returns (index into the arguments, row, alpha).
        """
        if len(self.rows) == len(self.place):
            return slice(None), places, alphas
        order = np.argsort(self.place, kind="stable")
        counts = np.bincount(self.place)
        sizes = np.where(np.isinf(bounds), 1, counts[places])
        source = np.repeat(np.arange(len(places)), sizes)
        turn = np.arange(len(source)) - (np.cumsum(sizes) - sizes)[source]
        start = (np.cumsum(counts) - counts)[places][source]
        rows = order[start + turn]

        fractions = np.append(0.0, np.cumsum((self._row_weights / self.weights[self.place])[order]))
        before = (fractions[start + turn] - fractions[start]) * self.weights[places][source]
        left = alphas[source] - before * np.where(turn, bounds[source], 0.0)
        own, dust = (
            bounds[source] * self._row_weights[rows],
            1e-9 * alphas[source] * (sizes[source] > 1),
        )
        shares = np.where(left >= own - dust, own, left)
        used = left > dust
        return source[used], rows[used], shares[used]
