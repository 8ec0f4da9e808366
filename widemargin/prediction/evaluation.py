"""A model against a dataset with targets."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.arrays import Flags, Ints
from solver.threads import Team
from widemargin.caller import reserve
from widemargin.errors import InvalidInput, Notice
from widemargin.features.reading import Readable
from widemargin.features.targets import NORMAL, NOVELTY_LABELS, Anomalies, Targets, read_targets
from widemargin.features.vocabulary import class_number
from widemargin.model.artifact import Artifact
from widemargin.model.loaded import Loaded
from widemargin.prediction import unseen
from widemargin.prediction.answer import predict
from widemargin.prediction.reading import encoded
from widemargin.prediction.schemas import EvaluateRequest, Evaluation
from widemargin.prediction.unseen import TrainingRows
from widemargin.quality.metrics import Focus, Scorer
from widemargin.quality.outcomes import Outcomes
from widemargin.quality.schemas import Metrics
from widemargin.quality.uncertainty import Jackknife
from widemargin.schemas import Label
from widemargin.tables import Table
from widemargin.tables.names import LABELS, listing, match_names

_BYTES_A_FIGURE = 48  # of a row and a class: its score and probability, and their copies
_FEW_UNFAMILIAR = 0.02  # any large dataset has some, and they do not move its figures


@dataclass(frozen=True)
class Answers:
    """A model's `values` for some `rows` and, if those have targets, the `outcomes`."""

    rows: Ints
    values: NDArray[Any]
    outcomes: Outcomes | None
    labels: list[Label]
    focus: Focus
    warnings: list[Notice]
    declined: Flags | None = None

    def take(self, wanted: Flags) -> "Answers":
        outcomes = self.outcomes and self.outcomes.take(wanted)
        declined = None if self.declined is None else self.declined[wanted]
        rows, values = self.rows[wanted], self.values[wanted]
        return replace(self, rows=rows, values=values, outcomes=outcomes, declined=declined)

    @property
    def positive(self) -> Label | None:
        return (
            None
            if self.focus.positive is None or not self.labels
            else self.labels[self.focus.positive]
        )

    @property
    def is_telling(self) -> bool:
        """With none of the model's labels among the rows, no figure would be its doing."""
        found = self.outcomes
        return found is not None and not 0 < found.classes <= found.truth.min()


def read_for(model: Loaded, read: Readable, request: EvaluateRequest) -> Table:
    facts, expected = model.artifact.facts, model.artifact.recipe.expected
    named = [facts.positive, facts.normal, request.positive, request.normal]
    return read(expected, [*(facts.classes or named)])


def answer_all(
    team: Team, model: Loaded, table: Table, request: EvaluateRequest, max_classes: int
) -> Answers:
    artifact = model.artifact
    targets, focus, warnings = _targets(artifact, table, request)
    rows = np.arange(table.n_rows) if targets is None else targets.rows
    reserve(_BYTES_A_FIGURE * len(rows) * len(model.labels))
    answer = predict(model, encoded(artifact.recipe, table, rows), team)
    if answer.unfamiliar and answer.unfamiliar.n_rows <= _FEW_UNFAMILIAR * len(rows):
        answer = replace(answer, unfamiliar=None)
    warnings = warnings + answer.warnings
    if targets is None:
        return Answers(rows, answer.prediction.values, None, [], focus, warnings)
    classes = len(artifact.facts.classes or []) or len(targets.labels)
    if len(targets.labels) > classes + max_classes:
        detail = f"The target has more than {max_classes:,} labels that the model has never seen."
        raise InvalidInput("too-many-classes", f"{detail} Is it the right dataset?")
    outcomes = Outcomes.of(answer.prediction, classes, rows, targets.values)
    values, declined = answer.prediction.values, answer.declined
    return Answers(rows, values, outcomes, targets.labels, focus, warnings, declined)


def evaluate(
    answers: Answers, trained: TrainingRows, table: Table, request: EvaluateRequest, name: str
) -> Evaluation:
    seen, doubts = trained.among(table, answers.rows, request)
    training_score, metrics = unseen.nearly_all(seen, answers.outcomes), Metrics()
    if seen.any() and not training_score:
        answers = answers.take(~seen)
    if answers.outcomes:
        metrics = Scorer(answers.outcomes, answers.focus).summary(answers.labels)
        if not answers.is_telling:
            metrics = Metrics(labels=metrics.labels, confusion_matrix=metrics.confusion_matrix)
    if trained.artifact.facts.task == "novelty":
        metrics.inside_share = float((answers.values > 0).mean())
    abstain = None
    if (found := answers.outcomes) and answers.declined is not None:
        abstain = Jackknife(found.rows, found.weights).answered(found, ~answers.declined)
    doubts += unseen.notices(seen, training_score, "the model")
    return Evaluation(
        model=name,
        n_rows=len(answers.rows),
        n_seen=int(seen.sum()),
        training_score=training_score,
        positive=answers.positive,
        metrics=metrics,
        abstain=abstain,
        warnings=table.warnings + answers.warnings + doubts,
    )


def _targets(
    artifact: Artifact, table: Table, request: EvaluateRequest
) -> tuple[Targets | None, Focus, list[Notice]]:
    facts, focus = artifact.facts, artifact.focus
    if facts.task != "novelty":
        Anomalies.refuse_normal(request.normal)
        if request.positive is not None:
            focus = Focus(class_number(facts.classes or [], request.positive, "positive"))
        targets = read_targets(
            table, artifact.recipe, facts.classes, request.target, request.labels
        )
        return targets, focus, targets.warnings

    asked = Anomalies.named(request.positive, request.normal)
    anomalies = asked or Anomalies.named(facts.positive, facts.normal)
    column = request.target or artifact.recipe.target or LABELS
    if not (asked or request.target or table.labels_apart or match_names([column], [*table.cells])):
        return None, focus, []
    targets = read_targets(
        table, artifact.recipe, anomalies or NOVELTY_LABELS, request.target, request.labels
    )
    if anomalies:
        return targets, focus, targets.warnings
    if len(targets.labels) == len(NOVELTY_LABELS):  # the labels are the model's own answers
        return targets, replace(focus, positive=NORMAL), targets.warnings
    detail = (
        f"The model answers 1 (normal) or -1, so {listing(targets.labels[2:])} cannot be scored. "
        "Name the anomalous label in `positive`, or the normal one in `normal`."
    )
    return None, focus, [Notice(code="unseen-label", detail=detail)]
