"""Which rows are held out: the holdout, and the folds of the rest."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from solver.arrays import Flags, Floats, Ints
from solver.folds import assign_folds, assign_groups, group_strata
from widemargin.errors import InvalidInput
from widemargin.features import Selection
from widemargin.quality.copies import originals
from widemargin.quality.outcomes import NO_FOLD
from widemargin.quality.uncertainty import FEWEST_BLOCKS
from widemargin.tables import Table, Value
from widemargin.tables.names import counted, show
from widemargin.training.request import Scoring, TrainingRequest

_UNSCORED = -2  # as the first period is
_LASTING = 0.1  # of all rows, between the first and the last of a group that is no single event


def refusal(detail: str) -> InvalidInput:
    return InvalidInput("invalid-validation", detail)


@dataclass(frozen=True)
class Splits:
    """Every array, and every place that is returned, is aligned to the selection's rows.

    `folds` holds each row's fold. The holdout counts as the fold `NO_FOLD`.
    `learned` are the rows of the served model. `copies` holds the place of each row's original.
    Groups that share a copy are one, and copies have one time. With no time, a row has -inf.
    """

    folds: Ints
    learned: Flags
    groups: Ints | None = None
    times: Floats | None = None
    copies: Ints | None = None

    @property
    def n_copies(self) -> int:
        """The rows that are held together with an earlier copy."""
        return 0 if self.copies is None else int((self.copies != np.arange(len(self.copies))).sum())

    @property
    def together(self) -> Ints | None:
        """Numbers that are equal for rows that no split may part."""
        return self.copies if self.groups is None else self.groups

    @property
    def alike(self) -> Ints | None:
        """The same, or else for rows of one moment: one would give the others away to a learner."""
        if self.groups is not None or self.times is None:
            return self.together
        moments = np.unique(self.times, return_inverse=True)[1]
        return np.where(np.isfinite(self.times), moments, -1 - np.arange(len(moments)))

    def scored(self, fold: int) -> Ints:
        return np.flatnonzero(self.folds == fold)

    def trained(self, fold: int) -> Ints:
        """The rows of the model that scores this fold. For `NO_FOLD`, that is the served model."""
        if fold == NO_FOLD:
            return np.flatnonzero(self.learned)
        apart = _apart_from(self.folds == fold, self.groups, self.times)
        return np.flatnonzero(self.learned & apart)

    def units(self, places: Ints) -> Ints:
        """Numbers that are equal for rows whose errors go together."""
        if self.groups is not None:
            return self.groups[places]
        if self.times is None:
            return places if self.copies is None else self.copies[places]
        order = np.searchsorted(np.sort(self.times[places]), self.times[places])
        if order.any():
            return order * FEWEST_BLOCKS // len(places)
        return places if self.copies is None else self.copies[places]


def split(table: Table, selection: Selection, request: TrainingRequest) -> Splits:
    rows, asked = selection.rows, request.scoring
    holds_out = asked or request.params.probability or request.scaling == "learned"
    copies = originals(table, selection) if holds_out else None
    folds, learned = np.zeros(len(rows), np.int64), np.ones(len(rows), bool)
    if asked is None:
        return Splits(folds, learned, copies=copies)
    groups = None if asked.group is None else _joined(_groups(table, asked.group)[rows], copies)
    times = None if asked.time is None else _earliest(_times(table, asked.time, rows), copies)
    strata = selection.y if selection.n_classes else None
    starts, lasting = times, np.zeros(len(rows), bool)
    if times is not None and groups is not None:
        starts, lasting = _group_starts(times, groups)
    random = np.random.default_rng([asked.seed, 2])

    if isinstance(asked.holdout, float):
        units = next(each for each in (groups, copies, np.arange(len(rows))) if each is not None)
        held = (
            _latest(starts, asked.holdout) if starts is not None else _drawn(units, strata, asked)
        )
        if (late := held & lasting).any():
            present = random.permutation(np.unique(units[late]))
            held &= ~lasting | np.isin(units, present[: math.ceil(asked.holdout * len(present))])
        learned = _apart_from(held, groups, times)
        if not (held.any() and learned.any()):
            raise refusal(
                f"validation.holdout: {asked.holdout:g} of {counted(len(rows), 'row')} leaves none "
                f"{'to train on' if held.any() else 'to score'}, since it takes whole groups and "
                "moments, and the same share of each class. Change the share, or add rows."
            )
        folds[~learned], folds[held] = _UNSCORED, NO_FOLD
    if request.folds:
        rest = np.flatnonzero(learned)
        strata = None if strata is None else strata[rest]
        spare = max(0, round(1 / asked.share) - asked.folds) if asked.share else 0
        asked = asked.model_copy(update={"folds": asked.folds + spare})
        if starts is not None:
            folds[rest], dated = _UNSCORED, rest[np.isfinite(starts[rest])]
            folds[dated] = _periods(starts[dated], asked)
            if groups is not None:
                _keep_one_fold_each(folds, groups, lasting, random)
                _refuse_empty(folds, asked)
        elif groups is not None:
            _refuse_too_few(np.unique(groups[rest]).size, "group", asked.folds, asked)
            folds[rest] = assign_groups(groups[rest], strata, asked.folds, asked.seed)
        elif copies is not None:
            _refuse_too_few(np.unique(copies[rest]).size, "distinct row", asked.folds, asked)
            folds[rest] = dealt(copies[rest], strata, asked.folds, asked.seed)
        else:
            _refuse_too_few(len(rest), "row", asked.folds, asked)
            folds[rest] = assign_folds(len(rest), strata, asked.folds, asked.seed)
        folds[rest] = np.where(folds[rest] < spare, _UNSCORED, folds[rest] - spare)
    return Splits(folds, learned, groups, times, copies)


def dealt(units: Ints, strata: NDArray[Any] | None, folds: int, seed: int) -> Ints:
    """Each row's fold, where the units of each stratum are dealt out whole, whatever their size."""
    distinct, unit = np.unique(units, return_inverse=True)
    return assign_folds(len(distinct), group_strata(unit, strata), folds, seed)[unit]


def _joined(groups: Ints, copies: Ints | None) -> Ints:
    if copies is None:
        return groups
    links = sparse.coo_array(
        (np.ones(len(groups), bool), (groups, groups[copies])), (groups.max() + 1,) * 2
    )
    return np.asarray(connected_components(links, directed=False)[1][groups], np.int64)


def _earliest(times: Floats, copies: Ints | None) -> Floats:
    """A row with no time comes before all others, so it is learned from and never scored."""
    if copies is not None:
        np.fmin.at(times, copies, times.copy())
        times = times[copies]
    return np.where(np.isnan(times), -np.inf, times)


def _apart_from(scored: Flags, groups: Ints | None, times: Floats | None) -> Flags:
    """The rows that a model may learn from, to be scored on these: earlier, and of other groups."""
    allowed = ~scored if groups is None else ~np.isin(groups, groups[scored])
    return allowed if times is None else allowed & (times < times[scored].min(initial=np.inf))


def _group_starts(times: Floats, groups: Ints) -> tuple[Floats, Flags]:
    """The time by which each row is placed, and whether its group is a lasting one.

    A brief group goes whole where its first row does. A lasting one, such as a customer who
    comes back, would take rows of every period there, so each of its rows keeps its own time.
    """
    firsts, lasts = np.full(groups.max() + 1, np.inf), np.full(groups.max() + 1, -np.inf)
    dated = np.isfinite(times)
    np.minimum.at(firsts, groups[dated], times[dated])
    np.maximum.at(lasts, groups, times)
    ordered = np.sort(times)
    within = ordered.searchsorted(lasts, "right") - ordered.searchsorted(firsts, "right")
    lasting = (within - np.bincount(groups, dated) > _LASTING * len(times))[groups]
    return np.where(lasting | ~dated, times, firsts[groups]), lasting


def _keep_one_fold_each(
    folds: Ints, groups: Ints, lasting: Flags, random: np.random.Generator
) -> None:
    """A lasting group is scored in one of its periods, and learned from by the other folds."""
    places = np.flatnonzero(lasting & (folds >= 0))
    places = places[np.lexsort((folds[places], groups[places]))]
    _, firsts, sizes = np.unique(groups[places], return_index=True, return_counts=True)
    turns = (random.permutation(len(sizes)) + 0.5) / max(1, len(sizes))  # spread evenly
    own = np.repeat(folds[places[firsts + (turns * sizes).astype(int)]], sizes)
    folds[places[folds[places] != own]] = _UNSCORED


def _refuse_empty(folds: Ints, asked: Scoring) -> None:
    if np.unique(folds[folds >= 0]).size < asked.folds:
        raise refusal(
            f"validation: too few groups to give each of {asked.folds} periods its own. Ask for "
            "fewer `folds`, or leave out `group` to be judged on later rows of the same groups."
        )


def _groups(table: Table, name: str) -> Ints:
    """The rows with no value are one more group, since any two of them may belong together."""
    cells = table.column(name)
    if cells.type == "vector":
        raise refusal(f"validation.group: column {show(name)} holds lists. Name one of ids.")
    if cells.type == "date":  # one moment may have several spellings
        return np.unique(cells.as_numbers(), return_inverse=True)[1]
    codes, levels = cells.coded()
    if cells.codes is None:
        return codes.astype(np.int64) + 1
    places: dict[str, int] = {}
    own = [places.setdefault(group_key(level), len(places) + 1) for level in levels]
    return np.array([*own, 0], np.int64)[codes]


def group_key(value: Value) -> str:
    """Taking two groups for one does no harm, and taking one for two flatters the model."""
    return str(value).strip().casefold().removesuffix(".0")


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
    if np.isnan(times).all():
        raise refusal(f"validation.time: no row has a {show(name)}. Name another column.")
    return times


def _refuse_too_few(count: int, unit: str, needed: int, asked: Scoring) -> None:
    if count < needed:
        most = count - (needed - asked.folds)
        fewer = f'ask for fewer, as in `"validation": {{"folds": {most}}}`'
        cure = fewer if most > 1 else "ask for a `holdout` alone, with no search or threshold"
        detail = f"{counted(count, unit)} cannot make {asked.folds} folds. Add rows, or {cure}."
        raise refusal(f"validation.folds: {detail}")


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
    moments, sizes = np.unique(times[np.isfinite(times)], return_counts=True)
    later = sizes.sum() - sizes.cumsum()[:-1]
    last = np.abs(later - share * sizes.sum()).argmin() if len(later) else 0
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
    return np.where(period, period - 1, _UNSCORED)
