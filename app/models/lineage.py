"""The datasets that a stored version was trained on, while they exist."""

import sqlalchemy as sa

from app.datasets import service as datasets
from app.datasets import uses
from app.datasets.reading import load
from app.models.cache import Version
from widemargin.errors import NotFound
from widemargin.prediction.unseen import TrainingRows
from widemargin.tables import Limits, Table


def training_rows(database: sa.Engine, model: Version, source: list[str] | Table) -> TrainingRows:
    """`source` is what the model is to be measured on: datasets' ids, or a request's rows."""
    scored = source if isinstance(source, list) else []
    origin = model.artifact.facts.origin
    records = origin.datasets if origin else []
    with database.connect() as connection:
        files = {datasets.record(connection, each).sha256 for each in scored}
        ids = [] if model.artifact.seen else uses.trained_on(connection, model.id)
        if not (model.artifact.seen or ids):
            try:  # an import may have been trained here
                ids = [datasets.find(connection, each.id, max_columns=0).id for each in records]
            except NotFound:
                ids = []
    overlaps = any(each.sha256 in files for each in records) or bool({*ids} & {*scored})
    return TrainingRows(model.artifact, load(database, Limits(), *ids) if ids else None, overlaps)


def training_table(database: sa.Engine, model_id: str) -> Table | None:
    with database.connect() as connection:
        ids = uses.trained_on(connection, model_id)
    try:
        return load(database, Limits(), *ids) if ids else None
    except NotFound:
        return None
