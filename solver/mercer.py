"""Mercer's condition: a kernel is valid when its matrix is symmetric and positive semidefinite."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from solver.arrays import Floats, Ints
from solver.inputs import fit_inputs
from solver.kernels.gram import KernelGram
from solver.kernels.matrix import Gram
from solver.kernels.space import Space
from solver.kernels.table import describe
from solver.scaling import ColumnStatistics
from solver.settings import Data, Kernel, Settings

MAX_ROWS = 2000

# A matrix that was computed in float32 is about this far from its true self.
_SAVED_PRECISION = 1e-6
_COMPUTED_PRECISION = 1e-14


@dataclass(frozen=True)
class MercerCheck:
    symmetric: bool
    positive_semidefinite: bool
    min_eigenvalue: float
    rows_checked: int


def is_symmetric(K: Floats) -> bool:
    K = _evened(K)
    return bool((np.abs(K - K.T) <= 10 * _SAVED_PRECISION * np.maximum(np.abs(K), 1)).all())


def even_sample(count: int) -> Ints:
    return np.linspace(0, count - 1, min(count, MAX_ROWS)).round().astype(np.int64)


def check_matrix(K: Floats, precision: float = _SAVED_PRECISION) -> MercerCheck:
    """The eigenvalue is that of the symmetric part."""
    least = float(linalg.eigvalsh(K / 2 + K.T / 2, subset_by_index=(0, 0))[0])
    symmetric = is_symmetric(K)
    return MercerCheck(symmetric, symmetric and _is_semidefinite(K, precision), least, len(K))


def check_kernel(data: Data, settings: Settings) -> MercerCheck:
    """The check on the scaled rows, or on an even sample of `MAX_ROWS` of them."""
    scaler, settings = fit_inputs(ColumnStatistics(data), settings)
    X = scaler.apply(data.X[even_sample(data.X.shape[0])])
    K = KernelGram(Space(settings.kernel, X), X).matrix(np.arange(X.shape[0]))
    return check_matrix(K, _COMPUTED_PRECISION * len(K))


def is_valid(kernel: Kernel, gram: Gram) -> bool:
    """Whether the training rows' matrix is known to be positive semidefinite."""
    if describe(kernel).is_valid(kernel):
        return True
    given = kernel.name == "precomputed"
    if len(gram.rows) > MAX_ROWS and not given:
        return False
    K = gram.matrix(np.arange(len(gram.rows)))
    return _is_semidefinite(K, _SAVED_PRECISION if given else _COMPUTED_PRECISION * len(K))


def _is_semidefinite(K: Floats, precision: float) -> bool:
    """Allowing for how far independent errors of that relative size move an eigenvalue."""
    K = _evened(K)
    K[np.diag_indices_from(K)] += precision * np.sqrt(len(K))
    return bool(linalg.lapack.dpotrf(K.T, overwrite_a=True, clean=False)[1] == 0)


def _evened(K: Floats) -> Floats:
    """With ones on its diagonal, so that a large row cannot hide a fault among small ones."""
    largest = max(K.max(), -K.min()) or 1.0
    lengths = np.sqrt(np.abs(K.diagonal()) / largest + 1e-12)
    evened = K / largest
    evened /= lengths
    evened /= lengths[:, None]
    return np.asarray(evened)
