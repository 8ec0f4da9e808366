"""How many independent rows a sample is worth, when rows come in groups such as patients.

With m rows in a group, and a correlation of r between a column's values within one, n rows say as
much about that column as n / (1 + (m - 1) r) independent ones. The divisor is the design effect.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft, sparse

from solver.arrays import Floats, Ints, dense
from widemargin.features.sample import Sample

_MOST_COLUMNS = 64  # that are measured, and that are tried as ids
_FEWEST_GROUPS = 5  # with fewer, the rows are sorted by a class or follow a trend
_SURE = 4  # standard errors of a correlation


class Grouping(NamedTuple):
    """`effects` has each input's design effect, or for LIBSVM's features one for all.

    `size` is the rows in a group, and `column` names the groups. It is empty if their rows merely
    follow one another.
    """

    effects: Floats
    size: float = 1.0
    column: str = ""

    @classmethod
    def none(cls, inputs: int) -> "Grouping":
        return cls(np.ones(max(1, inputs)))

    @property
    def correlations(self) -> Floats:
        return (self.effects - 1) / (self.size - 1 or 1)


def group_size(sample: Sample, column: str) -> float:
    """The mean size of a row's group, going by that column's ids."""
    sizes = _groups(sample, column)[1]
    return float(sizes @ sizes / sample.n_rows)


def find_grouping(sample: Sample) -> Grouping:
    """The costliest that a column of ids or the rows' order shows."""
    inputs = len(sample.recipe.inputs)
    measured, ranks = _ranks(sample)
    if not len(measured):
        return Grouping.none(inputs)
    found = [_by_ids(ranks, *_groups(sample, name), name) for name in _id_columns(sample)]
    best, runs = max(found, key=_cost, default=Grouping.none(0)), _by_order(ranks)
    if not best.column or _cost(runs) > 2 * _cost(best):  # ids are the surer guide
        best = runs
    effects = np.full(max(1, inputs), np.median(best.effects) if inputs else best.effects.max())
    if inputs:
        effects[measured] = best.effects
    return best._replace(effects=effects) if best.size > 1 else Grouping.none(inputs)


def _cost(grouping: Grouping) -> float:
    return float(grouping.effects.mean())


def _ranks(sample: Sample) -> tuple[Ints, Floats]:
    """Some columns that vary, and (row, column): their standardised ranks.

    A column of several features is ranked by a random sum of them.
    """
    recipe, random = sample.recipe, np.random.default_rng(0)
    if recipe.sparse:
        columns = np.argsort(-sample.rows_with_feature, kind="stable")[:_MOST_COLUMNS]
        values = dense(sample.X[:, columns])
    else:
        columns = np.sort(random.permutation(len(recipe.inputs))[:_MOST_COLUMNS])
        features = np.arange(recipe.width)
        mixing = sparse.csc_array(
            (random.uniform(1, 2, recipe.width), (features, recipe.inputs_of(features))),
            (recipe.width, len(recipe.inputs)),
        )
        values = dense(sample.X[:, : recipe.width] @ mixing[:, columns])
    for own, in_order in zip(values.T, np.sort(values.T), strict=True):
        own[:] = in_order.searchsorted(own) + in_order.searchsorted(own, "right")
    varies = np.ptp(values, axis=0) > 0
    values = values[:, varies] - values[:, varies].mean(axis=0)
    return columns[varies], values / values.std(axis=0)


def _id_columns(sample: Sample) -> list[str]:
    """Those that the model does not use, and the categories in which most values are new to it."""
    recipe, table, unseen = sample.recipe, sample.table, sample.context.unseen
    known = {
        each.name for each in recipe.inputs if 2 * len(unseen.get(each.name, ())) < sample.n_rows
    }
    names = [
        name
        for name, cells in table.cells.items()
        if name not in known and name != recipe.target and cells.type != "vector"
    ]
    return [] if recipe.sparse else names[:_MOST_COLUMNS]


def _groups(sample: Sample, column: str) -> tuple[Ints, Ints]:
    """Each row's group, and each group's size. A row with no id is on its own."""
    codes = sample.table.cells[column].take(sample.rows).coded()[0]
    codes = np.where(codes < 0, -1 - np.arange(len(codes)), codes)
    return np.unique(codes, return_inverse=True, return_counts=True)[1:]


def _by_ids(ranks: Floats, groups: Ints, sizes: Ints, name: str) -> Grouping:
    count = len(groups)
    size, pairs = sizes @ sizes / count, sizes @ (sizes - 1)
    if not pairs or size > count / _FEWEST_GROUPS:
        return Grouping(np.ones(ranks.shape[1]))
    sums = np.array([np.bincount(groups, own) for own in ranks.T])
    within = (np.square(sums).sum(axis=1) - count) / pairs
    if within.max() < _SURE * np.sqrt(2 / pairs) * (1 + np.sqrt(2 / len(sizes))):
        return Grouping(np.ones(ranks.shape[1]))
    return Grouping(1 + (size - 1) * within.clip(0, 1), float(size), name)


def _by_order(ranks: Floats) -> Grouping:
    """In runs of m rows, a column's autocorrelation falls from r to 0, and its sum is (m - 1) r."""
    count = len(ranks)
    alone = Grouping(np.ones(ranks.shape[1]))
    if count < 2 * _FEWEST_GROUPS:
        return alone
    length = fft.next_fast_len(2 * count)
    spectrum = np.square(np.abs(fft.rfft(ranks, length, axis=0)))
    curves = fft.irfft(spectrum, length, axis=0)[1:count] / count  # (lag, column)
    steps = np.diff(ranks, axis=0)
    is_sorted = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
    within = np.where(is_sorted, 0, curves[0])
    telling = within > max(_SURE / np.sqrt(count), within.max() / 2)
    if not telling.any():
        return alone
    curve = np.median(curves[:, telling] / within[telling], axis=1)
    size = 1 + 2 * curve[: np.argmax(np.append(curve, 0) <= 0)].sum()
    if size > count / _FEWEST_GROUPS:
        return alone
    return Grouping(1 + (size - 1) * curves[0].clip(0, 1), float(size))
