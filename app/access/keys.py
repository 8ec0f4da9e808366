"""Keys in the database. Only their SHA-256 is kept: they are random, so that is enough."""

import hashlib
import re
import secrets
from typing import Any, Literal

import sqlalchemy as sa

from app.db import workspaces
from app.db.engine import count_up, new_id
from app.db.tables import api_keys, now
from widemargin.errors import InvalidInput, NotFound
from widemargin.schemas import NAME_PATTERN

REVISION = "keys"

Scope = Literal["predict", "read", "write"]


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def create(
    connection: sa.Connection,
    scope: Scope,
    name: str,
    workspace: str = workspaces.DEFAULT,
    key: str | None = None,
) -> str:
    if not re.fullmatch(NAME_PATTERN, workspace):
        detail = "--workspace: use up to 100 letters, digits, dots, dashes and underscores."
        raise InvalidInput("invalid-workspace", detail)
    key = key or f"wm_{secrets.token_urlsafe(32)}"
    row = {"id": new_id("key"), "digest": digest(key), "scope": scope, "name": name}
    count_up(connection, REVISION)
    connection.execute(api_keys.insert(), row | {"workspace": workspace})
    return key


def adopt(connection: sa.Connection, key: str) -> None:
    """Store the operator's own key, once: if it has been revoked, it stays so."""
    count_up(connection, REVISION)  # its lock serialises processes that start together
    if not connection.scalar(sa.select(api_keys.c.id).where(api_keys.c.digest == digest(key))):
        create(connection, "write", "WIDEMARGIN_API_KEY", key=key)


def create_first(connection: sa.Connection) -> str | None:
    """A new key, unless there has ever been one."""
    count_up(connection, REVISION)
    return None if listing(connection) else create(connection, "write", "first")


def listing(connection: sa.Connection) -> list[Any]:
    return list(connection.execute(api_keys.select().order_by(api_keys.c.created_at)))


def revoke(connection: sa.Connection, key_id: str) -> None:
    count_up(connection, REVISION)
    revoked_at = sa.func.coalesce(api_keys.c.revoked_at, now())
    statement = api_keys.update().where(api_keys.c.id == key_id).values(revoked_at=revoked_at)
    if not connection.execute(statement).rowcount:
        raise NotFound(
            "key-not-found", f"There is no key {key_id!r}. `widemargin keys list` has their ids."
        )
