"""How far each column of a dataset has moved from a model's training rows."""

import numpy as np

from app.errors import Conflict
from app.features.profile import Shares
from app.features.sample import Sample
from app.models.cache import Loaded
from app.prediction.schemas import ColumnDrift, Drift
from app.tables import Table

_LEAST_SHIFT = 0.1  # a smaller one seldom matters, however sure it is
_CHANCE = 0.01  # that sampling noise alone makes some column count as drifted
_MANY_UNFAMILIAR = 0.02


def measure(model: Loaded, table: Table) -> Drift:
    recipe, profile = model.artifact.recipe, model.artifact.profile
    if not (profile and model.ranges):
        raise Conflict(model.no_profile.code, model.no_profile.detail)
    sample = Sample.of(recipe, table)
    then, now = profile.shares, Shares.of(sample, profile.measured, profile.knots, profile.tallied)
    columns = profile.measured if recipe.sparse else np.arange(len(recipe.inputs))
    measured, tallied = (
        columns.searchsorted(recipe.inputs_of(each)) for each in (profile.measured, profile.tallied)
    )

    # Each shift is the largest change in the share of rows in some set of values. `log_sets` is the
    # log of how many sets a column has: the more, the larger the change that noise can make.
    shifts, log_sets = np.zeros(len(columns)), np.log(np.bincount(measured, None, len(columns)) + 1)
    np.maximum.at(shifts, measured, np.abs(now.ranks - then.ranks).max(axis=(1, 2)))
    for k, column in enumerate(recipe.inputs):
        own = tallied == k
        if column.type == "category" or column.type == "text":
            changes = np.abs([*(now.tallies - then.tallies)[own], now.others[k] - then.others[k]])
            is_text = column.type == "text"  # a row has many terms, but one category
            shifts[k] = changes.max() if is_text else changes.sum() / 2
            log_sets[k] = np.log(len(changes)) if is_text else np.log(2) * len(changes)
        shifts[k] = max(shifts[k], abs(now.gaps[k] - then.gaps[k]))
    variance = (1 / sample.n_rows + 1 / profile.n_rows) / 2
    noise = np.sqrt(variance * (log_sets + np.log(2 * max(1, len(columns)) / _CHANCE)))  # Hoeffding

    is_unfamiliar = np.zeros((len(columns), sample.n_rows), bool)
    for rows, features in model.ranges.beyond(sample.X, sample.intake):
        is_unfamiliar[columns.searchsorted(recipe.inputs_of(features)), rows] = True
    unfamiliar = is_unfamiliar.mean(axis=1)
    shifts = np.maximum(shifts, unfamiliar)
    drifted = shifts > np.maximum(noise, _LEAST_SHIFT)
    drifted |= unfamiliar > _MANY_UNFAMILIAR + 2 / sample.n_rows
    return Drift(
        items=[
            ColumnDrift(
                column=recipe.columns[columns[at]].name,
                shift=round(shifts[at], 6),
                drifted=drifted[at],
                unfamiliar=unfamiliar[at],
            )
            for at in np.argsort(-shifts, kind="stable")
        ],
        total=len(columns),
        model=model.reference,
        n_rows=sample.n_rows,
        warnings=table.warnings + sample.intake.notices(),
    )
