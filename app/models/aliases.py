"""Aliases, and the record of their moves."""

from typing import Any

import sqlalchemy as sa

from app.db.engine import count_up, page, upsert
from app.db.tables import alias_moves, aliases, models
from app.models.service import REVISION, find
from widemargin.errors import Conflict, InvalidInput, NotFound
from widemargin.schemas import Paging

IF_HELD_BY = "Change it only while this version holds it, or with 0 while none does. Else 409."


def check_name(alias: str) -> None:
    if alias.lower() == "latest" or alias.isdigit():
        detail = f"{alias!r} already means a version. Choose a word, such as `champion`."
        raise InvalidInput("reserved-alias", detail)


def holder(connection: sa.Connection, name: str, alias: str) -> int | None:
    query = sa.select(models.c.version).join(aliases, aliases.c.model_id == models.c.id)
    query = query.where(aliases.c.name == name, aliases.c.alias == alias)
    version: int | None = connection.scalar(query)
    return version


def of_names(connection: sa.Connection, names: list[str]) -> dict[str, dict[str, int]]:
    """For each name, the version of each of its aliases."""
    query = sa.select(aliases.c.name, aliases.c.alias, models.c.version).order_by(aliases.c.alias)
    query = query.join(models, aliases.c.model_id == models.c.id).where(aliases.c.name.in_(names))
    found: dict[str, dict[str, int]] = {name: {} for name in names}
    for name, alias, version in connection.execute(query):
        found[name][alias] = version
    return found


def move(
    connection: sa.Connection,
    name: str,
    alias: str,
    version: int | None,
    comparison: dict[str, Any] | None = None,
    if_held_by: int | None = None,
) -> int | None:
    """To no version, it is deleted. Returns the one that held it."""
    count_up(connection, REVISION)  # first, since its lock puts all moves and deletions in turn
    previous, key = holder(connection, name, alias), {"name": name, "alias": alias}
    if if_held_by is not None and previous not in (if_held_by or None, version):
        now = f"is now version {previous}" if previous else "has been deleted"
        raise Conflict("alias-moved", f"{name}@{alias} {now}, so it was left as it is.")
    if version is not None:
        model_id = find(connection, f"{name}@{version}").id
        upsert(connection, aliases, key | {"model_id": model_id}, model_id=model_id)
    elif not connection.execute(aliases.delete().filter_by(**key)).rowcount:
        raise _not_found(name, alias)
    if version != previous:
        entry = {"version": version, "previous": previous, "comparison": comparison}
        connection.execute(alias_moves.insert(), key | entry)
    return previous


def history(
    connection: sa.Connection, name: str, alias: str, paging: Paging
) -> tuple[list[Any], int]:
    query = alias_moves.select().filter_by(name=name, alias=alias)
    rows, total = page(connection, query.order_by(alias_moves.c.number.desc()), paging.slice)
    if not total and holder(connection, name, alias) is None:
        raise _not_found(name, alias)
    return rows, total


def _not_found(name: str, alias: str) -> NotFound:
    detail = f"There is no alias {name}@{alias}. GET /v1/models/{name}/versions lists them."
    return NotFound("alias-not-found", detail)
