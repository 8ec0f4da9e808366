"""Seeded, stratified folds."""

import numpy as np

from solver.arrays import Ints, Reals


def assign_folds(rows: int, strata: Reals | None, folds: int, seed: int) -> Ints:
    """Each row's fold. The shuffled rows of each stratum are dealt out in turn."""
    order = np.random.default_rng(seed).permutation(rows)
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
    fold = np.empty(rows, np.int64)
    fold[order] = np.arange(rows) % folds
    return fold
