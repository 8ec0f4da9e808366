"""Keeps workspaces apart, as row-level security would, on both databases.

Every statement on an `OwnedTable` reads, changes and adds only the rows of the `current` workspace,
so no query has to ask for that. Where none has been set, the statement fails.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles

DEFAULT = "default"
ALL = None  # for the queue and housekeeping, which can then add no row

current: ContextVar[str | None] = ContextVar("workspace")

_CURRENT = sa.bindparam("current_workspace", type_=sa.String, callable_=current.get)
_IS_CURRENT = sa.column("workspace") == sa.func.coalesce(_CURRENT, sa.column("workspace"))


@contextmanager
def inside(workspace: str | None) -> Iterator[None]:
    token = current.set(workspace)
    try:
        yield
    finally:
        current.reset(token)


class OwnedTable(sa.Table):
    """It needs the `column` below. Keys end in that, so that they also serve `ALL`."""

    inherit_cache = True


def column(*, primary_key: bool = False) -> sa.Column[str]:
    return sa.Column(
        "workspace",
        sa.String(100),
        primary_key=primary_key,
        nullable=False,
        default=lambda: current.get(),
    )


@compiles(OwnedTable)
def _read_own(table: OwnedTable, compiler: Any, **context: Any) -> str:
    name: str = compiler.visit_table(table, **context)
    if not context.get("asfrom") or context.get("iscrud"):
        return name
    own = f"(SELECT * FROM {name} WHERE {compiler.process(_IS_CURRENT)})"
    alias = context.get("enclosing_alias")
    return own if alias is not None and alias.element is table else f"{own} AS {name}"


@compiles(sa.Update)
@compiles(sa.Delete)
def _change_own(statement: sa.Update | sa.Delete, compiler: Any, **context: Any) -> str:
    if isinstance(statement.table, OwnedTable):
        statement = statement.where(_IS_CURRENT)
    return str(getattr(compiler, f"visit_{statement.__visit_name__}")(statement, **context))
