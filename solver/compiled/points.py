"""Rows as the compiled loops read them, and the loops that only move or add them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.arrays import Floats, Ints, Reals
from solver.compiled import simd
from solver.compiled.jit import brief, compiled, inlined


class Points(NamedTuple):
    """Compressed sparse rows, dense data too. Indices are unsigned: numba then skips a sign test.

    Row i is `features` and `values` from `starts[i]` to `starts[i + 1]`. `offsets[i]` is its own
    term of the kernel's argument.
    """

    starts: NDArray[np.uint64]
    features: NDArray[np.uint32]
    values: Reals
    offsets: Reals


@inlined
def entries(points: Points, row: Any) -> range:
    return range(points.starts[row], points.starts[row + 1])


@inlined
def prefetch_row(points: Points, row: Any) -> None:
    """For rows taken in random order, which the processor cannot foresee."""
    for at in range(np.int64(points.starts[row]), np.int64(points.starts[row + 1]), 16):
        simd.prefetch(points.features, at)
        simd.prefetch(points.values, at)
        simd.prefetch(points.values, at + 8)


@inlined
def dot_row(points: Points, row: Any, weights: Floats) -> float:
    """weights · row, in four sums, so that no addition waits for the last."""
    features, values = points.features, points.values
    at, end = points.starts[row], points.starts[row + 1]
    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)
    a = b = c = d = 0.0
    while at + four <= end:
        a += weights[features[at]] * values[at]
        b += weights[features[at + one]] * values[at + one]
        c += weights[features[at + two]] * values[at + two]
        d += weights[features[at + three]] * values[at + three]
        at += four
    for last in range(at, end):
        a += weights[features[last]] * values[last]
    return (a + b) + (c + d)


@inlined
def add_row(points: Points, row: Any, factor: float, weights: Floats) -> None:
    for at in entries(points, row):
        weights[points.features[at]] += factor * points.values[at]


@brief
def compress(X: Floats, centre: Floats, keep_zeros: bool, points: Points) -> int:
    """Write X - centre into `points`, which has one spare entry. Returns the entries used."""
    used = 0
    points.starts[0] = 0
    for row in range(X.shape[0]):
        for feature in range(X.shape[1]):
            value = X[row, feature] - centre[feature]
            points.features[used] = feature
            points.values[used] = value
            used += (value != 0) | keep_zeros  # no branch to mispredict
        points.starts[row + 1] = used
    return used


@brief
def measure(points: Points, squared: bool, factor: float) -> None:
    """Add factor times each row's squared Euclidean or Manhattan length to its offset."""
    for row in range(len(points.offsets)):
        length = 0.0
        for at in entries(points, row):
            value = points.values[at]
            length += value * value if squared else abs(value)
        points.offsets[row] += factor * length


@compiled
def transpose(points: Points, rows: Ints, scale: float, panels: Reals) -> None:
    """Scatter the scaled rows into zeroed `panels` (panel, feature, lane), one row to a lane."""
    lanes = panels.shape[2]
    for place in range(len(rows)):
        panel, lane = divmod(place, lanes)
        for at in entries(points, rows[place]):
            panels[panel, points.features[at], lane] = scale * points.values[at]


@compiled
def densify(points: Points, rows: Ints, out: Floats) -> None:
    """Scatter the rows into the zeroed matrix `out`."""
    for place in range(len(rows)):
        for at in entries(points, rows[place]):
            out[place, points.features[at]] = points.values[at]


@compiled
def pick_columns(points: Points, place: Ints, out: Floats) -> None:
    """Scatter each feature to its `place` in the zeroed matrix `out`, unless that is -1."""
    for row in range(len(out)):
        for at in entries(points, row):
            if place[points.features[at]] >= 0:
                out[row, place[points.features[at]]] = points.values[at]


@compiled
def add_squares(points: Points, sums: Floats) -> None:
    """Add each column's sum of squares."""
    for at in range(len(points.values)):
        sums[points.features[at]] += points.values[at] ** 2


@compiled
def combine(points: Points, rows: Ints, coefficients: Floats, weights: Floats) -> None:
    """weights += Σ coefficient × row"""
    for place in range(len(rows)):
        add_row(points, rows[place], coefficients[place], weights)


@compiled
def project(points: Points, rows: Ints, weights: Floats, out: Floats) -> None:
    """out = weights · row, for each row"""
    for place in range(len(rows)):
        out[place] = dot_row(points, rows[place], weights)


@inlined
def _equal(points: Points, a: int, b: int) -> bool:
    if len(entries(points, a)) != len(entries(points, b)):
        return False
    other = points.starts[b]
    for at in entries(points, a):
        if points.features[at] != points.features[other]:
            return False
        if points.values[at] != points.values[other]:
            return False
        other += np.uint64(1)
    return True


@compiled
def find_copies(points: Points, bits: Ints, labels: Ints, table: Ints, first: Ints) -> None:
    """first[i] = the earliest row with the values and the label of row i.

    `bits` views the values as integers. `table` holds -1, and its size is a power of two above
    the number of rows.
    """
    odd, mask = 0x5851F42D4C957F2D, len(table) - 1
    for row in range(len(first)):
        code = labels[row] ^ (labels[row] >> 32)
        for at in entries(points, row):
            term = (bits[at] ^ (bits[at] >> 32)) + np.int64(points.features[at])
            code = (code ^ (code >> 29)) * odd + term
        slot = (((code ^ (code >> 29)) * odd) >> 24) & mask
        while table[slot] >= 0 and not (
            labels[table[slot]] == labels[row] and _equal(points, table[slot], row)
        ):
            slot = (slot + 1) & mask
        if table[slot] < 0:
            table[slot] = row
        first[row] = table[slot]
