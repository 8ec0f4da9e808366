"""Clears the messages of ended jobs whose rows are gone, since a message may quote a value."""

from typing import Any

import sqlalchemy as sa

from app.db.tables import ITS_MODEL, jobs, models, trials

_REMOVED = "The text was removed with the rows that it was about."


def redact(connection: sa.Connection, which: sa.ColumnElement[bool]) -> None:
    """Codes and types stay, as do the warnings that the job's model has too."""
    query = sa.select(jobs.c.id, jobs.c.warnings, jobs.c.error, models.c.description)
    query = query.outerjoin(models, ITS_MODEL & (jobs.c.kind == "training"))
    for job in connection.execute(query.where(which).order_by(jobs.c.id)).all():
        kept = job.description["warnings"] if job.description else []
        codes = dict.fromkeys(each["code"] for each in job.warnings if each not in kept)
        warnings = [{"code": code, "detail": _REMOVED} for code in codes]
        warnings += [each for each in job.warnings if each in kept]
        cleared = {"warnings": warnings, "error": _redacted(job.error), "plan": {}}
        connection.execute(jobs.update().filter_by(id=job.id).values(cleared))
        for trial in connection.execute(trials.select().filter_by(job_id=job.id)).all():
            if error := _redacted(trial.description.get("error")):
                own = trials.update().filter_by(job_id=job.id, number=trial.number)
                connection.execute(own.values(description=trial.description | {"error": error}))


def _redacted(problem: dict[str, Any] | None) -> dict[str, Any] | None:
    if problem is None:
        return None
    return {name: problem[name] for name in ("type", "title", "status")} | {"detail": _REMOVED}
