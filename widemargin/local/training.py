"""`widemargin.train`: the steps of a job, in the caller's process."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from numbers import Real
from typing import Any

from solver.train import warm_up
from widemargin.common import dtypes
from widemargin.common.answers import as_fields
from widemargin.common.notices import warn
from widemargin.config import LibraryConfig
from widemargin.features.reading import Expected
from widemargin.local.datasets import Dataset, dataset_of
from widemargin.local.model import Model, load
from widemargin.local.running import Run, solving, validated
from widemargin.model.artifact import Artifact
from widemargin.model.schemas import Origin
from widemargin.tables import Table, Value, read_file
from widemargin.tables.joining import common_reading, joined
from widemargin.tables.names import LABELS
from widemargin.training import steps
from widemargin.training.checks import check
from widemargin.training.job import Job
from widemargin.training.request import TrainingRequest

_warm_up = cache(warm_up)


def train(
    data: Any, target: Any = None, *, y: Any = None, progress: bool | None = None, **fields: Any
) -> Model:
    """Train on a path, a frame, a list of dicts, a `Dataset`, a list of such, or rows and `y`.

    `target` names a column, or is `y`. `fields` are those of a job, such as `task`, `params`,
    `search` and `validation`, whose `holdout` may be data. `warm_start` is a model or its file.
    """
    is_label = isinstance(target, str) or (isinstance(target, tuple) and hasattr(data, "columns"))
    if y is None and hasattr(target, "__len__") and not is_label:
        y, target = target, None
    if y is not None and (target is not None or _is_several(data)):
        raise TypeError("`y` goes with one set of rows, and takes the place of `target`.")
    config, target = LibraryConfig.from_environment(), None if target is None else str(target)
    parts = data if _is_several(data) else [data]
    datasets = [dataset_of(each, y, target=target, task=fields.get("task")) for each in parts]
    target = target or datasets[0].target
    if not isinstance(validation := fields.get("validation") or {}, Mapping):
        raise TypeError("`validation` is False, or a dict such as {'folds': 5}.")
    holdout = validation.get("holdout")
    if holdout := None if isinstance(holdout, Real | None) else dataset_of(holdout):
        fields["validation"] = {**validation, "holdout": holdout.name}
    if isinstance(start := fields.pop("warm_start", None), str | os.PathLike):
        start = load(start)
    if not isinstance(start, Model | None):
        raise TypeError("`warm_start` is a model, or the path of one.")
    if "labels" not in fields:  # which may respell them as anything
        tags = dtypes.as_tags([each.dtypes.get(target or LABELS) for each in datasets])
        fields["tags"] = {**(fields.get("tags") or {}), **tags} or None
    fields = as_fields({"target": target, "warm_start": start and start.ref, **fields})
    asked = validated(TrainingRequest, fields)
    sources = _Sources(asked, _joined(datasets, config), datasets, holdout, start)

    with solving():
        _warm_up()  # so that compiling does not count against `time_limit`
    held, task = sources.holdout if holdout else None, start.info["task"] if start else None
    plan, warnings = check(sources.rows, held, asked, config, task)
    plan.warm_start, request = asked.warm_start, plan.applied_to(asked)
    warn(told := [notice.model_dump() for notice in warnings])
    with Run(progress) as run:
        job = Job(request, plan, warnings, config, sources, run.parts, run.report)
        artifact = steps.train(request, plan, partial(run.map, job), run.track)
    warn((notice.model_dump() for notice in artifact.facts.warnings), told)
    model = Model(artifact, training_rows=sources.rows)
    model.trials = [trial.model_dump() for trial in run.trials.values()]
    return model


def _is_several(data: Any) -> bool:
    first = data[0] if isinstance(data, list) and data else []
    return not isinstance(first, Mapping | list | tuple) and getattr(first, "ndim", 2) == 2


def _joined(datasets: list[Dataset], config: LibraryConfig) -> Table:
    by_title = {f"dataset {k} ({each.name})": each for k, each in enumerate(datasets, 1)}
    tables = {title: each.table for title, each in by_title.items()}
    for title, (changes, decimal) in common_reading(tables).items():
        if path := by_title[title].path:
            options = by_title[title].options.filled_with(changes)
            tables[title] = read_file(path, options, config.limits, decimal)
    return joined(tables)


@dataclass
class _Sources:
    asked: TrainingRequest
    rows: Table
    datasets: list[Dataset]
    held: Dataset | None
    start: Model | None
    n_held: int = 0

    def table(self) -> Table:
        return self.rows

    def holdout(self, expected: Expected, labels: Sequence[Value | None]) -> Table:
        assert self.held is not None
        self.n_held = (table := self.held.read_by(expected, labels)).n_rows
        return table

    def warm_start(self) -> Artifact:
        assert self.start is not None
        return self.start.artifact

    def origin(self) -> Origin:
        names = [each.name for each in self.datasets]
        request = {k: v for k, v in self.asked.as_given().items() if k != "warm_start"}
        return Origin(
            job="library",
            request=request | {"dataset": names if names[1:] else names[0]},
            warm_start=self.asked.warm_start,
            release=version("widemargin"),
            datasets=[each.record(each.n_rows) for each in self.datasets],
            holdout=self.held.record(self.n_held) if self.held else None,
        )
