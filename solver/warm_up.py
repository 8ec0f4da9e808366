"""Compiles the loops, or loads them from numba's cache, so that no request has to."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import cast

import numpy as np
from numba.core import event
from scipy import sparse

from solver.compiled.ranges import flag_unusual
from solver.distance.curves import Curves
from solver.kernels.gram import KernelGram, LinearGram
from solver.kernels.space import Space
from solver.multiclass import votes
from solver.settings import Kernel

COMPILING = "Compiling the solver for this processor. That takes up to a minute, and is kept."


class _Once(event.Listener):  # type: ignore[misc]
    def __init__(self, call: Callable[[], object]) -> None:
        self._calls = [call]

    def on_start(self, _: object) -> None:
        while self._calls:
            self._calls.pop()()

    on_end = on_start


def on_compiling(call: Callable[[], object]) -> AbstractContextManager[object]:
    """Within this, `call` is called once if the cache lacks something."""
    return cast(
        AbstractContextManager[object], event.install_listener("numba:compile", _Once(call))
    )


def warm_up_kernels(*dtypes: type) -> None:
    """Prediction needs only float64."""
    rows = np.arange(2)
    for X in (np.eye(2), sparse.eye_array(1000, format="csr")):
        gram = KernelGram(Space(Kernel("rbf", 1.0), X), X)
        gram.matrix(rows)
        for dtype in dtypes:
            gram.times(rows, rows, np.ones(2), dtype)
    flag_unusual(np.eye(2), np.zeros((5, 2)), np.empty((2, 2), bool))
    Curves(np.array([0, 1]), np.zeros(1), np.zeros(1)).apply(rows[:1], np.zeros(1))
    votes(np.zeros((1, 3)), 3)
    linear = LinearGram(Space(Kernel("linear"), np.eye(2)), np.eye(2))
    linear.features(rows)
    linear.weights(rows, np.ones(2))
