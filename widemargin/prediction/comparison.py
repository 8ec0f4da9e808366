"""Two versions on the rows that neither saw. Their errors are paired, so small differences show."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from solver.arrays import Ints
from solver.threads import Team
from widemargin.errors import InvalidInput, Notice
from widemargin.features.reading import Readable
from widemargin.model.loaded import Loaded
from widemargin.model.schemas import ModelFacts
from widemargin.prediction import unseen
from widemargin.prediction.evaluation import Answers, answer_all, read_for
from widemargin.prediction.schemas import Comparison, ComparisonRequest
from widemargin.prediction.unseen import TrainingRows
from widemargin.quality import paired
from widemargin.quality.fingerprints import Fingerprints
from widemargin.quality.metrics import LOWER_IS_BETTER, Focus, Scorer
from widemargin.quality.schemas import USUAL_METRICS, Metric
from widemargin.tables import Table
from widemargin.tables.names import listing, show


def compare(
    team: Team,
    pair: Sequence[Loaded],
    trained: list[TrainingRows],
    read: Readable,
    request: ComparisonRequest,
    max_classes: int,
) -> Comparison:
    facts = [model.artifact.facts for model in pair]
    request = _on_common_terms(request, *facts)
    tables = [read_for(model, read, request) for model in pair]
    answers = [
        answer_all(team, model, table, request, max_classes)
        for model, table in zip(pair, tables, strict=True)
    ]
    for model, each in zip(pair, answers, strict=True):
        if not each.is_telling:
            why = [notice.detail for notice in each.warnings if notice.code == "unseen-label"]
            detail = f"The dataset has no labels that {model.reference} can be scored by."
            raise InvalidInput("no-target", " ".join([detail, *why]))
    rows, warnings = answers[0].rows, tables[0].warnings + tables[1].warnings
    if not np.array_equal(rows, answers[1].rows):
        detail = "The two models find different rows in the dataset. Upload it with `header`."
        raise InvalidInput("incomparable-models", f"{detail} Or with the `missing` of both.")
    seen, copies = np.zeros(len(rows), bool), np.ones(len(rows), bool)
    for model, known, each, table in zip(pair, trained, answers, tables, strict=True):
        own, doubts = known.among(table, rows, request)
        seen |= own
        warnings += [
            Notice(code=notice.code, detail=f"{model.reference}: {notice.detail}")
            for notice in each.warnings + doubts
        ]
        # Rows that either model can tell apart are no copies.
        prints = Fingerprints.of(model.artifact.recipe, table, rows, request.target, request.labels)
        copies &= prints[1].copies()
    training_score = unseen.nearly_all(seen, answers[0].outcomes)
    left_out = seen & (not training_score)
    if (copies | left_out).all():
        copies[:] = False
    answers = [each.take(~(left_out | copies)) for each in answers]
    scorers, rows = _scorers(answers, facts), answers[0].rows
    metric = request.metric or _usual_metric(*facts)
    scores = _scores(scorers, metric)
    found = paired.difference(*scorers, metric, _units(table, rows, request.group, facts))
    if found is None:
        detail = "The dataset has too few rows, or groups, to tell two models apart. Send more."
        raise InvalidInput("too-few-rows", detail)
    differs = found.p_value < paired.LEVEL and not training_score
    return Comparison(
        models=[model.reference for model in pair],
        dataset=None,
        n_rows=len(rows),
        n_seen=int(seen.sum()),
        n_copies=int((copies & ~left_out).sum()),
        training_score=training_score,
        metric=metric,
        positive=None if scorers[1].focus.positive is None else answers[1].positive,
        scores=scores,
        difference=found.value,
        interval=found.interval,
        p_value=found.p_value,
        better=pair[(found.value > 0) != (metric in LOWER_IS_BETTER)].reference
        if differs
        else None,
        warnings=[
            *dict.fromkeys(warnings),
            *unseen.notices(seen, training_score, "one version or both"),
        ],
    )


def _scorers(answers: list[Answers], facts: list[ModelFacts]) -> tuple[Scorer, Scorer]:
    goals = [each.threshold.request for each in facts[::-1] if each.threshold]
    costs = next((goal.cost for goal in goals if goal.cost), None)
    has_positive = all(each.positive is not None for each in answers)
    a, b = (
        Scorer(each.outcomes, Focus(each.focus.positive, costs) if has_positive else Focus())
        for each in answers
        if each.outcomes
    )
    return a, b


def _scores(scorers: tuple[Scorer, Scorer], metric: Metric) -> list[float]:
    figures = [scorer.summary(most_labels=0).model_dump() for scorer in scorers]
    usable = [name for name in get_args(Metric) if all(name in each for each in figures)]
    if metric not in usable:
        detail = (
            f"metric: these models have no {metric} on these rows. Use {listing(usable, most=20)}."
        )
        raise InvalidInput("invalid-metric", detail)
    return [each[metric] for each in figures]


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
