"""A tree of cuts, each across the direction in which its rows vary most."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from solver.arrays import Floats, Ints, Rows, dense, rows_of

OVERLAP = 0.3  # a cell learns from this share more rows than its own: the nearest beyond its border

_DIRECTION_ROWS = 1000
_POWER_STEPS = 8
_REACH_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Partition:
    """At cut k, a row x goes on to `children[k, 1]` if normals[k] · x > offsets[k], else to the
    other.

    A child is a later cut, or ~c for the cell c. The normals have unit length.
    """

    normals: Floats
    offsets: Floats
    children: Ints

    @property
    def count(self) -> int:
        return len(self.offsets) + 1

    @classmethod
    def fit(cls, X: Rows, count: int) -> "Partition":
        """`count` cells with equal shares of these rows, or fewer where equal rows prevent it."""
        random, cuts, cells = np.random.default_rng(0), list[tuple[Floats, float, list[int]]](), 0

        def grow(X: Rows, count: int) -> int:
            nonlocal cells
            normal = _leading_direction(X, random) if min(count, X.shape[0]) > 1 else None
            heights = None if normal is None else X @ normal
            offset = None if heights is None else _gap_near(heights, count // 2 / count)
            if normal is None or heights is None or offset is None:
                cells += 1
                return ~(cells - 1)
            above, number, children = heights > offset, len(cuts), list[int]()
            cuts.append((normal, offset, children))
            upper = int(np.clip(round(count * above.mean()), 1, count - 1))
            for side, cells_there in ((~above, count - upper), (above, upper)):
                children.append(grow(rows_of(X, np.flatnonzero(side)), cells_there))
            return number

        grow(X, count)
        normals, offsets, children = zip(*cuts, strict=True) if cuts else ((), (), ())
        shaped = np.array(normals).reshape(-1, X.shape[1]), np.array(offsets, float)
        return cls(*shaped, np.array(children, np.int64).reshape(-1, 2))

    def homes(self, X: Rows) -> Iterator[tuple[int, Ints]]:
        """Each cell that holds any of the rows, and those rows."""
        X = X if X.shape[1] == self.normals.shape[1] else X[:, : self.normals.shape[1]]
        if X.shape[0] > 1:
            yield from ((cell, rows) for cell, rows, _ in self.near(X, 0.0))
            return
        node, row = 0 if self.count > 1 else ~0, dense(X)[0]
        while node >= 0:
            node = self.children[node, int(row @ self.normals[node] > self.offsets[node])]
        yield int(~node), np.arange(1)

    def near(self, X: Rows, reach: float) -> Iterator[tuple[int, Ints, Floats]]:
        """Each cell, the rows in it or nearer to it than `reach`, and their squared distances.

        A distance is measured across the cuts, as if those were at right angles.
        """
        pending = [(0 if self.count > 1 else ~0, X, np.arange(X.shape[0]), np.zeros(X.shape[0]))]
        while pending:
            node, part, rows, squares = pending.pop()
            if node < 0:
                yield int(~node), rows, squares
                continue
            heights = part @ self.normals[node] - self.offsets[node]
            heights[np.isnan(heights)] = 0
            above, beyond = heights > 0, squares + np.square(heights) + 1e-300
            for side, inside in enumerate((~above, above)):
                if len(kept := np.flatnonzero(inside | (beyond < reach**2))):
                    own, child = np.where(inside, squares, beyond)[kept], self.children[node, side]
                    pending.append((child, rows_of(part, kept), rows[kept], own))

    def reaches(self, X: Rows) -> Floats:
        """How far each cell must reach to gain `OVERLAP` of its rows, judged by this sample."""
        few, low = X[:: max(1, X.shape[0] // _REACH_ROWS)], 0.0
        high = float(np.ptp(few @ self.normals[0])) if self.count > 1 else 0.0
        reach = high / 256
        # The one reach that gains three times as much over all, so that sparse cells get theirs.
        for _ in range(10):
            gained = sum(len(rows) for _, rows, _ in self.near(few, reach)) / few.shape[0] - 1
            low, high = (reach, high) if gained < 3 * OVERLAP else (low, reach)
            reach = min(2 * reach, (low + high) / 2)
        reaches = np.full(self.count, low)
        for cell, _, squares in self.near(X, low):
            wanted = int((1 + OVERLAP) * np.count_nonzero(squares == 0))
            if wanted < len(squares):
                reaches[cell] = np.sqrt(np.partition(squares, wanted)[wanted]) * (1 - 1e-9)
        return reaches


def _leading_direction(X: Rows, random: np.random.Generator) -> Floats | None:
    some = X[:: max(1, X.shape[0] // _DIRECTION_ROWS)]
    direction = random.normal(size=X.shape[1])
    for _ in range(_POWER_STEPS):
        heights = some @ direction
        direction = (heights - heights.mean()) @ some
        if not 0 < (length := np.linalg.norm(direction)) < np.inf:
            return None
        direction /= length
    return np.asarray(direction)


def _gap_near(heights: Floats, share: float) -> float | None:
    """A level between two rows, wide enough for rounding, with about that share of them below
    it."""
    ordered = np.sort(heights)
    gaps = np.flatnonzero(np.diff(ordered) > 1e-9 * np.abs(ordered).max())
    if not len(gaps):
        return None
    at = gaps[np.abs(gaps + 1 - share * len(ordered)).argmin()]
    return float(ordered[at : at + 2].mean())
