"""A search's choice is kept from the rows that its reported score comes from.

By nested cross-validation, each fold is scored by the candidate that wins without it. A model
trained without two folds serves both: its score on either helps to choose for the other. So five
folds take ten more fits, not twenty. A race has rows to spare, and is decided on half of them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from solver.arrays import Flags, Ints
from widemargin.training.request import TrainingRequest
from widemargin.training.search import Trial
from widemargin.training.splits import Splits, dealt

_BLOCKS = 5  # more folds than this share their winners
_FEWEST_GROUPS = 10  # in a fold, to halve it by groups

# A candidate's scores on rows outside a block, from models that never saw it, by that block.
InnerScores = dict[int, list[float]]


@dataclass(frozen=True)
class InnerFit:
    """Each of the `scored` places helps to choose for the block beside it in `serves`."""

    trained: Ints
    scored: Ints
    serves: Ints


def is_nested(request: TrainingRequest, race_rows: int | None) -> bool:
    """Whether the folds both choose among candidates and give the figures."""
    if request.folds is None or request.folds.holdout is not None or race_rows:
        return False
    return request.search == "auto" or any(len(each) > 1 for each in request.searched.values())


def inner_fits(splits: Splits, strata: Ints | None, folds: int, fold: int) -> list[InnerFit]:
    """This fold's share of them. In time, the earlier folds' own scores serve all but the first."""
    if splits.times is not None and fold:
        return []
    if splits.times is not None or folds == 2:
        return _within(splits, strata, fold)
    count, fits = min(folds, _BLOCKS), []
    blocks = np.where(splits.folds < 0, -1, splits.folds % _BLOCKS)
    for step in range(1, count // 2 + 1) if fold < count else ():
        other = (fold + step) % count
        if 2 * step < count or fold < other:
            left_out = (blocks == fold) | (blocks == other)
            trained, scored = np.flatnonzero(splits.learned & ~left_out), np.flatnonzero(left_out)
            fits.append(InnerFit(trained, scored, fold + other - blocks[scored]))
    return fits


def _within(splits: Splits, strata: Ints | None, fold: int) -> list[InnerFit]:
    """A third of the fold's training rows is scored: the latest, if they have an order."""
    places = splits.trained(fold)
    held = np.zeros(len(places), bool)
    if splits.times is not None:
        times = splits.times[places]
        held = times > np.sort(times)[2 * len(times) // 3]
    if not held.any():
        units = places if splits.together is None else splits.together[places]
        held = dealt(units, None if strata is None else strata[places], 3, 0) == 1
    return [InnerFit(places[~held], places[held], np.full(held.sum(), fold))] if held.any() else []


def fold_winners(
    trials: Sequence[Trial], inner: Mapping[int, InnerScores], sign: int, in_time: bool
) -> list[Trial]:
    """For each fold, the best of these finished trials without it. `inner` is by their numbers.

    Where no inner model could be fitted, the other folds' scores choose.
    """

    def merit(trial: Trial, fold: int) -> tuple[int, float, int]:
        scores = [score or 0.0 for score in trial.scores]
        clean = scores[:fold] if in_time and fold else inner[trial.number].get(fold % _BLOCKS, [])
        mean = float(np.mean(clean or scores[:fold] + scores[fold + 1 :]))
        return len(clean), round(sign * mean, 12), -trial.number

    folds = range(len(trials[0].scores))
    return [max((merit(trial, fold), trial) for trial in trials)[1] for fold in folds]


def race_halves(splits: Splits, strata: Ints | None, folds: int) -> tuple[Flags, Flags]:
    """The rows that decide a race, and those that its winner is reported on.

    Each has half of every fold and class. A class with too few rows to part is in both.
    """
    units = np.arange(len(splits.folds)) if splits.copies is None else splits.copies
    if splits.groups is not None and np.unique(splits.groups).size >= _FEWEST_GROUPS * folds:
        units = splits.groups
    y = np.zeros(len(units), np.int64) if strata is None else strata
    decides, scarce = np.zeros(len(units), bool), (np.bincount(y) < 2 * folds)[y]
    for fold in np.unique(splits.folds):
        own = splits.folds == fold
        decides[own] = dealt(units[own], y[own], 2, 0) == 0
    return decides | scarce, ~decides | scarce
