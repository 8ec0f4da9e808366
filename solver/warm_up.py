"""Compiles the loops, or loads them from numba's cache, so that no request has to."""

import numpy as np
from scipy import sparse

from solver.kernels.gram import KernelGram, LinearGram
from solver.kernels.space import Space
from solver.multiclass import votes
from solver.settings import Kernel


def warm_up_kernels(*dtypes: type) -> None:
    """Prediction needs only float64."""
    rows = np.arange(2)
    for X in (np.eye(2), sparse.eye_array(1000, format="csr")):
        gram = KernelGram(Space(Kernel("rbf", 1.0), X), X)
        gram.matrix(rows)
        for dtype in dtypes:
            gram.times(rows, rows, np.ones(2), dtype)
    votes(np.zeros((1, 3)), 3)
    linear = LinearGram(Space(Kernel("linear"), np.eye(2)), np.eye(2))
    linear.features(rows)
    linear.weights(rows, np.ones(2))
