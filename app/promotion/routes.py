from typing import Any

from app.datasets import reading as datasets
from app.models import aliases
from app.models.lineage import training_rows
from app.models.routes import AliasName, Cache, ModelName
from app.prediction.routes import Predicting
from app.promotion.schemas import Alias, AliasTarget, Move
from app.web.bodies import router
from app.web.context import Configuration, Database, Paged
from app.web.replies import problems
from widemargin.errors import Conflict, InvalidInput
from widemargin.prediction.comparison import compare
from widemargin.prediction.schemas import Comparison, ComparisonRequest
from widemargin.prediction.unseen import FEWEST_ROWS
from widemargin.schemas import Page

routes = router("/v1", "Promotion")
routes.responses |= problems(404)


@routes.post("/comparisons")
def compare_models(
    body: ComparisonRequest,
    database: Database,
    cache: Cache,
    predictor: Predicting,
    config: Configuration,
) -> Comparison:
    """Compare two versions on the rows that neither was trained on"""
    pair = [*map(cache.get, body.models)]
    source, read = datasets.for_models(database, body.dataset, predictor.limits)
    trained = [training_rows(database, model, source) for model in pair]
    found = compare(predictor.team, pair, trained, read, body, config.max_classes)
    return found.model_copy(update={"dataset": source[0] if isinstance(source, list) else None})


@routes.put("/models/{name}/aliases/{alias}", responses=problems(409))
def set_alias(
    name: ModelName,
    alias: AliasName,
    target: AliasTarget,
    database: Database,
    cache: Cache,
    predictor: Predicting,
    config: Configuration,
) -> Alias:
    """Point an alias at a version, to promote it or to roll back

    With `if_better_on`, it moves only if the whole interval is on the version's side, on rows
    that neither version was trained on. Else the reply is 409 with the `comparison`, or 422 if too
    few such rows remain. An alias that is new has no holder to beat.
    """
    aliases.check_name(alias)
    with database.connect() as connection:
        holder = aliases.holder(connection, name, alias)
    comparison = None
    if target.if_better_on is not None and holder != target.version:
        # Against itself, a first version still shows that the dataset and the metric will do.
        pair = [f"{name}@{holder or target.version}", f"{name}@{target.version}"]
        asked = ComparisonRequest(models=pair, dataset=target.if_better_on, metric=target.metric)
        found = compare_models(asked, database, cache, predictor, config)
        comparison = found if holder else None
    if comparison and (comparison.training_score or comparison.n_rows < FEWEST_ROWS):
        raise _too_few(comparison)
    if comparison and comparison.better != comparison.models[1]:
        raise _not_better(comparison)
    with database.begin() as connection:
        record = _record(comparison) if comparison else None
        previous = aliases.move(connection, name, alias, target.version, record, target.if_held_by)
        if target.if_better_on is not None and previous not in (holder, target.version):
            detail = f"{name}@{alias} was moved during the comparison. Send the request again."
            raise Conflict("alias-moved", detail)
    cache.refresh()
    return Alias(name=name, alias=alias, version=target.version, comparison=comparison)


def _record(found: Comparison) -> dict[str, Any]:
    """History outlives the dataset, whose values the warnings may quote."""
    return found.model_dump(mode="json") | {"warnings": []}


def _too_few(found: Comparison) -> InvalidInput:
    holder, rival = found.models
    return InvalidInput(
        "too-few-unseen-rows",
        f"if_better_on: too few rows remain to judge by. Of the dataset's rows, {found.n_seen:,} "
        f"have to be taken for training rows of {holder} or {rival}, and {found.n_copies:,} are "
        f"copies. The alias stays. Name a dataset of at least {FEWEST_ROWS} distinct rows, of "
        "every class, that neither was trained on. To move it regardless, leave out "
        "`if_better_on`.",
    )


def _not_better(found: Comparison) -> Conflict:
    (holder, rival), (low, high) = found.models, found.interval
    verdict = "is worse than" if found.better else "is not clearly better than"
    return Conflict(
        "not-better",
        f"{rival} {verdict} {holder}: their {found.metric} is {found.scores[1]:.4g} and "
        f"{found.scores[0]:.4g}, and the difference lies between {low:.3g} and {high:.3g} (p = "
        f"{found.p_value:.2g}, on {found.n_rows:,} unseen rows). The "
        "alias stays. To move it regardless, leave out `if_better_on`.",
        comparison=found.model_dump(mode="json"),
    )


@routes.get("/models/{name}/aliases/{alias}/history")
def list_moves(name: ModelName, alias: AliasName, database: Database, paging: Paged) -> Page[Move]:
    """List an alias's moves, newest first"""
    with database.connect() as connection:
        rows, total = aliases.history(connection, name, alias, paging)
    return Page(items=[*map(Move.model_validate, rows)], total=total)
