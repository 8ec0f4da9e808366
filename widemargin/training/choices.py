"""Settles all that a request leaves open about its table, and records each choice with its reason.

The result is a complete request, so that training itself has nothing left to guess.
"""

import math
from typing import Any

import numpy as np

from solver.settings import Task
from widemargin.config import LibraryConfig
from widemargin.errors import Choice, InvalidInput, Notice
from widemargin.features import Selection, evidence
from widemargin.features.meaning import FEW_ROWS
from widemargin.features.pretrained import Pretrained
from widemargin.features.selection import refuse_unknown
from widemargin.features.task import task_of
from widemargin.quality.metrics import FOR_REGRESSION, OF_PROBABILITIES
from widemargin.tables import Table
from widemargin.tables.names import fold, listing, show
from widemargin.training.column_choices import ROWS_TO_LEARN, ColumnChoices
from widemargin.training.inputs import choose
from widemargin.training.request import Scoring, TrainingRequest
from widemargin.training.splits import split
from widemargin.training.validation_checks import check_request, check_splits

_YES_OR_NO = [{"0", "1"}, {"-1", "1"}, {"false", "true"}, {"no", "yes"}, {"n", "y"}]
_ROWS_TO_CALIBRATE, _OF_A_CLASS_TO_CALIBRATE = 30, 5
_ENOUGH_SCORED, _ENOUGH_OF_A_CLASS = 900, 50  # held-out rows
_RARE = 0.15  # a class's share of the rows
_FALSE_ALARMS = 0.01
_MOST_IN_FOLDS, _HELD_OUT = 100_000, 10_000  # rows


class Choices:
    """`decided` has the fields to change in the request, and `defaults` those in its `params`."""

    def __init__(self, table: Table, asked: TrainingRequest) -> None:
        self._table, self._asked = table, asked
        self.decided: dict[str, Any] = {}
        self.defaults: dict[str, Any] = {}
        self.made: list[Choice] = []
        self.warnings: list[Notice] = []
        self._columns: ColumnChoices | None = None

    @property
    def request(self) -> TrainingRequest:
        return self._asked.changed(self.decided).with_params(self.defaults)

    def settle(self, max_classes: int, earlier_task: Task | None = None) -> Selection:
        """`earlier_task` is that of the model to start from."""
        self._task(earlier_task)
        self.request.params.refuse_conflicts(self.request.task)
        if self._asked.scaling == "learned" and (
            self.request.task == "novelty"
            or {self._asked.params.kernel, *self._asked.searched.get("kernel", ())} != {"laplacian"}
        ):
            detail = "scaling: `learned` needs a target, and the kernel `laplacian`."
            raise InvalidInput("conflicting-params", f"{detail} Name neither, and both are taken.")
        if self._has_columns:
            every = choose(self._table, self.request, max_classes, every_column=True)
            self._columns = ColumnChoices(self._table, self._asked, every, self.request.task)
            self.decided |= self._columns.decided
            self.made += self._columns.made
            self.warnings += self._columns.warnings
        selection = choose(self._table, self.request, max_classes)
        self._positive(selection)
        if selection.has_terms:
            self.defaults |= self._asked.params.for_text(self.request.task)
        if self._asked.abstain and "probability" not in self._asked.params.model_fields_set:
            self.defaults["probability"] = self.request.task == "classification"
        if self._asked.is_automatic:
            self._distance(selection)
            self._model(selection)
        elif self.request.task == "novelty" and not (self._asked.params.nu or self._asked.chooses):
            reason = "The request names the SVM, and this is the textbook's default."
            override = "Set `params.nu` to the share that may be flagged, or name no parameter."
            self.record("nu", "0.5: half of all normal rows are flagged", reason, override)
        selection = choose(self._table, self.request, max_classes)
        self._validation(selection)
        return selection

    def encoder(self, selection: Selection, config: LibraryConfig) -> Pretrained | None:
        name, listed = self._asked.text_model, config.text_models
        if name and not (config.takes_any_text_model or name in listed):
            cure = f"Name {listing(listed)}" if listed else "The operator has listed none"
            detail = f"text_model: {show(name)} is not in WIDEMARGIN_TEXT_MODELS. {cure}."
            raise InvalidInput("unknown-text-model", detail)
        if name and not selection.text:
            detail = "text_model: no column is learned from as text. Name one in `text`."
            raise InvalidInput("conflicting-params", detail)
        if name is None and listed and selection.text and self._asked.is_automatic:
            name, reason = listed[0], "It knows what words mean, so fewer examples are needed."
            self.record("text_model", name, reason, "Set `text_model`, or make it false.")
        return Pretrained.named(name) if name else None

    def record(self, subject: str, choice: str, reason: str, override: str) -> None:
        self.made.append(Choice(subject=subject, choice=choice, reason=reason, override=override))

    @property
    def _has_columns(self) -> bool:
        numbers = all(self._table.cells[name].type == "number" for name in self._table.row_columns)
        return self._asked.params.kernel != "precomputed" and not (self._table.is_bare and numbers)

    def _task(self, earlier: Task | None) -> None:
        asked, target = self._asked, self._asked.target or self._table.default_target
        refuse_unknown(self._table, {"target": [target]})
        if "task" in asked.model_fields_set or target is None:
            return
        task: Task
        if earlier:
            task, reason = earlier, "It is that of the `warm_start` model."
        elif found := _task_implied(asked):
            task, reason = found[0], f"The request has `{found[1]}`."
        elif self._table.is_bare and not asked.is_automatic:
            task, reason = "classification", "It is the textbook's default for a matrix."
        else:
            task, reason = task_of(self._table, target)
        self.decided["task"] = task
        self.record("task", task, reason, "Set `task`.")

    def _positive(self, selection: Selection) -> None:
        classes = selection.classes or []
        if self._asked.positive is not None or len(classes) != 2 or selection.y is None:
            return
        spelled = [fold(str(label)).removesuffix(".0") for label in classes]
        if {*spelled} in _YES_OR_NO:
            place, reason = spelled.index(max(spelled)), "It is the one that says yes."
        else:
            first, second = np.bincount(selection.y, selection.weights)
            place = int(second <= first)
            reason = "It is the rarer class." if first != second else "It is the later class."
        self.decided["positive"] = classes[place]
        self.record("positive", str(classes[place]), reason, "Set `positive`.")

    def _distance(self, selection: Selection) -> None:
        """The kernel stays open: each fit compares the learned distance with a plain one."""
        task, given = self.request.task, self._asked.params.model_fields_set
        if selection.has_terms and task == "classification":
            self.defaults["loss"] = "squared_hinge"  # worth two points from a few texts a class
        if task == "novelty" or selection.has_terms or len(selection.rows) < ROWS_TO_LEARN:
            return
        self.decided["scaling"] = "learned"
        self.defaults["loss"] = "squared_hinge"
        if task == "regression":
            self.defaults["epsilon"] = 0.0
        if selection.n_classes > 2 and not {"multiclass", "cells"} & given:
            self.defaults["multiclass"] = "ovr"

    def _model(self, selection: Selection) -> None:
        """What an automatic job does better than the textbook's defaults."""
        asked, request, y = self._asked, self.request, selection.y
        given = {*asked.params.model_fields_set, *asked.searched}
        if request.task == "novelty":
            if asked.search is None:
                self.defaults["nu"] = _FALSE_ALARMS
            if not (asked.search or asked.threshold or asked.params.false_alarms):
                self.defaults["false_alarms"] = _FALSE_ALARMS
                choice, reason = "1% of normal rows are flagged", "Anomalies are rare."
                self.record("false_alarms", choice, reason, "Set `params.false_alarms`.")
        elif request.task == "regression" and y is not None:
            if asked.target_scaling is None and y.min() > 0 and evidence.log_evens_out(y):
                self.decided["target_scaling"] = "log"
                reason = "The target is positive with a long upper tail, so errors are shares."
                self.record("target_scaling", "log", reason, "Set `target_scaling`.")
            if asked.floor is None and y.min() >= 0 and self.request.target_scaling != "log":
                self.decided["floor"] = 0.0
                reason = "The target is never negative."
                self.record("floor", "no prediction is below 0", reason, "Set `floor` to false.")
        elif y is not None:
            totals = np.bincount(y, selection.weights)
            if (
                asked.threshold
                and request.scaling != "learned"
                and "class_weight" not in given
                and totals.min() < _RARE * totals.sum()
            ):
                self.defaults["class_weight"] = "balanced"
                reason = "One class is rare, and without weights an SVM ranks its rows poorly."
                self.record("class_weight", "balanced", reason, "Set `params.class_weight`.")
            needs = (
                asked.threshold and asked.threshold.probability
            ) or asked.metric in OF_PROBABILITIES
            sizes = np.bincount(y)
            allows = len(y) >= _ROWS_TO_CALIBRATE and np.sort(sizes)[-2] >= _OF_A_CLASS_TO_CALIBRATE
            if (needs or allows) and "probability" not in given:
                self.defaults["probability"] = True

    def _validation(self, selection: Selection) -> None:
        """The best way to hold rows out that the rows allow."""
        asked, rows = self._asked, len(selection.rows)
        is_asked = self.request.scoring is not None
        if not is_asked:
            if not asked.is_automatic or asked.validation is False or selection.y is None:
                return
            if rows < FEW_ROWS:
                self.record("validation", "none", "There are too few rows.", "Set `validation`.")
                return
        for way, choice, reason, override in self._ways(selection, is_asked):
            request = self.request.changed({"validation": way})
            try:
                check_request(request, selection)
                splits = split(self._table, selection, request)
                check_splits(request, self._table, selection, splits)
            except InvalidInput as refusal:
                fault = refusal
                continue
            self.decided["validation"] = way
            if way or not is_asked:
                self.record("validation", choice, reason, override)
            if splits.n_copies:
                reason = f"{splits.n_copies:,} rows are copies, which would flatter the figures."
                self.record("copies", "held out with their originals", reason, "Remove the copies.")
            return
        if is_asked:
            raise fault
        self.record("validation", "none", "The rows cannot make folds.", "Set `validation`.")

    def _ways(
        self, selection: Selection, is_asked: bool
    ) -> list[tuple[dict[str, Any], str, str, str]]:
        """Changes to `validation`, best first, each with its choice, reason and override."""
        asked, rows = self._asked.validation or Scoring(), len(selection.rows)
        size = {"holdout": _HELD_OUT / rows} if rows > _MOST_IN_FOLDS and not is_asked else {}
        parts = (
            f"a holdout of {_HELD_OUT:,} rows"
            if size
            else "held-out rows"
            if is_asked
            else "5 folds"
        )
        shuffled = parts
        if not (size or is_asked) and (some := self._enough_folds(selection)) < 5:
            size, shuffled = {"folds": some, "share": 0.2}, f"{some} of 5 folds"
        is_learned = self._asked.search == "auto" and self.request.scaling == "learned"
        if is_learned and rows > _ENOUGH_SCORED and not asked.model_fields_set:
            size, shuffled = {"folds": 3}, "3 folds"  # a quarter of the time of five, nested
        # Among candidates so alike, accuracy would choose by its noise.
        ranks = (
            is_learned and selection.n_classes == 2 and not (asked.metric or self._asked.threshold)
        )
        metric = {"metric": "roc_auc"} if ranks else {}
        by_groups = size if "holdout" in size else {}
        ways: list[tuple[dict[str, Any], str, str, str]] = []
        found = self._columns if isinstance(asked.holdout, float | None) else None
        is_open = not (asked.time or asked.group)
        if found and is_open and "time" not in asked.model_fields_set and (time := found.time):
            reason = "The model will be asked about later rows than it has learned from."
            ways.append(({"time": time}, f"forward in {show(time)}", reason, _off("time")))
        if found and is_open and "group" not in asked.model_fields_set and (group := found.group):
            choice = f"{parts}, by whole groups of {show(group)}"
            reason = "Rows that share this id are alike, and the model will meet new ones."
            ways.append((by_groups | {"group": group}, choice, reason, _off("group")))
        reason = "A model's worth shows on rows that it has not seen."
        ways.append((size, f"{shuffled}, shuffled", reason, "Set `validation`, or make it false."))
        return [(way | metric, what, why, how) for way, what, why, how in ways]

    def _enough_folds(self, selection: Selection) -> int:
        """Of five. Each is a whole fit, so none is made without need."""
        if selection.y is None or self.request.task == "novelty":
            return 5
        # Many classes have a figure of their own each, which no job's headline rests on.
        rarest = np.bincount(selection.y).min() if 0 < selection.n_classes <= 10 else np.inf
        return math.ceil(5 * max(_ENOUGH_SCORED / len(selection.y), _ENOUGH_OF_A_CLASS / rarest))


def _off(field: str) -> str:
    return f"Set `validation.{field}` to another column, or to false."


def _task_implied(asked: TrainingRequest) -> tuple[Task, str] | None:
    """By a field that only one task has."""
    given = {*asked.params.model_dump(exclude_defaults=True), *asked.searched}
    given |= {name for name in asked.model_fields_set if getattr(asked, name) is not None}
    for name in (
        "positive",
        "threshold",
        "abstain",
        "labels",
        "class_weight",
        "probability",
        "margin",
        "multiclass",
    ):
        if name in given:
            return "classification", name
    if metric := asked.validation and asked.validation.metric:
        return "regression" if metric in FOR_REGRESSION else "classification", "validation.metric"
    return next(
        (("regression", name) for name in ("epsilon", "target_scaling", "floor") if name in given),
        None,
    )
