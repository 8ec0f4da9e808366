"""How far each column of a table has moved from a model's training rows.

A shift is the largest change in the share of rows in some set of values. The more sets a column
has, and the fewer independent rows, the larger the shift that chance alone can make.
"""

from typing import NamedTuple

import numpy as np

from solver.arrays import Flags, Floats, Ints
from widemargin.features.grouping import find_grouping, group_size
from widemargin.features.profile import Profile, fewest_tallied
from widemargin.features.ranges import Ranges
from widemargin.features.sample import Sample
from widemargin.features.shares import RangeShares

_LEAST_SHIFT = 0.1  # a smaller one seldom matters, however sure it is
_CHANCE = 0.01  # that sampling noise alone makes some column count as drifted
_MANY_UNFAMILIAR = 0.02
_MANY_CATEGORIES = 10


class Shifts(NamedTuple):
    """For each of the `columns`, which are places among the recipe's."""

    columns: Ints
    shifts: Floats
    drifted: Flags
    unfamiliar: Floats
    effective_rows: Floats


def compare(profile: Profile, sample: Sample) -> Shifts:
    recipe = sample.recipe
    then, now = (
        profile.shares,
        RangeShares.of(sample, profile.measured, profile.knots, profile.tallied),
    )
    columns = profile.measured if recipe.sparse else np.arange(len(recipe.inputs))
    measured, tallied = (
        columns.searchsorted(recipe.inputs_of(each)) for each in (profile.measured, profile.tallied)
    )
    rows_then, rows_now = (
        each * np.ones(len(columns)) for each in _effective_rows(profile, sample)
    )
    variance = 1 / rows_then + 1 / rows_now

    shifts, sets = np.zeros(len(columns)), np.bincount(measured, None, len(columns)) + 1
    np.maximum.at(shifts, measured, np.abs(now.ranks - then.ranks).max(axis=(1, 2)))
    for k, column in enumerate(recipe.inputs):
        if column.type == "category":
            shifts[k], sets[k] = _category_shift(profile, sample, k, variance[k]), 2
        elif column.has_terms:
            changes = [*(now.tallies - then.tallies)[tallied == k], now.others[k] - then.others[k]]
            shifts[k], sets[k] = np.abs(changes).max(), len(changes)
        elif column.type == "date" and column.transform:
            shifts[k] = 0  # it says when a row happened, and time moves on
        shifts[k] = max(shifts[k], abs(now.gaps[k] - then.gaps[k]))
    noise = np.sqrt(variance / 2 * np.log(2 * sets * len(columns) / _CHANCE))  # Hoeffding

    is_unfamiliar = np.zeros((len(columns), sample.n_rows), bool)
    for rows, features in Ranges(recipe, profile).beyond(sample.X, sample.context):
        is_unfamiliar[columns.searchsorted(recipe.inputs_of(features)), rows] = True
    unfamiliar = is_unfamiliar.mean(axis=1)
    shifts = np.maximum(shifts, unfamiliar)
    drifted = shifts > np.maximum(noise, _LEAST_SHIFT)
    # A new group may well lie outside all those of training, and it brings all its rows.
    of_groups = 2 / rows_then - 2 / profile.n_rows
    drifted |= unfamiliar > np.minimum(0.9, _MANY_UNFAMILIAR + 2 / rows_now + of_groups)
    return Shifts(columns, shifts, drifted, unfamiliar, rows_now)


def _effective_rows(profile: Profile, sample: Sample) -> tuple[Floats, Floats]:
    """Of the training rows and the sample, by column.

    Where only one side shows groups, the other is taken to have like ones, unless its ids tell.
    """
    then, now = profile.grouping, find_grouping(sample)
    correlations = np.maximum(then.correlations, now.correlations)
    size_then = then.size if then.size > 1 else now.size
    size_now = now.size if now.size > 1 else then.size
    ids = sample.table.cells.get(then.column)
    if ids is not None and ids.type != "vector" and not ids.gaps().all():
        size_now = group_size(sample, then.column)
    # A category with a value for each group, such as a store, is a list of them and no sample.
    fewest = max(_MANY_CATEGORIES, profile.n_rows / size_then / 2)
    for k, column in enumerate(sample.recipe.inputs):
        if column.type == "category" and column.width >= fewest:
            correlations[k] = 0
    return (
        np.maximum(1, profile.n_rows / (1 + (size_then - 1) * correlations)),
        np.maximum(1, sample.n_rows / (1 + (size_now - 1) * correlations)),
    )


def _category_shift(profile: Profile, sample: Sample, k: int, variance: float) -> float:
    """The total variation distance, less what chance gives it, which is much with many bins."""
    bins, then = profile.categories(sample.recipe, k)
    counts = sample.rows_with_feature[slice(*sample.recipe.starts[k : k + 2])] / sample.n_rows
    now, new = np.bincount(bins, counts, len(then)), max(0.0, 1 - counts.sum())
    # As many new categories as were to be expected stand in for the rarest of the old.
    is_pool, expected = np.arange(len(then)) >= len(then) - profile.n_pools[k], 0.0
    if (rare := then[is_pool].sum()) > 0:
        expected = min(new, profile.novel[k], rare)
        then = then * (1 - is_pool * expected / rare)
    distance = (np.abs(now - then).sum() + new - expected) / 2
    weight = sample.n_rows / (sample.n_rows + profile.n_rows)
    both = (weight * now + (1 - weight) * then).clip(0, 1)
    # E|change| is √(2/π) standard deviations, and at most twice the share.
    chance = np.minimum(np.sqrt(2 / np.pi * both * (1 - both) * variance), 2 * both).sum() / 2
    # A pool hides how its own categories changed, but none of them was common enough to tally.
    ceilings = np.minimum(
        then, np.where(is_pool, fewest_tallied(profile.n_rows) / profile.n_rows, 1)
    )[bins]
    single = (counts - ceilings).max(initial=0)
    return float(max(single, (distance - chance) / max(1 - chance, 0.25), 0))
