"""For wide, dense rows, where a kernel value is dear: K(x, z) also serves as K(z, x)."""

import math
from collections.abc import Iterator

import numpy as np

from solver.arrays import Floats, Ints, Reals
from solver.compiled.points import Points
from solver.kernels.columns import pack, padded
from solver.kernels.space import Space
from solver.threads import ALONE, Team

_STRIP = padded(128, np.float32)
_HEIGHT = 512
_SHARES = 64  # partial sums: a set number, so that memory is linear and threads change no digit


def fill_square(space: Space, points: Points, rows: Ints, team: Team, out: Reals) -> Reals:
    """K[rows, rows] in `out`, with zeros to the right of it."""

    def fill(index: int) -> None:
        for part, strip, tile in _lower_tiles(space, points, rows, index):
            out[strip, part], out[part, strip] = tile.T, tile

    out[:, len(rows) :] = 0
    team.map(fill, math.ceil(len(rows) / _STRIP))
    return out


def times_leading(space: Space, points: Points, rows: Ints, factors: Floats, team: Team) -> Floats:
    """K[rows, rows[: len(factors)]] @ factors"""
    strips = math.ceil(len(factors) / _STRIP)
    factors = np.pad(factors, (0, len(rows) - len(factors)))

    def sums(share: int) -> Floats:
        out = np.zeros(len(rows))
        for index in range(share, strips, _SHARES):
            for part, strip, tile in _lower_tiles(space, points, rows, index):
                out[part] += tile @ factors[strip]
                if part != strip:
                    out[strip] += factors[part] @ tile
        return out

    return sum(team.map(sums, min(strips, _SHARES)), np.zeros(len(rows)))


def _lower_tiles(
    space: Space, points: Points, rows: Ints, index: int
) -> Iterator[tuple[slice, slice, Reals]]:
    """One strip of the columns of K[rows, rows], from the diagonal down: (down, across, values)."""
    strip = slice(index * _STRIP, min((index + 1) * _STRIP, len(rows)))
    packed, tops = pack(space, points, rows[strip]), range(strip.stop, len(rows), _HEIGHT)
    for part in (strip, *(slice(top, min(top + _HEIGHT, len(rows))) for top in tops)):
        yield part, strip, packed.matrix(points, rows[part], ALONE)[:, : packed.count]
