"""Versions and aliases in the database. Every change counts up `REVISION`, which caches watch."""

import io
import re
from typing import Any

import sqlalchemy as sa

from app.db import blobs
from app.db.engine import count_up, new_id, page, upsert
from app.db.tables import aliases, model_names, models, now
from app.errors import Conflict, InvalidInput, NotFound
from app.models.schemas import ModelFacts, ModelVersion
from app.schemas import NAME_PATTERN, Page, Paging

REVISION = "models"

_REFERENCE = re.compile(f"({NAME_PATTERN})(?:@({NAME_PATTERN}))?")
_TEMPORARY_SECONDS = 3600


def add(
    connection: sa.Connection, name: str, facts: ModelFacts, content: bytes, temporary: bool = False
) -> str:
    """Store the next version, and return its reference."""
    model_id = new_id("model")
    blobs.write(connection, model_id, io.BytesIO(content))
    first, following = {"name": name, "last_version": 1}, model_names.c.last_version + 1
    version = upsert(connection, model_names, first, last_version=following).last_version
    row = {"id": model_id, "name": name, "version": version, "temporary": temporary}
    connection.execute(models.insert().values(**row, description=facts.model_dump(mode="json")))
    count_up(connection, REVISION)
    return f"{name}@{version}"


def find(connection: sa.Connection, reference: str) -> Any:
    """The row of `name`, `name@latest`, `name@3` or `name@alias`.

    A temporary version is the latest only of a name that has no other kind.
    """
    parts = _REFERENCE.fullmatch(reference)
    name, which = parts.groups("latest") if parts else ("", "latest")
    query = models.select().where(models.c.name == name)
    query = query.order_by(models.c.temporary, models.c.version.desc())
    if which.isdigit():
        query = query.where(models.c.version == min(int(which), 2**31 - 1))
    elif which != "latest":
        pointed = sa.select(aliases.c.model_id).where(
            aliases.c.name == name, aliases.c.alias == which
        )
        query = query.where(models.c.id.in_(pointed))
    if row := connection.execute(query.limit(1)).first():
        return row
    where = f"/v1/models/{name}/versions" if which != "latest" else "/v1/models"
    detail = f"There is no model {reference[:220]!r}. GET {where} lists what there is."
    raise NotFound("model-not-found", detail)


def describe(connection: sa.Connection, row: Any) -> ModelVersion:
    names = sa.select(aliases.c.alias).where(aliases.c.model_id == row.id).order_by(aliases.c.alias)
    own = {"name": row.name, "version": row.version, "created_at": row.created_at}
    return ModelVersion(**row.description, **own, aliases=list(connection.scalars(names)))


def listing(
    connection: sa.Connection, paging: Paging, name: str | None = None
) -> Page[ModelVersion]:
    """The newest version of every name, or every version of one."""
    query = models.select().order_by(models.c.created_at.desc(), models.c.version.desc())
    if name is None:
        other = models.alias()
        newer = sa.exists().where(other.c.name == models.c.name, other.c.version > models.c.version)
        query = query.where(~newer.where(~other.c.temporary), ~models.c.temporary)
    else:
        query = query.where(_beside(find(connection, name)))
    rows, total = page(connection, query, paging.slice)
    return Page(items=[describe(connection, row) for row in rows], total=total)


def versions(connection: sa.Connection, name: str) -> list[int]:
    query = sa.select(models.c.version).where(_beside(find(connection, name)))
    return list(connection.scalars(query.order_by(models.c.version)))


def _beside(latest: Any) -> sa.ColumnElement[bool]:
    return sa.and_(models.c.name == latest.name, models.c.temporary == latest.temporary)


def delete(connection: sa.Connection, reference: str) -> None:
    count_up(connection, REVISION)  # first, so that no alias moves here meanwhile
    model = describe(connection, row := find(connection, reference))
    if model.aliases:
        raise Conflict(
            "model-has-alias",
            f"{model.name}@{model.version} is pointed at by {', '.join(model.aliases)}. Move or "
            "delete the alias first.",
        )
    blobs.delete(connection, [row.id])


def set_alias(connection: sa.Connection, name: str, alias: str, version: int) -> None:
    if alias.lower() == "latest" or alias.isdigit():
        detail = f"{alias!r} already means a version. Choose a word, such as `champion`."
        raise InvalidInput("reserved-alias", detail)
    count_up(connection, REVISION)
    model_id = find(connection, f"{name}@{version}").id
    row = {"name": name, "alias": alias, "model_id": model_id}
    upsert(connection, aliases, row, model_id=model_id)


def delete_alias(connection: sa.Connection, name: str, alias: str) -> None:
    count_up(connection, REVISION)
    statement = aliases.delete().where(aliases.c.name == name, aliases.c.alias == alias)
    if not connection.execute(statement).rowcount:
        detail = f"There is no alias {name}@{alias}. GET /v1/models/{name}/versions lists them."
        raise NotFound("alias-not-found", detail)


def purge_temporary(connection: sa.Connection) -> None:
    expired = models.c.temporary & (models.c.created_at < now() - _TEMPORARY_SECONDS)
    unnamed = ~sa.exists().where(aliases.c.model_id == models.c.id)
    if blobs.delete(connection, sa.select(models.c.id).where(expired, unnamed)):
        count_up(connection, REVISION)
