"""K(x, z) also serves as K(z, x). The matrix is cut into strips of columns, and each is computed
only from the diagonal down. `going` is called for each strip."""

import math
from collections.abc import Callable

import numpy as np

from solver.arrays import Floats, Ints, Reals
from solver.compiled.kernel import place_twice
from solver.compiled.points import Points
from solver.kernels.columns import pack_for_training, padded
from solver.kernels.space import Space
from solver.threads import ALONE, Team

STRIP = padded(256, np.float32)
_SHARES = 32  # partial sums: a set number, so that memory is linear and threads change no digit


def fill_square(
    space: Space, points: Points, rows: Ints, team: Team, out: Reals, going: Callable[[], bool]
) -> Reals:
    """K[rows, rows] in `out`, with zeros to the right of it. Unfinished unless still `going`."""

    def fill(index: int) -> None:
        left = index * STRIP
        if going():
            strip = pack_for_training(space, points, rows[left : left + STRIP])
            for part, tile in strip.tiles(points, rows[left:]):
                place_twice(tile, left + part.start, left, strip.count, out)
            out[left : left + STRIP, len(rows) :] = 0

    team.map(fill, math.ceil(len(rows) / STRIP))
    return out


def times(
    space: Space, points: Points, rows: Ints, factors: Floats, team: Team, going: Callable[[], bool]
) -> Floats:
    """K[rows, rows] @ factors, in float64"""

    def sums(share: int) -> Floats:
        out = np.zeros(len(rows))
        for left in range(share * STRIP, len(rows), _SHARES * STRIP):
            going()
            own, below = slice(left, left + STRIP), slice(left + STRIP, None)
            strip = pack_for_training(space, points, rows[own])
            across = strip.pad(factors[own])
            down, mirrored = strip.sums_both_ways(points, rows[below], factors[below], across)
            out[below] += down
            out[own] += mirrored + strip.sums(points, rows[own], across, ALONE)
        return out

    return sum(team.map(sums, min(math.ceil(len(rows) / STRIP), _SHARES)), np.zeros(len(rows)))
