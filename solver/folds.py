"""Seeded, stratified folds."""

import heapq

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


def assign_groups(groups: Ints, strata: Reals | None, folds: int, seed: int) -> Ints:
    """Each row's fold, with no group in two. Largest first, each joins its stratum's least fold."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    kinds = group_strata(group, strata)
    order = np.lexsort((np.random.default_rng(seed).permutation(len(sizes)), -sizes, kinds))
    fold, loads = np.empty(len(sizes), np.int64), [(0, 0, k) for k in range(folds)]
    for members in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1):
        loads = sorted((0, total, k) for _, total, k in loads)  # (of this stratum, of all, fold)
        for member, size in zip(members.tolist(), sizes[members].tolist(), strict=True):
            own, total, fold[member] = least = loads[0]
            heapq.heapreplace(loads, (own + size, total + size, least[2]))
    return fold[group]


def group_strata(group: Ints, strata: Reals | None) -> Ints:
    """For each of the groups 0, 1, ..., the rank by size of the rarest stratum among its rows."""
    if strata is None:
        return np.zeros(group.max() + 1, np.int64)
    _, stratum, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    rarest = np.full(group.max() + 1, len(sizes))
    np.minimum.at(rarest, group, sizes.argsort(kind="stable").argsort()[stratum])
    return rarest
