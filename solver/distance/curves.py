"""A rising, piecewise-linear curve for each feature that is a number."""

from dataclasses import dataclass

import numpy as np

from solver.arrays import Floats, Ints
from solver.compiled.distance import interpolate


@dataclass(frozen=True)
class Curves:
    """Feature j has the `knots` from `starts[j]` to `starts[j + 1]`, or none, and is level beyond
    its last ones. Each curve takes 0 to 0, so that sparse rows stay sparse."""

    starts: Ints
    knots: Floats
    heights: Floats

    def of(self, feature: int) -> tuple[Floats, Floats]:
        own = slice(*self.starts[feature : feature + 2])
        return self.knots[own], self.heights[own]

    def apply(self, features: Ints, values: Floats) -> Floats:
        """The last axis of `values` runs over these `features`."""
        out = np.array(values, float, order="C")
        if out.size:
            lines, own = out.reshape(-1, len(features)), np.array(features, np.int64)
            interpolate(own, lines, self.starts, self.knots, self.heights)
        return out

    def is_sound(self, width: int) -> bool:
        starts, count = self.starts, len(self.knots)
        if (starts.shape, self.knots.shape, self.heights.shape) != (
            (width + 1,),
            (count,),
            (count,),
        ):
            return False
        if starts[0] != 0 or starts[-1] != count or (np.diff(starts) < 0).any():
            return False
        return bool(np.isin(np.flatnonzero(np.diff(self.knots) <= 0) + 1, starts).all())
