"""Which jobs and models rest on which datasets."""

import sqlalchemy as sa

from app.datasets.redaction import redact
from app.db import blobs
from app.db.tables import dataset_uses as uses
from app.db.tables import datasets, jobs, now

PRESENT = ("listed", "temporary", "inline")  # the states of a dataset that can be asked for
_TEMPORARY_SECONDS = 86400


def file_id(dataset_id: str) -> str:
    """Of the blob with its file as it was sent."""
    return f"{dataset_id}/file"


def add(connection: sa.Connection, job_id: str, dataset_id: str, position: int | None) -> None:
    row = {"job_id": job_id, "dataset_id": dataset_id, "position": position}
    connection.execute(uses.insert(), row)


def pass_to_model(connection: sa.Connection, job_id: str, model_id: str, *, inline: bool) -> None:
    """With `inline`, rows that came inside the request are kept for as long as the model is."""
    passed = uses.update().where(uses.c.job_id == job_id).values(model_id=model_id)
    listed = sa.select(datasets.c.id).where(datasets.c.state != "inline")
    connection.execute(passed if inline else passed.where(uses.c.dataset_id.in_(listed)))


def trained_on(connection: sa.Connection, model_id: str) -> list[str]:
    """In order; or none, if one of them is deleted."""
    own = sa.select(uses.c.dataset_id, datasets.c.state).order_by(uses.c.position)
    own = own.outerjoin(datasets, datasets.c.id == uses.c.dataset_id)
    rows = connection.execute(own.where(uses.c.model_id == model_id, uses.c.position >= 0)).all()
    whole = all(row.state in PRESENT for row in rows)
    return [row.dataset_id for row in rows] if whole else []


def purge_uploads(connection: sa.Connection) -> None:
    """The files that a server was reading when it died, and temporary datasets past their day."""
    old = (datasets.c.state == "temporary") & (now() - datasets.c.created_at > _TEMPORARY_SECONDS)
    connection.execute(datasets.update().where(old).values(state="deleted"))
    left = (datasets.c.state == "uploading") & (now() - datasets.c.created_at > 3600)
    blobs.delete(connection, sa.select(datasets.c.id).where(left))


def purge(connection: sa.Connection, spared: str | None = None) -> None:
    """Drop the datasets that no job waits for, if they are deleted, or inline with no model.

    Their jobs' messages go too. Those of a batch or a failed job with inline rows stay, since they
    are the only account of what went wrong. So do those of `spared`, a temporary job that is just
    ending: nobody has read them yet, and they go within the hour.
    """
    connection.execute(uses.delete().where(uses.c.job_id.is_(None), uses.c.model_id.is_(None)))
    used = sa.exists().where(uses.c.dataset_id == datasets.c.id)
    awaited = used.where(jobs.c.id == uses.c.job_id, jobs.c.finished_at.is_(None))
    spent = (datasets.c.state == "inline") & ~awaited & ~used.where(uses.c.model_id.is_not(None))
    # Marking waits for the lock of a job that is taking hold of one, which is then seen below.
    marking = datasets.update().where(spent).values(state="deleted").returning(datasets.c.id)
    inline = set(connection.scalars(marking))
    gone = sa.select(datasets.c.id).where(datasets.c.state == "deleted", ~awaited)
    for dataset_id in connection.scalars(gone.order_by(datasets.c.id)).all():
        its_jobs = jobs.c.id.in_(sa.select(uses.c.job_id).filter_by(dataset_id=dataset_id))
        if dataset_id in inline:
            redact(connection, its_jobs & (jobs.c.kind == "training") & jobs.c.model.is_not(None))
        else:
            redact(connection, (its_jobs & (jobs.c.id != spared)) | (jobs.c.output == dataset_id))
        blobs.delete(connection, [dataset_id, file_id(dataset_id)])
