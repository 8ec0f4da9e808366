"""Which rows are held out: the holdout, and the folds of the rest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidInput
from app.features import Selection
from app.jobs.schemas import JobRequest, Scoring
from app.quality.outcomes import NO_FOLD
from app.quality.uncertainty import FEWEST_BLOCKS
from app.tables import Table
from app.tables.names import counted, show
from solver.arrays import Flags, Floats, Ints
from solver.folds import assign_folds, assign_groups, group_strata

_EARLIEST = -2  # the first period is only ever trained on


def refusal(detail: str) -> InvalidInput:
    return InvalidInput("invalid-validation", detail)


@dataclass(frozen=True)
class Splits:
    """Every array, and every place that is returned, is aligned to the selection's rows.

    `folds` holds each row's fold. The holdout counts as the fold `NO_FOLD`.
    """

    folds: Ints
    groups: Ints | None = None
    times: Floats | None = None

    def scored(self, fold: int) -> Ints:
        return np.flatnonzero(self.folds == fold)

    def trained(self, fold: int) -> Ints:
        """The rows of the model that scores this fold. For `NO_FOLD`, that is the served model."""
        allowed = (self.folds != NO_FOLD) & (self.folds != fold)
        if self.times is not None and fold != NO_FOLD:
            allowed &= (self.folds < fold) & (self.times < self.times[self.folds == fold].min())
        return np.flatnonzero(allowed)

    def units(self, places: Ints) -> Ints:
        """Numbers that are equal for rows whose errors go together."""
        if self.groups is not None:
            return self.groups[places]
        if self.times is None:
            return places
        order = np.searchsorted(np.sort(self.times[places]), self.times[places])
        return order * FEWEST_BLOCKS // len(places) if order.any() else places


def split(table: Table, selection: Selection, request: JobRequest) -> Splits:
    rows, asked = selection.rows, request.scoring
    folds = np.zeros(len(rows), np.int64)
    if asked is None:
        return Splits(folds)
    groups = None if asked.group is None else _groups(table, asked.group)[rows]
    times = None if asked.time is None else _times(table, asked.time, rows)
    strata = selection.y if selection.n_classes else None
    starts = times
    if times is not None and groups is not None:  # a group goes where its first row does
        firsts = np.full(groups.max() + 1, np.inf)
        np.minimum.at(firsts, groups, times)
        starts = firsts[groups]

    if isinstance(asked.holdout, float):
        units = np.arange(len(rows)) if groups is None else groups
        held = (
            _latest(starts, asked.holdout) if starts is not None else _drawn(units, strata, asked)
        )
        if held.all() or not held.any():
            raise refusal(
                f"validation.holdout: {asked.holdout:g} of {counted(len(rows), 'row')} leaves none "
                f"{'to train on' if held.any() else 'to score'}, since it takes whole groups and "
                "moments, and the same share of each class. Change the share, or add rows."
            )
        folds[held] = NO_FOLD
    if request.folds:
        rest = np.flatnonzero(folds != NO_FOLD)
        strata = None if strata is None else strata[rest]
        if starts is not None:
            folds[rest] = _periods(starts[rest], asked)
        elif groups is not None:
            _refuse_too_few(np.unique(groups[rest]).size, "group", asked.folds, asked)
            folds[rest] = assign_groups(groups[rest], strata, asked.folds, asked.seed)
        else:
            _refuse_too_few(len(rest), "row", asked.folds, asked)
            folds[rest] = assign_folds(len(rest), strata, asked.folds, asked.seed)
    return Splits(folds, groups, times)


def _groups(table: Table, name: str) -> Ints:
    """The rows with no value are one more group, since any two of them may belong together."""
    cells = table.column(name)
    if cells.type == "vector":
        raise refusal(f"validation.group: column {show(name)} holds lists. Name one of ids.")
    if cells.type == "date":  # one moment may have several spellings
        return np.unique(cells.as_numbers(), return_inverse=True)[1]
    return cells.coded()[0].astype(np.int64) + 1


def _times(table: Table, name: str, rows: Ints) -> Floats:
    cells = table.column(name)
    if cells.problem:
        raise InvalidInput("unusable-column", cells.problem)
    if cells.type not in ("number", "date"):
        raise refusal(
            f"validation.time: column {show(name)} is neither dates nor numbers, so its order is "
            "not known. Write dates like 2024-01-31, or number the periods."
        )
    times = cells.as_numbers()[rows]
    for row in rows[np.isnan(times)][:1]:
        raise refusal(
            f"validation.time: row {row} has no {show(name)}. Fill it, or remove the row."
        )
    return times


def _refuse_too_few(count: int, unit: str, needed: int, asked: Scoring) -> None:
    if count < needed:
        raise refusal(
            f"validation.folds: {counted(count, unit)} cannot make {asked.folds} folds. "
            'Add rows, or ask for fewer folds, as in `"validation": {"folds": 2}`.'
        )


def _drawn(units: Ints, strata: NDArray[Any] | None, asked: Scoring) -> Flags:
    """Random units that make up the share of each stratum."""
    assert isinstance(asked.holdout, float)
    _, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
    kinds = group_strata(unit, strata)
    order = np.random.default_rng([asked.seed, 1]).permutation(len(sizes))
    order = order[np.argsort(kinds[order], kind="stable")]
    totals, kind = np.bincount(kinds, sizes), kinds[order]
    middles = sizes[order].cumsum() - sizes[order] / 2 - (totals.cumsum() - totals)[kind]
    return np.isin(unit, order[middles < asked.holdout * totals[kind]])


def _latest(times: Floats, share: float) -> Flags:
    """The last moments whose rows come nearest to the share."""
    moments, sizes = np.unique(times, return_counts=True)
    later = len(times) - sizes.cumsum()[:-1]
    last = np.abs(later - share * len(times)).argmin() if len(later) else 0
    return np.asarray(times > moments[last])


def _periods(times: Floats, asked: Scoring) -> Ints:
    """One period more than folds, as even as whole moments allow."""
    _, moment, sizes = np.unique(times, return_inverse=True, return_counts=True)
    _refuse_too_few(len(sizes), "different time", asked.folds + 1, asked)
    steps = np.arange(1, asked.folds + 1)
    starts = np.searchsorted(sizes.cumsum() - sizes / 2, steps * len(times) / (asked.folds + 1))
    # Every period keeps a moment, however many rows another has.
    starts = np.maximum.accumulate(np.clip(starts - steps, 0, len(sizes) - asked.folds - 1)) + steps
    period = np.searchsorted(starts, moment, side="right")
    return np.where(period, period - 1, _EARLIEST)
