"""Which candidates a search tries, round by round, and which of them wins."""

import itertools
import math
from typing import Any, Literal

from pydantic import BaseModel, Field

from widemargin.errors import Fault, InvalidInput
from widemargin.quality.metrics import LOWER_IS_BETTER
from widemargin.training.request import TrainingRequest

Candidate = dict[str, Any]

_REFINEMENTS = 3


class Trial(BaseModel):
    """One candidate of a search."""

    number: int
    round: int
    rows: int | None = Field(
        default=None, description="The sample that it raced on; null for all rows."
    )
    params: dict[str, Any] = Field(description="Where it differs from the job's `params`.")
    status: Literal["queued", "succeeded", "failed", "time_limit", "cancelled"] = "queued"
    scores: list[float | None] = Field(description="One for each fold; null until it is known.")
    mean: float | None = None
    std: float | None = None
    seconds: float = 0
    error: Fault | None = None


class SearchAxis(BaseModel):
    """A parameter of an automatic search: `centre` times `step` to each of `powers`, at first."""

    name: str
    centre: float
    step: float
    powers: list[int]
    lowest: float
    highest: float

    def values(self, around: float, powers: list[float]) -> list[float]:
        found = (min(max(around * self.step**power, self.lowest), self.highest) for power in powers)
        return sorted({float(f"{value:.4g}") for value in found})


def automatic_axes(
    request: TrainingRequest, gamma: float | None, nu_limit: float
) -> list[SearchAxis]:
    """The coarse grid is centred on the data's own gamma. What `params` sets is left alone."""
    params, axes = request.params, []
    if gamma is not None and params.gamma == "scale":
        low, high = gamma / 4096, gamma * 256
        axes.append(
            SearchAxis(
                name="gamma", centre=gamma, step=4, powers=[-2, -1, 0, 1], lowest=low, highest=high
            )
        )
    if params.nu is not None and request.task == "classification":
        top = 0.98 * nu_limit  # folds are a little less balanced than the whole
        axes.append(
            SearchAxis(
                name="nu", centre=top, step=2, powers=[-3, -2, -1, 0], lowest=top / 64, highest=top
            )
        )
    elif request.task == "novelty":
        if params.nu is None:
            axes.append(
                SearchAxis(
                    name="nu", centre=0.06, step=3, powers=[-2, -1, 0, 1], lowest=1e-3, highest=0.5
                )
            )
    elif params.margin == "soft" and not (params.C or params.lambda_):
        axes.append(
            SearchAxis(name="C", centre=1, step=6, powers=[-1, 0, 1, 2], lowest=1e-4, highest=4096)
        )
    if not axes:
        raise InvalidInput(
            "nothing-to-search",
            'search: "auto" tunes `C` (or `nu`) and `gamma`, but `params` leaves neither open. '
            "Remove them from `params`, or use `validation` to score those values.",
        )
    return axes


def axes_around(gamma: float, C: float) -> list[SearchAxis]:
    """For values that were learned, and are nearly right already."""
    return [
        SearchAxis(
            name=name,
            centre=centre,
            step=step,
            powers=[-1, 0, 1],
            lowest=centre / step**3,
            highest=centre * step**3,
        )
        for name, centre, step in (("gamma", gamma, 2), ("C", C, 2.5))
    ]


def first_round(request: TrainingRequest, axes: list[SearchAxis], most: int) -> list[Candidate]:
    if request.search is None:
        return [{}]
    if request.search == "auto":
        return _cross({a.name: a.values(a.centre, list(a.powers)) for a in axes})[:most]
    lists = request.search.model_dump(by_alias=True, exclude_none=True)
    count = math.prod(map(len, lists.values()))
    if not lists:
        raise InvalidInput("nothing-to-search", 'search: give lists, such as {"C": [1, 10, 100]}.')
    if count > most:
        raise InvalidInput(
            "too-many-candidates",
            f"search: the lists cross to {count:,} candidates, and the limit is {most:,}. Shorten "
            "them, or raise WIDEMARGIN_MAX_CANDIDATES.",
        )
    return _cross(lists)


def next_round(
    request: TrainingRequest, axes: list[SearchAxis], trials: list[Trial], most: int
) -> list[Candidate]:
    winner, done = best(request, trials), max(trial.round for trial in trials)
    if not axes or winner is None or done >= _REFINEMENTS:
        return []
    return neighbours(axes, winner, trials, done)[: max(0, most - len(trials))]


def neighbours(
    axes: list[SearchAxis], winner: Trial, trials: list[Trial], done: int
) -> list[Candidate]:
    """Those that are not among the trials. The step halves, unless the winner is on an edge."""
    lists = {}
    for axis in axes:
        value, tried = winner.params[axis.name], [trial.params[axis.name] for trial in trials]
        step = 0.5 ** min(done + 1, 2)
        powers = [-1 if value == min(tried) else -step, 0, 1 if value == max(tried) else step]
        lists[axis.name] = axis.values(value, powers)

    def is_new(candidate: Candidate) -> bool:
        return not any(
            all(
                math.isclose(value, trial.params[name], rel_tol=0.01)
                for name, value in candidate.items()
            )
            for trial in trials
        )

    return list(filter(is_new, _cross(lists)))


def ranked(request: TrainingRequest, trials: list[Trial]) -> list[Trial]:
    """Those on more rows first. Of equally good ones the earliest: if automatic, the smoothest."""
    sign = 1 if request.metric in LOWER_IS_BETTER else -1
    finished = [trial for trial in trials if trial.status == "succeeded"]
    return sorted(
        finished, key=lambda t: (-(t.rows or math.inf), round(sign * (t.mean or 0), 12), t.number)
    )


def best(request: TrainingRequest, trials: list[Trial]) -> Trial | None:
    return next(iter(ranked(request, trials)), None)


def paths(trials: list[Trial], request: TrainingRequest) -> list[list[Trial]]:
    """Trials that differ only in C, in rising order of it: each starts from the one before."""
    along: dict[str, list[Trial]] = {}
    for trial in trials:
        others = {k: v for k, v in trial.params.items() if k not in ("C", "lambda", "nu")}
        along.setdefault(repr(others), []).append(trial)
    found = []
    for path in along.values():
        path.sort(key=lambda t: (request.params.changed(t.params).penalty, -t.params.get("nu", 0)))
        found += [path[at : at + 8] for at in range(0, len(path), 8)]
    return found


def _cross(lists: dict[str, list[Any]]) -> list[Candidate]:
    return [dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())]
