"""An order with its data loaded: what every kind of task works from."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

import solver
from app.datasets import service as datasets
from app.errors import InvalidInput
from app.features import Selection
from app.jobs.inputs import Inputs, choose, prepare, settings_for
from app.jobs.splits import Splits, split
from app.models.params import Params
from app.quality.metrics import Focus
from app.tables import Table
from app.tables.names import listing
from app.worker.messages import Order
from solver.arrays import Floats, Rows
from solver.results import Monitor
from solver.threads import Team
from solver.train import train


@dataclass
class Assignment:
    """`report` passes any progress on, and raises if the work is no longer wanted."""

    order: Order
    database: sa.Engine
    resources: solver.Resources
    report: Callable[[solver.Progress | None], None]

    def __post_init__(self) -> None:
        self.deadline = time.monotonic() + self.order.seconds

    @cached_property
    def table(self) -> Table:
        return datasets.load(self.database, self.order.dataset_id)

    @cached_property
    def selection(self) -> Selection:
        return choose(self.table, self.order.request, self.order.plan.max_classes)

    @cached_property
    def splits(self) -> Splits:
        return split(self.table, self.selection, self.order.request)

    @property
    def focus(self) -> Focus:
        threshold = self.order.request.threshold
        return Focus(self.selection.positive, threshold.cost if threshold else None)

    def inputs(self, fold: int) -> Inputs:
        """Those of the model that scores this fold."""
        splits = self.splits
        params = self.order.request.params
        return prepare(self.table, self.selection, params, splits.trained(fold), splits.groups)

    def learned(self, fold: int) -> tuple[NDArray[Any], Floats]:
        """The targets and weights of the rows that are not held out from this fold's model."""
        selection, places = self.selection, self.splits.trained(fold)
        assert selection.y is not None
        weights = np.ones(len(places)) if selection.weights is None else selection.weights[places]
        return selection.y[places], weights

    def until(self, deadline: float) -> Monitor:
        """For a fit that is of no use unfinished: past the deadline it raises TimeoutError."""

        def monitor(_: solver.Progress) -> bool:
            self.report(None)
            if time.monotonic() > deadline:
                raise TimeoutError
            return True

        return monitor

    def train(
        self, inputs: Inputs, params: Params, monitor: Monitor, start: solver.WarmStart | None
    ) -> solver.Fit:
        settings = settings_for(self.order.request, params, self.selection, inputs)
        with _in_users_terms(inputs):
            return train(inputs.data, settings, self.resources, monitor, start)

    def predict(self, model: solver.Model, X: Rows) -> solver.Prediction:
        self.report(None)
        return model.predict(X, Team.of(self.resources.threads))


@contextmanager
def _in_users_terms(inputs: Inputs) -> Iterator[None]:
    try:
        yield
    except solver.InvalidProblem as error:
        raise InvalidInput(error.code, error.detail) from error
    except solver.NotSeparable as error:
        rows = inputs.rows[error.rows].tolist()
        detail = (
            "With this kernel, no boundary that float64 can hold separates rows "
            f"{listing(rows, most=12)}. Check their labels, set `scaling` if the columns differ "
            'widely in size, or use `"margin": "soft"`.'
        )
        raise InvalidInput("not-separable", detail, rows=rows) from error
