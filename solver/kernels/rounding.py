"""A proven bound on the error of a float32 score, for the kernels of a distance.

Such a value is K = 2ᵃ ≤ 1, where a adds the two points' offsets and a pairing for each of the m
entries of the scored row. The pairings' sizes add up to at most |offset(x)| + |offset(z)|. With
u = 2⁻²⁴, rounding the inputs and adding in any order therefore moves a by at most

    δ = 2 (m + 6) u (|offset(x)| + |offset(z)|),

and K by at most 2^δ - 1, which is below 0.75 δ while δ ≤ 0.1. The exponential and the sum over the
columns add errors in proportion to Σ |coefficient|.
"""

import numpy as np

from solver.arrays import Floats, Ints
from solver.compiled.points import Points

_UNIT = 2.0**-24
_EXP2_UNITS = 16  # `simd.exp2`: about 4 from its polynomial, and 6 from evaluating that


def float32_error(
    points: Points, rows: Ints, columns: Ints, coefficients: Floats, additions: int
) -> Floats:
    """For each row of K[rows, columns] @ coefficients. A term passes so many `additions`."""
    entries = (points.starts[rows + 1] - points.starts[rows]).astype(float)
    rate = 2 * (entries + 6) * _UNIT
    own, others = np.abs(points.offsets[rows]), np.abs(points.offsets[columns])
    sizes = np.abs(coefficients)
    bound = 0.75 * rate * (own * sizes.sum() + others @ sizes)
    bound += 1.01 * (_EXP2_UNITS + additions + 2) * _UNIT * sizes.sum()
    return np.where(rate * (own + others.max(initial=0)) <= 0.1, bound, np.inf)
