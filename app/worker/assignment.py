"""An order with its data loaded: what every kind of task works from."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

import solver
from app.config import Config
from app.datasets import service as datasets
from app.datasets.reading import load
from app.errors import InvalidInput
from app.features import Recipe, Selection
from app.jobs import nesting, parts
from app.jobs.inputs import Inputs, choose, prepare, settings_for
from app.jobs.splits import Splits, split
from app.limits import reading_limits, resources
from app.models.params import Params
from app.models.schemas import Origin
from app.quality.metrics import Focus
from app.tables import Table
from app.tables.names import listing
from app.worker.messages import Order, Part, Report, Scored
from solver.arrays import Flags, Floats, Ints, Rows
from solver.checkpoints import Checkpoints
from solver.results import Monitor
from solver.shelf import Shelf
from solver.threads import Team
from solver.train import train

_RELEASE = version("widemargin")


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
class Assignment:
    """`report` passes any progress on, and raises if the work is no longer wanted."""

    order: Order
    database: sa.Engine
    config: Config
    report: Callable[[Report | None], None]
    send: Callable[[Scored | Part], None]

    def __post_init__(self) -> None:
        self._began, self.resources = time.monotonic(), resources(self.config)
        self.deadline, self._shelf = self._began + self.order.seconds, Shelf()

    @property
    def seconds_taken(self) -> float:
        return time.monotonic() - self._began

    @property
    def params(self) -> Params:
        """Of the served model."""
        return self.order.request.params.changed(self.order.params)

    def parts(self, prefix: str) -> list[bytes]:
        with self.database.connect() as connection:
            return parts.read(connection, self.order.job_id, prefix)

    @cached_property
    def table(self) -> Table:
        return load(self.database, reading_limits(self.config), *self._dataset_ids)

    @property
    def _dataset_ids(self) -> list[str]:
        named = self.order.request.dataset
        return named if isinstance(named, list) else [str(named)]

    @property
    def origin(self) -> Origin:
        validation = self.order.request.validation
        holdout = validation.holdout if validation else None
        with self.database.connect() as connection:
            return Origin(
                job=self.order.job_id,
                request={k: v for k, v in self.order.asked.items() if k != "warm_start"},
                warm_start=self.order.plan.warm_start,
                release=_RELEASE,
                datasets=[datasets.record(connection, each) for each in self._dataset_ids],
                holdout=datasets.record(connection, holdout) if isinstance(holdout, str) else None,
            )

    @cached_property
    def selection(self) -> Selection:
        return choose(self.table, self.order.request, self.order.plan.max_classes)

    @cached_property
    def splits(self) -> Splits:
        return split(self.table, self.selection, self.order.request)

    @property
    def strata(self) -> Ints | None:
        return self.selection.y if self.selection.n_classes else None

    @cached_property
    def race_halves(self) -> tuple[Flags, Flags] | None:
        """A holdout makes them needless."""
        asked = self.order.request.folds
        if asked is None or asked.holdout is not None or not self.order.plan.race_rows:
            return None
        return nesting.race_halves(self.splits, self.strata, asked.folds)

    @property
    def focus(self) -> Focus:
        threshold = self.order.request.threshold
        return Focus(self.selection.positive, threshold.cost if threshold else None)

    def inputs(self, places: Ints) -> Inputs:
        return prepare(
            self.table, self.selection, self.order.request.params, places, self.splits.together
        )

    def learned(self, fold: int) -> tuple[NDArray[Any], Floats]:
        """The targets and weights of the rows that are not held out from this fold's model."""
        selection, places = self.selection, self.splits.trained(fold)
        assert selection.y is not None
        weights = np.ones(len(places)) if selection.weights is None else selection.weights[places]
        return selection.y[places], weights

    def in_time(self, progress: solver.Progress | None = None) -> bool:
        """The monitor of a fit that is kept, however far it has come."""
        self.report(Report(progress) if progress else None)
        return time.monotonic() < self.deadline

    def until(self, deadline: float, trial: int | None, fold: int) -> Monitor:
        """For a fit that is of no use unfinished: past the deadline it raises TimeoutError."""

        def monitor(progress: solver.Progress) -> bool:
            self.report(Report(progress, trial, fold))
            if time.monotonic() > deadline:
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
    ) -> Trained:
        shelf = self._shelf if len(self.order.trials) > 1 else None
        settings = settings_for(self.order.request, params, self.selection, inputs)
        with in_users_terms(inputs.rows):
            fit = train(inputs.data, settings, self.resources, monitor, start, checkpoints, shelf)
        return Trained(inputs.recipe, fit, inputs.rows[fit.rows], inputs.present, len(inputs.rows))

    def predict(self, trained: Trained, places: Ints) -> solver.Prediction:
        """For those of the selection's rows."""
        X = trained.recipe.apply(self.table, self.selection.rows[places])[0]
        return self.answer(trained.fit.model, X)

    def answer(self, model: solver.Model, X: Rows) -> solver.Prediction:
        self.report(None)
        return model.predict(X, Team.of(self.resources.threads))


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
