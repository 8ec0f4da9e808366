"""Statistical tests of how columns and the target go together, each on a bounded sample."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from solver.arrays import Ints, Rows
from widemargin.features.encoders.base import Context
from widemargin.features.encoders.text import Text
from widemargin.tables import Series
from widemargin.tables.notation import Notation
from widemargin.tables.series import Floats, Indices

_SAMPLE = 3000
_LETTERS = 500  # of a text
_SHUFFLES = 40
_DIRECTIONS = 8  # that stand for any number of classes
_BY_CHANCE = np.log(1e-6)


def some(count: int, most: int = _SAMPLE) -> Ints:
    """Places among so many, in rising order."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


def ranks(values: Floats) -> Floats:
    """Equal values share their mean rank."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[places])


def skewness(values: Floats) -> float:
    centred = values / np.abs(values).max()
    centred -= centred.mean()
    return float(np.mean(centred**3) / np.mean(centred**2) ** 1.5)


def log_evens_out(values: Floats) -> bool:
    """Whether they have a long upper tail that their log has not. Zeros take the log of 1 more."""
    if not len(values) or (least := np.fmin.reduce(values)) < 0:
        return False
    values = values[some(len(values))]
    values = values[~np.isnan(values)]
    if np.unique(values).size <= 20 or not (before := skewness(values)) > 1:
        return False
    logs = np.log(values) if least else np.log1p(values)
    return bool(np.ptp(logs) > 0 and abs(skewness(logs)) < before / 2)


def as_targets(y: Floats | Ints, is_class: bool) -> Floats:
    """(row, direction), centred: a quantity's rank, or a fixed point for each class."""
    if is_class:
        points = np.random.default_rng(0).normal(size=(int(y.max()) + 1, _DIRECTIONS))
        points = points[np.asarray(y, np.int64)]
    else:
        points = ranks(np.asarray(y, float))[:, None]
    return np.asarray(points - points.mean(axis=0))


def text_bears_on(cells: Series, targets: Floats) -> bool:
    """Whether rows with like texts have like targets, more than shuffled rows do (HSIC)."""
    codes, levels = cells.coded()
    cells = Series("text", codes=codes, levels=[str(level)[:_LETTERS] for level in levels])
    X = Text.fit("", cells, None, None).encode(cells, Context(Notation()))
    lengths, random = (X * X).sum(axis=1), np.random.default_rng(0)

    def agreement(Y: Floats) -> float:
        return float(np.square(X.T @ Y).sum() - lengths @ np.square(Y).sum(axis=1))

    shuffled = [agreement(random.permutation(targets)) for _ in range(_SHUFFLES)]
    return bool(agreement(targets) > np.mean(shuffled) + 3 * np.std(shuffled))


def rises_or_falls_with(values: Floats, targets: Floats) -> bool:
    return _correlates(ranks(values) - len(values) / 2, targets)


def _correlates(centred: Floats, targets: Floats) -> bool:
    error = np.linalg.norm(centred) * np.linalg.norm(targets, axis=0) / np.sqrt(len(centred))
    return bool((np.abs(centred @ targets) > 3.5 * error).any())


def has_trend(days: Floats, targets: Floats, cycles: Floats) -> bool:
    """Whether the target moves with time, beyond what the features of its `cycles` explain."""
    known = np.column_stack([np.ones(len(days)), cycles])
    both = np.column_stack([days - days.mean(), targets])
    rest = both - known @ np.linalg.lstsq(known, both)[0]
    return bool(np.ptp(days) > 0) and _correlates(rest[:, 0], rest[:, 1:])


def names_the_classes(codes: Indices, y: Ints) -> bool:
    """Whether each class has one code of its own, in more rows than chance could arrange."""
    sizes = np.bincount(y)
    own = np.zeros(len(sizes), codes.dtype)
    own[y] = codes
    if (own[y] != codes).any() or np.unique(own[sizes > 0]).size < np.count_nonzero(sizes):
        return False
    chance = gammaln(np.count_nonzero(sizes) + 1) + gammaln(sizes + 1).sum() - gammaln(len(y) + 1)
    return bool(chance < _BY_CHANCE)


def in_one_order(values: Floats, y: Floats) -> bool:
    """Whether they rank all rows as the target does, or in reverse, beyond chance."""
    own, theirs = ranks(values), ranks(y)
    agree = (own == theirs).all() or (own == len(y) - theirs).all()
    return bool(agree and -gammaln(np.unique(y).size + 1) < _BY_CHANCE)


def order_matters(y: Floats, features: Callable[[Ints], Rows]) -> bool | None:
    """Whether rows with neighbouring targets are about as alike as rows with equal ones.

    So it is with a quantity, and not with classes that were given numbers. None if the features,
    which are asked for by their places in `y`, do not tell.
    """
    random = np.random.default_rng(0)
    level = np.unique(y, return_inverse=True)[1]
    order, sizes = np.lexsort((random.random(len(y)), level)), np.bincount(level)
    starts = sizes.cumsum() - sizes
    if len(repeated := np.flatnonzero(sizes[level[order]] > 1)) < 20:
        return None
    at = repeated[some(len(repeated), _SAMPLE // 4)]
    own = level[order[at]]
    beside = own + np.where(own == 0, 1, -1)
    same = starts[own] + (at - starts[own] + 1) % sizes[own]
    near = starts[beside] + random.integers(sizes[beside])
    X = sparse.csr_array(
        features(order[np.r_[at, same, near, random.integers(len(y), size=len(at))]])
    )
    first, *others = (X[k * len(at) : (k + 1) * len(at)] for k in range(4))
    to_same, to_near, to_any = (np.sqrt(((first - each) ** 2).sum(axis=1)) for each in others)
    gain = to_any - to_same
    if gain.mean() <= 4 * gain.std() / np.sqrt(len(at)):
        return None
    return bool((to_near - to_same).mean() < gain.mean() / 2)
