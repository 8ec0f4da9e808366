"""What each task of a training job works from: its rows, its splits and its deadline."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load

import solver
from solver.arrays import Flags, Floats, Ints, Rows
from solver.checkpoints import Checkpoints
from solver.kernels.cache import KernelCache
from solver.remoteness import Remoteness
from solver.results import Monitor
from solver.threads import Team
from solver.train import train
from widemargin.config import LibraryConfig
from widemargin.errors import InvalidInput, Notice
from widemargin.features import Recipe, Selection
from widemargin.features.encoders.text import distinct_texts
from widemargin.features.profile import Profile
from widemargin.features.ranges import Ranges
from widemargin.features.reading import Expected
from widemargin.features.sample import Sample
from widemargin.model.artifact import Artifact
from widemargin.model.params import Params
from widemargin.model.schemas import Origin
from widemargin.prediction import unfamiliar
from widemargin.prediction.reading import Encoded
from widemargin.quality.metrics import Focus
from widemargin.tables import Table, Value
from widemargin.tables.names import listing
from widemargin.tasks import Parts
from widemargin.training import nesting
from widemargin.training.checks import Plan
from widemargin.training.inputs import Inputs, choose, learned_from, prepare, settings_for
from widemargin.training.request import TrainingRequest
from widemargin.training.search import Trial
from widemargin.training.splits import Splits, split

EMBEDDED = "embedded"
SEARCH_SHARE = 0.75  # of the time limit; the rest is kept for the last fit


class Sources(Protocol):
    """What a request names, fetched when it is first needed."""

    def table(self) -> Table: ...

    def holdout(self, expected: Expected, labels: Sequence[Value | None]) -> Table: ...

    def warm_start(self) -> Artifact: ...

    def origin(self) -> Origin: ...


class Report(NamedTuple):
    """The solver's progress, on a candidate's fold or on the served model."""

    solve: solver.Progress
    trial: int | None = None
    fold: int | None = None

    def as_progress(self) -> dict[str, Any]:
        return {
            "iterations": self.solve.iterations,
            "kkt_violation": self.solve.violation,
            "boundaries_done": self.solve.boundaries_done,
            "boundaries": self.solve.boundaries,
            "trial": self.trial,
            "fold": self.fold,
        }


@dataclass(frozen=True)
class Trained:
    """`rows` are the table's rows of the model's vectors, and `present` the selection's classes
    that it knows, if not all. It learned from `n_rows`."""

    recipe: Recipe
    fit: solver.Fit
    rows: Ints
    present: Ints | None
    n_rows: int


@dataclass
class Job:
    """`report` passes on progress or a finished trial, and raises if the work is unwanted."""

    request: TrainingRequest
    plan: Plan
    warnings: list[Notice]
    config: LibraryConfig
    sources: Sources
    parts: Parts
    report: Callable[[Report | Trial | None], None]

    def __post_init__(self) -> None:
        self._looked, self._frozen = (time.monotonic(), time.process_time()), 0.0

    def now(self) -> float:
        """Seconds on a clock that stands still while the process does, as in a paused container."""
        (wall, cpu), self._looked = self._looked, (time.monotonic(), time.process_time())
        gap, used = self._looked[0] - wall, self._looked[1] - cpu
        self._frozen += gap if gap > max(2.0, 20 * used) else 0
        return self._looked[0] - self._frozen

    def begin_task(self, elapsed: float) -> None:
        """The job has run so many seconds."""
        self._began, limit = self.now(), self.request.time_limit
        self.search_deadline = self._began + SEARCH_SHARE * limit - elapsed
        self.deadline = self._began + limit - elapsed
        if self.request.folds:  # which may overrun their share by what their last fits need to stop
            self.fit_deadline = max(self.deadline, self._began + (1 - SEARCH_SHARE) * limit)
        else:
            self.fit_deadline = self.deadline

    @property
    def seconds_taken(self) -> float:
        return self.now() - self._began

    @cached_property
    def table(self) -> Table:
        return self.sources.table()

    @cached_property
    def selection(self) -> Selection:
        return choose(self.table, self.request, self.plan.max_classes)

    @cached_property
    def splits(self) -> Splits:
        return split(self.table, self.selection, self.request)

    @property
    def strata(self) -> Ints | None:
        return self.selection.y if self.selection.n_classes else None

    @cached_property
    def race_halves(self) -> tuple[Flags, Flags] | None:
        """A holdout makes them needless."""
        asked = self.request.folds
        if asked is None or asked.holdout is not None or not self.plan.race_rows:
            return None
        return nesting.race_halves(self.splits, self.strata, asked.folds)

    @property
    def focus(self) -> Focus:
        threshold = self.request.threshold
        return Focus(self.selection.positive, threshold.cost if threshold else None)

    @cached_property
    def groups(self) -> Ints | None:
        """For the solver, which holds rows out too."""
        return self.splits.alike if self.request.scaling == "learned" else self.splits.together

    def inputs(self, places: Ints) -> Inputs:
        return prepare(self.table, self.embedded, self.request.params, places, self.groups)

    @cached_property
    def texts(self) -> list[str]:
        return distinct_texts(self.table, self.selection.text)

    @cached_property
    def embedded(self) -> Selection:
        if encoder := self.plan.encoder:
            vectors = [load(each)[EMBEDDED] for each in self.parts.read(f"{EMBEDDED}/")]
            encoder.remember(self.texts, np.concatenate(vectors))
        return replace(self.selection, encoder=encoder)

    def learned(self, fold: int) -> tuple[NDArray[Any], Floats]:
        """The targets and weights of the rows that are not held out from this fold's model."""
        selection, places = self.selection, self.splits.trained(fold)
        assert selection.y is not None
        weights = np.ones(len(places)) if selection.weights is None else selection.weights[places]
        return selection.y[places], weights

    def in_time(self, deadline: float, progress: solver.Progress | None = None) -> bool:
        """The monitor of a fit that is kept, however far it has come."""
        self.report(Report(progress) if progress else None)
        return self.now() < deadline

    def until(self, deadline: float, trial: int | None, fold: int) -> Monitor:
        """For a fit that is of no use unfinished: past the deadline it raises TimeoutError."""

        def monitor(progress: solver.Progress) -> bool:
            self.report(Report(progress, trial, fold))
            if self.now() > deadline:
                raise TimeoutError
            return True

        return monitor

    def train(
        self,
        inputs: Inputs,
        params: Params,
        monitor: Monitor,
        start: solver.WarmStart | None,
        checkpoints: Checkpoints | None = None,
        kernel_cache: KernelCache | None = None,
    ) -> Trained:
        settings = settings_for(self.request, params, self.selection, inputs)
        with in_users_terms(inputs.rows):
            fit = train(
                inputs.data,
                settings,
                self.config.resources,
                monitor,
                start,
                checkpoints,
                kernel_cache,
            )
        return Trained(inputs.recipe, fit, inputs.rows[fit.rows], inputs.present, len(inputs.rows))

    def predict(self, trained: Trained, places: Ints) -> solver.Prediction:
        """For those of the selection's rows."""
        X = trained.recipe.apply(self.table, self.selection.rows[places])[0]
        return self.answer(trained.fit.model, X)

    def profile(self, trained: Trained, fold: int) -> Profile:
        rows = self.selection.rows[learned_from(self.selection, self.splits.trained(fold))]
        return Profile.of(Sample.of(trained.recipe, self.table, rows), trained.fit.model)

    def doubts(self, trained: Trained, fold: int, rows: Encoded, scores: Floats) -> Floats | None:
        """Those of `Outcomes`."""
        if self.request.task == "regression":
            return Remoteness(trained.fit.model).of(rows.X)
        if not self.request.abstain:
            return None
        ranges = Ranges(trained.recipe, self.profile(trained, fold))
        model = trained.fit.model
        found = unfamiliar.find(ranges, model, rows, unfamiliar.at_bias(ranges, model, scores))
        return np.isin(np.arange(len(scores)), found.rows if found else ()).astype(float)

    def answer(self, model: solver.Model, X: Rows) -> solver.Prediction:
        self.report(None)
        return model.predict(X, Team.of(self.config.resources.threads))


@contextmanager
def in_users_terms(numbers: Ints) -> Iterator[None]:
    try:
        yield
    except solver.InvalidProblem as error:
        raise InvalidInput(error.code, error.detail) from error
    except solver.NotSeparable as error:
        rows = numbers[error.rows].tolist()
        detail = (
            "With this kernel, no boundary that float64 can hold separates rows "
            f"{listing(rows, most=12)}. Check their labels, set `scaling` if the columns differ "
            'widely in size, or use `"margin": "soft"`.'
        )
        raise InvalidInput("not-separable", detail, rows=rows) from error
