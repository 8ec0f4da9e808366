"""Where to cut a one-class model's scores, so that a given share of new normal rows is flagged.

`nu` bounds only the share of training rows outside. The rows on the boundary would be outside too
if they were new, and with many features or few rows they are most of the false alarms.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from solver.folds import assign_folds, assign_groups
from solver.model import Model
from solver.results import Fit
from solver.settings import Data, Settings
from solver.training_set import TrainingSet

_FOLDS = 5
_ENOUGH_ALARMS = 100  # held-out rows below the cut; more would hardly move it


def held_out_cut(
    whole: TrainingSet, model: Model, train: Callable[[Data, Settings], Fit]
) -> float | None:
    """None if there are too few rows to hold any out, or the time runs out."""
    data, share = whole.data, whole.settings.false_alarms or 0.0
    count, weights = data.X.shape[0], data.row_weights
    if data.own_columns is not None or len(whole.copies.rows) < 2 * _FOLDS:
        return None
    by_group = data.groups is not None and np.unique(data.groups).size >= _FOLDS
    fold = (
        assign_groups(data.groups, None, _FOLDS, 0)
        if by_group and data.groups is not None
        else assign_folds(count, None, _FOLDS, 0)
    )
    settings, scores = replace(whole.settings, false_alarms=None), np.full(count, np.nan)
    for index in range(min(_FOLDS, int(np.ceil(_FOLDS * _ENOUGH_ALARMS / share / count)))):
        kept, held = np.flatnonzero(fold != index), np.flatnonzero(fold == index)
        fit = train(Data(data.X[kept], None, weights[kept], data.indicators), settings)
        if fit.certificate.status == "time_limit":
            return None
        # As shares of the bias, which is how far a score can fall, models' scores compare.
        scores[held] = fit.model.predict(data.X[held]).scores / (abs(fit.model.biases[0]) or 1.0)
    scored = ~np.isnan(scores)
    level = np.quantile(scores[scored], share, weights=weights[scored], method="inverted_cdf")
    # A row far from all vectors scores the bias alone, and must stay below the cut.
    level = max(level - 1e-9, -0.999) if model.has_reach else level - 1e-9
    return float(level * (abs(model.biases[0]) or 1.0))
