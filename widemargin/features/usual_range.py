"""The values that a number may have without being far from its training values."""

import math
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints
from solver.compiled.ranges import flag_unusual

_TAIL = 10  # the extreme values that show how fast a tail thins out
_FEWEST_SIZES = 20  # of values other than 0, to tell what is too small
_NONE = (np.arange(0),) * 2


class UsualRange(NamedTuple):
    """From `low` to `high`, except for sizes between 0 and `least`, which a unit that is too large
    gives. In a column of whole numbers, fractions under `least_fraction` show the same.

    `fill` stands for a gap, and is usual wherever it lies.
    """

    low: float
    high: float
    least: float = 0.0
    least_fraction: float = 0.0
    fill: float = 0.0


def unusual(values: Floats, limits: Floats) -> tuple[Ints, ...]:
    """The rows and columns of the values outside their ranges, which are (field, column)."""
    flags = np.empty(values.shape, bool)
    values = values if values.flags.carray else values.copy()  # the one kind that is compiled
    return np.nonzero(flags) if flag_unusual(values, limits, flags) else _NONE


def usual_range(values: Floats, fill: float, chance: float, has_origin: bool) -> UsualRange:
    """From sorted `values`. About that `chance` of their like fall beyond each limit, or fewer.

    A date has no origin, so its size means nothing.
    """
    count = len(values)
    expected = count * chance
    strays = int(expected)  # so that one wild value in training does not excuse all others
    first, last = float(values[strays]), float(values[-1 - strays])
    # Rounding to float32 on the way here must not make a constant column unusual.
    margin = (last - first) * (0.5 + 20 / count) + 1e-6 * max(-first, last)
    low, high = first - margin, last + margin
    if not has_origin:
        return UsualRange(low, high, fill=fill)
    if last > 0:
        high = max(high, min(10 * last, _tail_end(values[values > 0], expected)))
    if first < 0:
        low = min(low, max(10 * first, -_tail_end(-values[values < 0][::-1], expected)))
    sizes = np.sort(np.abs(values[(values != 0) & (values != fill)]))
    if len(sizes) < _FEWEST_SIZES:
        return UsualRange(low, high, fill=fill)
    least = min(sizes[min(strays, len(sizes) // 20)] / 3, 1 / _tail_end(1 / sizes[::-1], expected))
    is_whole = bool((sizes == sizes.round()).all())
    return UsualRange(low, high, least, is_whole * sizes[len(sizes) // 20] / 3, fill)


def _tail_end(sizes: Floats, expected: float) -> float:
    """The size that `expected` more values would pass, if the rising `sizes` end in a power law.

    With E the summed excess of the top k logs over the next one, a new value passes that one by t
    k (1 + t / E)^-k times as often as any one value occurs. That allows for a short tail's noise.
    """
    logs = np.log(sizes[-_TAIL - 1 :])
    k = len(logs) - 1
    if not k:
        return float(sizes[-1])
    beyond = (logs[1:] - logs[0]).sum() * ((k / expected) ** (1 / k) - 1)
    return math.exp(min(logs[0] + beyond, 700)) if math.isfinite(beyond) else math.inf
