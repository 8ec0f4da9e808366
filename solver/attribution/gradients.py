"""Integrated gradients for a kernel g(gamma x·z + coef0), in closed form.

Along the straight line from the base row b to the row x, the argument for vector i runs evenly
from vᵢ to uᵢ. So the mean of g′ is the slope of g's chord, and

    φⱼ = (xⱼ - bⱼ) gamma Σᵢ βᵢ zᵢⱼ (g(uᵢ) - g(vᵢ)) / (uᵢ - vᵢ)
"""

from collections.abc import Callable

import numpy as np

from solver.arrays import Floats, Rows
from solver.attribution.moves import Budget, Move, Shares
from solver.settings import Kernel, KernelName


def _power_chord(u: Floats, v: Floats, degree: int) -> Floats:
    return sum((u**k * v ** (degree - 1 - k) for k in range(degree)), np.zeros_like(u))


def _tanh_chord(u: Floats, v: Floats, _: int) -> Floats:
    step = np.where(u == v, 1e-300, u - v)
    return np.asarray(np.tanh(step) / step * (1 - np.tanh(u) * np.tanh(v)))


# Written without the difference g(u) - g(v), which loses its digits where u is near v.
_CHORDS: dict[KernelName, Callable[[Floats, Floats, int], Floats]] = {
    "poly": _power_chord,
    "sigmoid": _tanh_chord,
}


class Gradients:
    """One boundary."""

    def __init__(self, vectors: Rows, coefficients: Floats, kernel: Kernel, base: Floats) -> None:
        self._vectors, self._coefficients, self._kernel = vectors, coefficients, kernel
        self._gamma = kernel.gamma or 0.0
        self._at_base = self._gamma * (vectors @ base) + kernel.coef0

    def shares(self, move: Move, budget: Budget) -> Shares:
        (count, width), degree = self._vectors.shape, self._kernel.degree
        budget.spend(3 * self._vectors.size + 50 * count * (1 + degree) + 3 * width)
        known, steps = move.features < width, np.zeros(width)
        steps[move.features[known]] = self._gamma * (move.end - move.start)[known]
        at_row = self._at_base + self._vectors @ steps
        slopes = _CHORDS[self._kernel.name](at_row, self._at_base, degree)
        values = np.zeros(len(known))
        values[known] = (steps * ((self._coefficients * slopes) @ self._vectors))[
            move.features[known]
        ]
        return Shares("integrated_gradients", move.by_column(values), values)
