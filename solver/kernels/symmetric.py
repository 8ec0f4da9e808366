"""For wide, dense rows, where a kernel value is costly: K(x, z) also serves as K(z, x)."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from solver.arrays import Floats, Ints, Reals
from solver.compiled.kernel import place_twice
from solver.compiled.points import Points
from solver.kernels.columns import pack_for_training, padded
from solver.kernels.space import Space
from solver.threads import ALONE, Team

_STRIP = padded(256, np.float32)
_HEIGHT = 512
_SHARES = 64  # partial sums: a set number, so that memory is linear and threads change no digit


def fill_square(
    space: Space, points: Points, rows: Ints, team: Team, out: Reals, going: Callable[[], bool]
) -> Reals:
    """K[rows, rows] in `out`, with zeros to the right of it. Unfinished unless still `going`."""

    def fill(index: int) -> None:
        if going():
            for part, strip, tile in _lower_tiles(space, points, rows, index):
                place_twice(tile, part.start, strip.start, strip.stop - strip.start, out)
                out[strip, len(rows) :] = 0

    team.map(fill, math.ceil(len(rows) / _STRIP))
    return out


def times_leading(
    space: Space,
    points: Points,
    rows: Ints,
    factors: Floats,
    team: Team,
    report: Callable[[], bool],
) -> Floats:
    """K[rows, rows[: len(factors)]] @ factors"""
    strips = math.ceil(len(factors) / _STRIP)
    factors = np.pad(factors, (0, len(rows) - len(factors)))

    def sums(share: int) -> Floats:
        out = np.zeros(len(rows))
        for index in range(share, strips, _SHARES):
            report()
            for part, strip, padded_tile in _lower_tiles(space, points, rows, index):
                tile = padded_tile[:, : strip.stop - strip.start]
                out[part] += tile @ factors[strip]
                if part != strip:
                    out[strip] += factors[part] @ tile
        return out

    return sum(team.map(sums, min(strips, _SHARES)), np.zeros(len(rows)))


def _lower_tiles(
    space: Space, points: Points, rows: Ints, index: int
) -> Iterator[tuple[slice, slice, Reals]]:
    """One strip of the columns of K[rows, rows], from the diagonal down: (down, across, values
    padded to whole panels)."""
    strip = slice(index * _STRIP, min((index + 1) * _STRIP, len(rows)))
    packed, tops = (
        pack_for_training(space, points, rows[strip]),
        range(strip.stop, len(rows), _HEIGHT),
    )
    for part in (strip, *(slice(top, min(top + _HEIGHT, len(rows))) for top in tops)):
        yield part, strip, packed.matrix(points, rows[part], ALONE)
