"""Integrated gradients for a kernel g(gamma x·z + coef0), in closed form.

Along the straight line from the base row b to the row x, the argument for vector i runs evenly
from vᵢ to uᵢ. So the mean of g′ is the slope of g's chord, and

    φⱼ = (xⱼ - bⱼ) gamma Σᵢ βᵢ zᵢⱼ (g(uᵢ) - g(vᵢ)) / (uᵢ - vᵢ)

With several base rows, it is the mean of theirs.
"""

from collections.abc import Callable

import numpy as np

from solver.arrays import Floats, Ints, Rows, dense
from solver.attribution.moves import Budget, FeatureMove, block_of
from solver.model import Model
from solver.settings import KernelName


def _power_chord(u: Floats, v: Floats, degree: int) -> Floats:
    """Σ uᵏ vᵈ⁻¹⁻ᵏ, by Horner's rule."""
    total, power = np.zeros_like(u), np.ones_like(v)
    for _ in range(degree):
        total *= u
        total += power
        power *= v
    return total


def _tanh_chord(u: Floats, v: Floats, _: int) -> Floats:
    step = np.where(u == v, 1e-300, u - v)
    return np.asarray(np.tanh(step) / step * (1 - np.tanh(u) * np.tanh(v)))


# Written without the difference g(u) - g(v), which loses its digits where u is near v.
_CHORDS: dict[KernelName, Callable[[Floats, Floats, int], Floats]] = {
    "poly": _power_chord,
    "sigmoid": _tanh_chord,
}


class Gradients:
    def __init__(self, model: Model, base_rows: Rows) -> None:
        """`base_rows` are scaled."""
        self._model, self._gamma = model, model.kernel.gamma or 0.0
        self._at_base = self._gamma * dense(model.vectors @ base_rows.T) + model.kernel.coef0

    def by_feature(self, move: FeatureMove, own: Ints, betas: Floats, budget: Budget) -> Floats:
        """For the boundary with the vectors `own`."""
        kernel, known = self._model.kernel, move.features < self._model.width
        block = block_of(self._model.vectors, own, move.features[known])
        per_base = block.size / 2 + 3 * len(own) * (1 + kernel.degree) + 5 * len(known)
        budget.spend(2 * self._model.vectors.size + len(move.start) * per_base)
        steps = self._gamma * (move.end - move.start)[:, known].T  # (feature, base row)
        at_base = self._at_base[own]
        slopes = _CHORDS[kernel.name](at_base + block @ steps, at_base, kernel.degree)
        values = np.zeros(len(known))
        values[known] = (steps * (block.T @ (betas[:, None] * slopes))).mean(axis=1)
        return values
