"""Kernel values. Every kernel is  curve(Σₖ pairing(xₖ, zₖ) + offset(x) + offset(z)).

The work is done in two loops that meet in the L1 cache, one for the argument and one for the
curve: together they would need more registers than there are.
"""

from typing import Any, NamedTuple

import numpy as np

from solver.arrays import Floats, Ints, Reals
from solver.compiled import simd
from solver.compiled.jit import compiled, inlined
from solver.compiled.points import Points, entries

# Pairings, with s the formula's scale, by which a panel's z is already multiplied.
# The first two vanish where either value is 0, so sparse rows skip their zeros.
PRODUCT = 0  # s x z
OVERLAP = 1  # s (|x| + |z| - |x - z|) / 2
DIFFERENCE = 2  # -(s x - s z)², for rows that keep their zeros
DENSE_PRODUCT = 3  # s x z, likewise

# Curves. Any other number is that power.
EXP2 = -1
TANH = -2

_TWO_LOG2_E = 2.8853900817779268
_MIRRORED_ROWS = 64
_L1_FEATURES = (24 << 10) // simd.PANEL_BYTES


class Formula(NamedTuple):
    pairing: int
    scale: float
    curve: int


class Panels(NamedTuple):
    """Rows turned on their side: `values` is (panel, feature, lane), `offsets` is flat."""

    values: Reals
    offsets: Reals


@inlined
def _curve(argument: Any, curve: int) -> Any:
    if curve == EXP2:
        # Rounding can make a distance negative. Against exactly 0, LLVM takes two instructions.
        return simd.exp2(simd.minimum(argument, 1e-30))
    if curve == TANH:
        return 1.0 - 2.0 / (simd.exp2(simd.minimum(argument * _TWO_LOG2_E, 100.0)) + 1.0)
    power = simd.filled(argument, 1.0)
    for _ in range(curve):
        power = power * argument
    return power


@inlined
def _argument(formula: Formula, points: Points, row: int, panels: Panels, panel: int) -> Any:
    """The curve's argument for one row against each lane of a panel, summed in registers."""
    lanes = simd.panel_lanes(panels.values)
    values = panels.values[panel]
    sums = simd.load_panel(panels.offsets, panel * lanes) + points.offsets[row]
    if formula.pairing in (PRODUCT, DENSE_PRODUCT):
        for at in entries(points, row):
            sums = sums + simd.load_panel(values, points.features[at] * lanes) * points.values[at]
    elif formula.pairing == OVERLAP:
        for at in entries(points, row):
            z = simd.load_panel(values, points.features[at] * lanes)
            x = formula.scale * points.values[at]
            sums = sums + simd.absolute(simd.minimum(simd.maximum(z, min(x, 0)), max(x, 0)))
    else:
        for at in entries(points, row):
            z = simd.load_panel(values, points.features[at] * lanes)
            difference = z - formula.scale * points.values[at]
            sums = sums - difference * difference
    return sums


@inlined
def _dense_arguments(points: Points, rows: Ints, panels: Panels, panel: int, out: Reals) -> None:
    """Two rows against half a panel at a time, so that each load serves two multiply-adds. All
    rows pass over some features of the panel while those are in the L1 cache."""
    lanes, width = simd.panel_lanes(out), out.shape[1]
    for first in range(0, panels.values.shape[1], _L1_FEATURES):
        values, skip = panels.values[panel, first : first + _L1_FEATURES], np.uint64(first)
        for half in range(0, lanes, simd.half_lanes(out)):
            column = panel * lanes + half
            for place in range(0, len(rows) - 1, 2):
                a, b, at = rows[place], rows[place + 1], place * width + column
                if first:
                    sums_a, sums_b = simd.load_half(out, at), simd.load_half(out, at + width)
                else:
                    offsets = simd.load_half(panels.offsets, column)
                    sums_a, sums_b = offsets + points.offsets[a], offsets + points.offsets[b]
                x_a = points.values[points.starts[a] + skip :]
                x_b = points.values[points.starts[b] + skip :]
                for feature in range(len(values)):
                    z = simd.load_half(values, feature * lanes + half)
                    sums_a, sums_b = sums_a + z * x_a[feature], sums_b + z * x_b[feature]
                simd.store(out, at, sums_a)
                simd.store(out, at + width, sums_b)


@inlined
def _arguments(formula: Formula, points: Points, rows: Ints, panels: Panels, out: Reals) -> None:
    paired = len(rows) // 2 * 2 if formula.pairing == DENSE_PRODUCT else 0
    for panel in range(len(panels.values)):
        if paired:
            _dense_arguments(points, rows, panels, panel, out)
        for place in range(paired, len(rows)):
            argument = _argument(formula, points, rows[place], panels, panel)
            simd.store(out, place * out.shape[1] + panel * simd.panel_lanes(out), argument)


@compiled
def apply_curve(curve: int, arguments: Reals) -> None:
    """Turn a matrix of arguments, a whole number of panels wide, into kernel values."""
    for at in range(0, arguments.size, simd.half_lanes(arguments)):
        simd.store(arguments, at, _curve(simd.load_half(arguments, at), curve))


@compiled
def finish_products(curve: int, row_offsets: Reals, column_offsets: Reals, out: Reals) -> None:
    """Turn a matrix of summed pairings, a whole number of panels wide, into kernel values."""
    for i, offset in enumerate(row_offsets):
        row = out[i]
        for at in range(0, len(row), simd.half_lanes(out)):
            argument = simd.load_half(row, at) + simd.load_half(column_offsets, at) + offset
            simd.store(row, at, _curve(argument, curve))


@compiled
def gather(matrix: Floats, rows: Ints, columns: Ints, out: Floats) -> None:
    """out[i, j] = matrix[rows[i], columns[j]]"""
    for i in range(len(rows)):
        known, row = matrix[rows[i]], out[i]
        for j in range(len(columns)):
            row[j] = known[np.uint64(columns[j])]


@compiled
def place_twice(tile: Reals, top: int, left: int, width: int, out: Reals) -> None:
    """Copy `width` columns of a tile to its place in the symmetric `out`, and to its mirror."""
    for first in range(0, len(tile), _MIRRORED_ROWS):
        some = tile[first : first + _MIRRORED_ROWS]
        for i in range(len(some)):
            known, row = some[i], out[top + first + i, left:]
            for j in range(width):
                row[j] = known[j]
        for j in range(width):
            row = out[left + j, top + first :]
            for i in range(len(some)):
                row[i] = some[i, j]


@compiled
def panel_matrix(formula: Formula, points: Points, rows: Ints, panels: Panels, out: Reals) -> None:
    """out[i, j] = K(rows[i], lane j)"""
    # Narrow rows' values should stay in the cache for the curve, and wide rows' panel for all rows.
    height = 32 if panels.values.shape[1] <= 2 * _L1_FEATURES else 256
    for top in range(0, len(rows), height):
        _arguments(formula, points, rows[top : top + height], panels, out[top : top + height])
        apply_curve(formula.curve, out[top : top + height])


@compiled
def panel_sums(
    formula: Formula,
    points: Points,
    rows: Ints,
    panels: Panels,
    coefficients: Reals,
    tile: Reals,
    out: Floats,
) -> None:
    """out[i] += Σⱼ coefficients[j] K(rows[i], lane j), a `tile` of kernel values at a time."""
    height, width = tile.shape
    lanes = simd.panel_lanes(tile)
    for left in range(0, len(coefficients), width):
        values = panels.values[left // lanes : (left + width) // lanes]
        some_panels = Panels(values, panels.offsets[left : left + width])
        for top in range(0, len(rows), height):
            some_rows = rows[top : top + height]
            _arguments(formula, points, some_rows, some_panels, tile)
            for place in range(len(some_rows)):
                sums = simd.filled(simd.load_half(tile, 0), 0.0)
                for column in range(0, len(values) * lanes, simd.half_lanes(tile)):
                    kernel = _curve(simd.load_half(tile, place * width + column), formula.curve)
                    sums = sums + kernel * simd.load_half(coefficients, left + column)
                out[top + place] += simd.total(sums)


@compiled
def panel_sums_both_ways(
    formula: Formula,
    points: Points,
    rows: Ints,
    panels: Panels,
    factors: tuple[Floats, Floats],
    tile: Floats,
    out: tuple[Floats, Floats],
) -> None:
    """With K between `rows` and the lanes, which are no more than a `tile` is wide:
    out[0] += K @ factors[1] and out[1] += factors[0] @ K."""
    height, width = tile.shape
    for top in range(0, len(rows), height):
        some_rows = rows[top : top + height]
        _arguments(formula, points, some_rows, panels, tile)
        for place in range(len(some_rows)):
            sums, factor = simd.filled(simd.load_half(tile, 0), 0.0), factors[0][top + place]
            for column in range(0, len(panels.offsets), simd.half_lanes(tile)):
                kernel = _curve(simd.load_half(tile, place * width + column), formula.curve)
                sums = sums + kernel * simd.load_half(factors[1], column)
                simd.store(out[1], column, simd.load_half(out[1], column) + kernel * factor)
            out[0][top + place] += simd.total(sums)


@compiled
def copy_known(previous: Reals, places: Ints, rows: Ints, new: Ints, out: Reals) -> None:
    """Fill these `rows` of the symmetric `out` from `previous`, where each row has its place, and
    from the `new` rows, which have none and are filled already."""
    for i in rows:
        known, row = previous[places[i]], out[i]
        for j in range(len(places)):
            row[j] = known[np.uint64(max(places[j], 0))]
        for j in new:
            row[j] = out[j, i]
        row[len(places) :] = 0


@compiled
def add_postings(
    formula: Formula, points: Points, rows: Ints, postings: Points, out: Reals
) -> None:
    """out[i, j] += Σ pairing, where row k of `postings` lists the j that have feature k."""
    for place in range(len(rows)):
        sums = out[place]
        for at in entries(points, rows[place]):
            x = points.values[at]
            if formula.pairing == PRODUCT:
                for other in entries(postings, points.features[at]):
                    sums[postings.features[other]] += x * postings.values[other]
            else:
                low, high = min(formula.scale * x, 0), max(formula.scale * x, 0)
                for other in entries(postings, points.features[at]):
                    sums[postings.features[other]] += abs(
                        min(max(postings.values[other], low), high)
                    )
