from typing import Annotated

from fastapi import Depends, Path, Query
from pydantic import Field

from app.models import aliases, removal, service
from app.models.cache import ModelCache, Version
from app.web.bodies import AT_ONCE, router
from app.web.context import Database, Paged, part
from app.web.replies import problems
from widemargin.features import Input
from widemargin.model import inspection
from widemargin.model.schemas import (
    Boundary,
    BoundaryQuery,
    Cleaned,
    CleanUp,
    HeldOutQuery,
    HeldOutRow,
    ModelVersion,
    SupportQuery,
    SupportVector,
    Tradeoff,
    Weight,
)
from widemargin.schemas import NAME_PATTERN, Page, TaggedPaging

routes = router("/v1/models", "Models")
removals = router("/v1/models", "Removal")
routes.responses |= problems(404)
removals.responses |= problems(404)

_EXAMPLE = {"example": "three-points"}
Cache = Annotated[ModelCache, part("models")]
_FORMS = "`name` (the newest), `name@3` or `name@alias`."
Reference = Annotated[str, Path(description=_FORMS, json_schema_extra=_EXAMPLE)]
# With the example of a model that no other example needs, and no alias protects.
Spare = Annotated[str, Path(description=_FORMS, json_schema_extra={"example": "from-libsvm"})]
Tagged = Annotated[TaggedPaging, Query()]
ModelName = Annotated[str, Path(pattern=f"^{NAME_PATTERN}$", json_schema_extra=_EXAMPLE)]
AliasName = Annotated[
    str, Path(pattern=f"^{NAME_PATTERN}$", json_schema_extra={"example": "champion"})
]


async def _loaded(ref: Reference, cache: Cache) -> Version:
    return await cache.fetch(ref)


Stored = Annotated[Version, Depends(_loaded)]


class ListedModel(ModelVersion):
    all_aliases: dict[str, int] = Field(description="Every alias of its name, with its version.")


@routes.get("")
def list_models(database: Database, paging: Tagged) -> Page[ListedModel]:
    """List the newest version of every model"""
    with database.connect() as connection:
        newest = service.listing(connection, paging)
        held = aliases.of_names(connection, [each.name for each in newest.items])
    items = [ListedModel(**dict(each), all_aliases=held[each.name]) for each in newest.items]
    return Page(items=items, total=newest.total)


@routes.get("/{ref}")
def get_model(ref: Reference, database: Database) -> ModelVersion:
    """Describe a model, with its certificate"""
    with database.connect() as connection:
        return service.describe(connection, service.find(connection, ref))


@routes.get("/{name}/versions")
def list_versions(name: ModelName, database: Database, paging: Tagged) -> Page[ModelVersion]:
    """List a model's versions, newest first"""
    with database.connect() as connection:
        return service.listing(connection, paging, name)


@routes.get("/{ref}/inputs")
def list_inputs(model: Stored, paging: Paged) -> Page[Input]:
    """List the columns that a model takes, with their types, categories and fill values"""
    columns = model.artifact.recipe.columns
    return Page(items=[column.describe() for column in columns[paging.slice]], total=len(columns))


@routes.get("/{ref}/boundaries")
def list_boundaries(model: Stored, paging: Paged) -> Page[Boundary]:
    """List the boundaries: one for each pair of classes"""
    return inspection.boundaries(model.artifact, paging)


@routes.get("/{ref}/weights")
def list_weights(model: Stored, query: Annotated[BoundaryQuery, Query()]) -> Page[Weight]:
    """List a linear model's weights, largest effect first"""
    return inspection.weights(model.artifact, query)


@routes.get("/{ref}/support-vectors")
def list_support_vectors(
    model: Stored, query: Annotated[SupportQuery, Query()]
) -> Page[SupportVector]:
    """List the training rows that hold the boundaries up

    `sort=slack` puts those furthest on the wrong side first. For likely wrong labels, /held-out is
    the better guide, since a model bends towards the rows that it is trained on.
    """
    return inspection.support_vectors(model.artifact, query, model.dataset_rows)


@routes.get("/{ref}/held-out")
def list_held_out(model: Stored, query: Annotated[HeldOutQuery, Query()]) -> Page[HeldOutRow]:
    """List what validation predicted for each row that it held out

    `sort=wrong` puts the likeliest wrong labels first.
    """
    return inspection.held_out(model.artifact, query)


@routes.get("/{ref}/precision-recall")
def list_tradeoffs(model: Stored, paging: Paged) -> Page[Tradeoff]:
    """List the held-out precision at each hundredth of recall

    To serve one of these points, train again with its recall in `threshold`.
    """
    return inspection.tradeoffs(model.artifact, paging)


@removals.delete(
    "/{name}/aliases/{alias}", status_code=204, responses=problems(409), dependencies=AT_ONCE
)
def delete_alias(
    name: ModelName,
    alias: AliasName,
    database: Database,
    cache: Cache,
    if_held_by: Annotated[int | None, Query(ge=0, description=aliases.IF_HELD_BY)] = None,
) -> None:
    """Delete an alias"""
    with database.begin() as connection:
        aliases.move(connection, name, alias, None, if_held_by=if_held_by)
    cache.refresh()


@removals.delete("/{ref}", status_code=204, responses=problems(409), dependencies=AT_ONCE)
def delete_model(ref: Spare, database: Database, cache: Cache) -> None:
    """Delete one version, unless an alias points at it

    A bare name is refused if it has several versions. To delete more than one,
    use DELETE /v1/models/{name}/versions.
    """
    with database.begin() as connection:
        removal.delete(connection, ref)
    cache.refresh()


@removals.delete("/{name}/versions")
def clean_up(
    name: ModelName, asked: Annotated[CleanUp, Query()], database: Database, cache: Cache
) -> Cleaned:
    """Delete a model's old versions, or all of them

    Versions with an alias stay, unless `aliased` is set. So `keep=0&aliased=true` deletes the whole
    name. A version that a batch is scoring with always stays.
    """
    with database.begin() as connection:
        cleaned = removal.clean_up(connection, name, asked)
    cache.refresh()
    return cleaned
