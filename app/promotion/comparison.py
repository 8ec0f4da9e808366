"""Two versions on the same rows. Their errors are paired, so small differences show."""

from typing import get_args

import numpy as np
import sqlalchemy as sa

from app.datasets import service as datasets
from app.errors import InvalidInput, Notice
from app.models.cache import Loaded
from app.models.schemas import ModelFacts
from app.prediction.evaluation import examine
from app.prediction.service import Predictor
from app.promotion.schemas import Comparison, ComparisonRequest
from app.quality.metrics import LOWER_IS_BETTER, Focus, Scorer
from app.quality.schemas import USUAL_METRICS, Metric
from app.quality.uncertainty import Jackknife
from app.tables import Table
from app.tables.names import listing, show
from solver.arrays import Ints


def compare(
    database: sa.Engine,
    predictor: Predictor,
    pair: list[Loaded],
    request: ComparisonRequest,
    max_classes: int,
) -> Comparison:
    facts = [model.artifact.facts for model in pair]
    request = _on_common_terms(request, *facts)
    ids, table = datasets.resolve(database, request.dataset, predictor.limits)
    exams = [examine(predictor, model, table, request, max_classes) for model in pair]
    goals = [each.threshold.request for each in facts[::-1] if each.threshold]
    costs = next((goal.cost for goal in goals if goal.cost), None)
    scorers, warnings = [], list(table.warnings)
    for model, exam in zip(pair, exams, strict=True):
        if exam.outcomes is None or not exam.is_telling:
            why = [each.detail for each in exam.warnings if each.code == "unseen-label"]
            detail = f"The dataset has no labels that {model.reference} can be scored by."
            raise InvalidInput("no-target", " ".join([detail, *why]))
        positive = exam.focus.positive if all(each.positive is not None for each in exams) else None
        scorers.append(
            Scorer(exam.outcomes, Focus(positive, costs if positive is not None else None))
        )
        warnings += [
            Notice(code=each.code, detail=f"{model.reference}: {each.detail}")
            for each in exam.warnings
        ]
    metric, rows = request.metric or _usual_metric(*facts), scorers[0].outcomes.rows
    figures = [scorer.summary(most_labels=0).model_dump() for scorer in scorers]
    usable = [name for name in get_args(Metric) if all(name in each for each in figures)]
    if metric not in usable:
        detail = (
            f"metric: these models have no {metric} on these rows. Use {listing(usable, most=20)}."
        )
        raise InvalidInput("invalid-metric", detail)
    scores = [each[metric] for each in figures]
    units = _units(table, rows, request.group, facts)
    interval = Jackknife(units, np.ones(len(rows))).paired_interval(scorers[0], scorers[1], metric)
    if interval is None:
        detail = "The dataset has too few rows, or groups, to tell two models apart. Send more."
        raise InvalidInput("too-few-rows", detail)
    differs = interval[0] > 0 or interval[1] < 0
    better = pair[(interval[0] > 0) != (metric in LOWER_IS_BETTER)].reference if differs else None
    return Comparison(
        models=[model.reference for model in pair],
        dataset=ids[0] if ids else None,
        n_rows=len(rows),
        metric=metric,
        positive=None if scorers[1].focus.positive is None else exams[1].positive,
        scores=scores,
        difference=scores[1] - scores[0],
        interval=interval,
        better=better,
        warnings=list(dict.fromkeys(warnings)),
    )


def _on_common_terms(request: ComparisonRequest, a: ModelFacts, b: ModelFacts) -> ComparisonRequest:
    """Both are asked about one target and one class, whatever each was trained to report on."""
    if a.task != b.task:
        detail = f"One model is for {a.task}, and the other for {b.task}. Compare like with like."
        raise InvalidInput("incomparable-models", detail)
    if a.target and b.target and a.target != b.target and request.target is None:
        detail = f"One model predicts {show(a.target)}, and the other {show(b.target)}."
        raise InvalidInput(
            "incomparable-models", f"{detail} To score both on one, name it in `target`."
        )
    if request.positive is not None or request.normal is not None:
        return request
    leader = b if b.positive is not None or b.normal is not None else a
    shared = all(not each.classes or leader.positive in each.classes for each in (a, b))
    terms = {"positive": leader.positive if shared else None, "normal": leader.normal}
    return request.model_copy(update=terms)


def _usual_metric(a: ModelFacts, b: ModelFacts) -> Metric:
    """Recall or precision alone can be won by flagging every row, or hardly any."""
    validation = b.validation or a.validation
    if validation is None:
        return USUAL_METRICS[b.task]
    return "f1" if validation.metric in ("recall", "precision") else validation.metric


def _units(table: Table, rows: Ints, group: str | None, facts: list[ModelFacts]) -> Ints:
    if group is not None and group not in table:
        detail = (
            f"`group` names {show(group)}, but the dataset has {listing(table.cells, most=20)}."
        )
        raise InvalidInput("unknown-column", detail)
    known = [each.validation.group for each in facts[::-1] if each.validation]
    group = next((name for name in (group, *known) if name and name in table), None)
    if group is None or table.column(group).type == "vector":
        return rows
    codes = table.column(group).coded()[0][rows]
    return np.where(codes < 0, -1 - rows, codes)  # a row with no group stands alone
