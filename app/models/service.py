"""Versions in the database. Every change counts up `REVISION`, which caches watch."""

import io
import re
from typing import Any

import sqlalchemy as sa

from app.db import blobs, tags
from app.db.engine import count_up, new_id, page, upsert
from app.db.tables import aliases, model_names, models
from widemargin.errors import NotFound
from widemargin.model.schemas import ModelFacts, ModelVersion
from widemargin.schemas import NAME_PATTERN, Page, TaggedPaging

REVISION = "models"

_REFERENCE = re.compile(f"({NAME_PATTERN})(?:@({NAME_PATTERN}))?")


def add(
    connection: sa.Connection, name: str, facts: ModelFacts, content: bytes, temporary: bool = False
) -> Any:
    """Store the next version, and return its row."""
    model_id = new_id("model")
    blobs.write(connection, model_id, io.BytesIO(content))
    first, following = {"name": name, "last_version": 1}, model_names.c.last_version + 1
    version = upsert(connection, model_names, first, last_version=following).last_version
    row = {"id": model_id, "name": name, "version": version, "temporary": temporary}
    row |= {"description": facts.model_dump(mode="json"), "tags": tags.stored(facts.tags)}
    added = connection.execute(models.insert().values(row).returning(models)).one()
    count_up(connection, REVISION)
    return added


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


def references(connection: sa.Connection, ids: list[str]) -> dict[tuple[str | None, str], str]:
    """Every reference to these versions, under its workspace, with the version's id."""
    other = models.alias()
    newest = sa.select(other.c.id).filter_by(name=models.c.name, workspace=models.c.workspace)
    newest = newest.order_by(other.c.temporary, other.c.version.desc()).limit(1)
    query = sa.select(*models.c["id", "workspace", "name", "version"], aliases.c.alias)
    query = query.add_columns(newest.scalar_subquery().label("newest")).outerjoin(aliases)
    found = {}
    for row in connection.execute(query.where(models.c.id.in_(ids))):
        endings = [f"@{row.version}", f"@{row.alias or row.version}"]
        for ending in endings + ["", "@latest"] * (row.id == row.newest):
            found[row.workspace, row.name + ending] = row.id
    return found


def describe(connection: sa.Connection, row: Any) -> ModelVersion:
    names = sa.select(aliases.c.alias).where(aliases.c.model_id == row.id).order_by(aliases.c.alias)
    own = {"name": row.name, "version": row.version, "created_at": row.created_at}
    return ModelVersion(**row.description, **own, aliases=list(connection.scalars(names)))


def listing(
    connection: sa.Connection, paging: TaggedPaging, name: str | None = None
) -> Page[ModelVersion]:
    """The newest version of every name, or every version of one, among those with the tags."""
    query = models.select().order_by(models.c.created_at.desc(), models.c.version.desc())
    query = query.where(*tags.having(models.c.tags, paging.tag))
    if name is None:
        other = models.alias()
        newer = sa.exists().where(other.c.name == models.c.name, other.c.version > models.c.version)
        newer = newer.where(~other.c.temporary, *tags.having(other.c.tags, paging.tag))
        query = query.where(~newer, ~models.c.temporary)
    else:
        query = query.where(_beside(find(connection, name)))
    rows, total = page(connection, query, paging.slice)
    return Page(items=[describe(connection, row) for row in rows], total=total)


def versions(connection: sa.Connection, name: str) -> list[int]:
    query = sa.select(models.c.version).where(_beside(find(connection, name)))
    return list(connection.scalars(query.order_by(models.c.version)))


def _beside(latest: Any) -> sa.ColumnElement[bool]:
    return sa.and_(models.c.name == latest.name, models.c.temporary == latest.temporary)
