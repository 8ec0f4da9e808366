"""Blurs a profile's numbers, so that none is the value of one training row, or leads back to it."""

import numpy as np

from solver.arrays import Floats

FEWEST_ROWS = 5  # that must share a value, or a category, for the profile to hold it
_TAIL = 1 / 40  # of the rows, at each end


def rounded_knots(knots: Floats, ranks: Floats, n_rows: int) -> tuple[Floats, Floats]:
    """Quantiles (feature, knot) and their `Shares.ranks`, without the tails.

    A knot that few rows share is rounded to a power of ten that is about its distance from the
    next knot, so its rank changes little.
    """
    places, last = np.arange(knots.shape[1]), knots.shape[1] - 1
    below, up_to = (np.rint(ranks[:, side] * n_rows) for side in (0, 1))
    is_inner = np.minimum(up_to, n_rows - below) >= max(FEWEST_ROWS, _TAIL * n_rows)
    is_inner[:, last // 2] = True
    reach = int(np.ceil(FEWEST_ROWS * last / n_rows))
    with np.errstate(all="ignore"):
        sides = np.abs(knots[:, np.add(places, [[-reach], [reach]]).clip(0, last)] - knots[:, None])
        room = np.where(sides > 0, sides, np.inf).min(axis=1)
        digits = np.floor(np.log10(np.where(room < np.inf, room, np.abs(knots) / 10)))
        # A whole power of ten is exact, and its inverse is not.
        up, down = 10 ** np.maximum(-digits, 0), 10 ** np.maximum(digits, 0)
        coarse = np.nan_to_num(np.rint(knots * up / down) * down / up)
    knots = np.where(up_to - below >= FEWEST_ROWS, knots, coarse)
    kept = places.clip(
        is_inner.argmax(axis=1)[:, None], last - is_inner[:, ::-1].argmax(1)[:, None]
    )
    knots = np.sort(np.take_along_axis(knots, kept, 1), axis=1)
    return knots, np.take_along_axis(ranks, kept[:, None], 2)


def rounded_ranges(ranges: Floats, knots: Floats) -> Floats:
    """Each a little wider, since its exact limits follow from the extreme values."""
    low, high, least, least_fraction, fill = ranges.T
    with np.errstate(all="ignore"):
        limits = (
            _down(low, knots[:, 0] - low),
            -_down(-high, high - knots[:, -1]),
            _down(least, least),
            _down(least_fraction, least_fraction),
            fill,
        )
    return np.column_stack(limits)


def _down(values: Floats, room: Floats) -> Floats:
    """By up to an eighth of `room`."""
    step = 2 ** np.floor(np.log2(np.abs(room) / 8))
    coarse = np.floor(values / step) * step
    return np.where(np.isfinite(coarse), coarse, values)
