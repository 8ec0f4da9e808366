"""Deletes versions. One that an unfinished batch scores with stays."""

import sqlalchemy as sa

from app.datasets import uses
from app.db import blobs
from app.db.engine import count_up
from app.db.tables import ITS_MODEL, aliases, jobs, models, now
from app.models.aliases import move
from app.models.service import REVISION, describe, find
from widemargin.errors import Conflict
from widemargin.model.schemas import Cleaned, CleanUp

_TEMPORARY_SECONDS = 3600

_HAS_ALIAS = sa.exists().where(aliases.c.model_id == models.c.id)
_IN_USE = sa.exists().where(ITS_MODEL, jobs.c.finished_at.is_(None))


def delete(connection: sa.Connection, reference: str) -> None:
    count_up(connection, REVISION)  # first, so that no alias or batch comes to it meanwhile
    model = describe(connection, row := find(connection, reference))
    count = connection.scalar(sa.select(sa.func.count()).where(models.c.name == model.name))
    if reference == model.name and count != 1:
        path = f"DELETE /v1/models/{model.name}"
        raise Conflict(
            "several-versions",
            f"{model.name} has {count} versions, so nothing was deleted. To delete one, name it: "
            f"{path}@{model.version}. To delete the whole name, with its aliases: "
            f"{path}/versions?keep=0&aliased=true.",
        )
    if model.aliases:
        raise Conflict(
            "model-has-alias",
            f"{model.name}@{model.version} is pointed at by {', '.join(model.aliases)}. Move or "
            "delete the alias first.",
        )
    if not blobs.delete(connection, sa.select(models.c.id).where(models.c.id == row.id, ~_IN_USE)):
        detail = f"A batch is scoring with {model.name}@{model.version}. Wait for it, or cancel it."
        raise Conflict("model-in-use", detail)
    uses.purge(connection)


def clean_up(connection: sa.Connection, name: str, asked: CleanUp) -> Cleaned:
    if not asked.dry_run:
        count_up(connection, REVISION)
    find(connection, name)
    stays = _IN_USE if asked.aliased else _IN_USE | _HAS_ALIAS
    own = sa.select(models.c.id, models.c.version, stays.label("stays")).filter_by(name=name)
    rows = connection.execute(own.order_by(models.c.temporary, models.c.version.desc())).all()
    gone = {row.version: row.id for row in rows[asked.keep :] if not row.stays}
    for model_id in () if asked.dry_run else gone.values():
        pointing = sa.select(aliases.c.alias).where(aliases.c.model_id == model_id)
        for alias in connection.scalars(pointing).all():
            move(connection, name, alias, None)
        blobs.delete(connection, [model_id])
    if not asked.dry_run:
        uses.purge(connection)
    kept = sorted(row.version for row in rows if row.version not in gone)
    return Cleaned(name=name, deleted=sorted(gone), kept=kept, dry_run=asked.dry_run)


def purge_temporary(connection: sa.Connection) -> None:
    expired = models.c.temporary & (models.c.created_at < now() - _TEMPORARY_SECONDS)
    if blobs.delete(connection, sa.select(models.c.id).where(expired, ~_HAS_ALIAS, ~_IN_USE)):
        count_up(connection, REVISION)
