"""Finds values outside their columns' usual ranges."""

import numpy as np

from solver.arrays import Flags, Floats
from solver.compiled.jit import brief


@brief
def flag_unusual(values: Floats, limits: Floats, out: Flags) -> int:
    """Returns their number. `limits` is (5, column): the lowest and the highest usual value, the
    least size, the least size of a fraction, and a value that is usual wherever it lies."""
    count = 0
    for row in range(len(values)):
        for j in range(values.shape[1]):
            value, size = values[row, j], abs(values[row, j])
            is_small = (size < limits[2, j]) | ((size < limits[3, j]) & (size != np.rint(size)))
            is_beyond = (value < limits[0, j]) | (value > limits[1, j]) | (is_small & (size > 0))
            out[row, j] = is_beyond & (value != limits[4, j])
            count += out[row, j]
    return count
