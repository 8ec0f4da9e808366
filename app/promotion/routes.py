from app.errors import Conflict
from app.models import aliases
from app.models.routes import AliasName, Cache, ModelName
from app.prediction.routes import Predicting
from app.promotion.comparison import compare
from app.promotion.schemas import Alias, AliasTarget, Comparison, ComparisonRequest, Move
from app.schemas import Page
from app.web.bodies import router
from app.web.context import Configuration, Database, Paged
from app.web.replies import problems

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
    """Compare two versions on the same rows"""
    return compare(database, predictor, [*map(cache.get, body.models)], body, config.max_classes)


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

    With `if_better_on`, it moves only if the whole interval is on the version's side. Else the
    reply is 409, with the `comparison`. An alias that is new has no holder to beat.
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
    if comparison and comparison.better != comparison.models[1]:
        raise _not_better(comparison)
    with database.begin() as connection:
        record = comparison.model_dump(mode="json") if comparison else None
        previous = aliases.move(connection, name, alias, target.version, record)
        if target.if_better_on is not None and previous not in (holder, target.version):
            detail = f"{name}@{alias} was moved during the comparison. Send the request again."
            raise Conflict("alias-moved", detail)
    cache.forget_references()
    return Alias(name=name, alias=alias, version=target.version, comparison=comparison)


def _not_better(found: Comparison) -> Conflict:
    (holder, rival), (low, high) = found.models, found.interval
    verdict = "is worse than" if found.better else "is not clearly better than"
    return Conflict(
        "not-better",
        f"{rival} {verdict} {holder}: their {found.metric} is {found.scores[1]:.4g} and "
        f"{found.scores[0]:.4g}, and the difference lies between {low:.3g} and {high:.3g}. The "
        "alias stays. To move it regardless, leave out `if_better_on`.",
        comparison=found.model_dump(mode="json"),
    )


@routes.get("/models/{name}/aliases/{alias}/history")
def list_moves(name: ModelName, alias: AliasName, database: Database, paging: Paged) -> Page[Move]:
    """List an alias's moves, newest first"""
    with database.connect() as connection:
        rows, total = aliases.history(connection, name, alias, paging)
    return Page(items=[*map(Move.model_validate, rows)], total=total)
