"""A dataset's rows: as its upload typed them, joined to others, or as a model reads its file."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from app.datasets import service, uses
from app.db import blobs
from app.db.tables import datasets
from widemargin.caller import reserve, stop_if_gone
from widemargin.errors import InvalidInput
from widemargin.features.reading import Expected, Readable
from widemargin.schemas import InlineDataset
from widemargin.tables import Limits, Table, Value, from_json, load_table, read_file
from widemargin.tables.joining import common_reading, joined
from widemargin.tables.options import RowOptions

# The table, and what is made of it: features, scores or a joined copy.
_MEMORY_PER_STORED_BYTE = 3


@contextmanager
def file_of(database: sa.Engine, dataset_id: str) -> Iterator[tuple[Path, RowOptions] | None]:
    """As it was sent, with the upload's options. None if the typed rows are all there is."""
    with tempfile.NamedTemporaryFile(prefix="widemargin-") as file:
        with database.connect() as connection:
            if is_kept := blobs.size(connection, uses.file_id(dataset_id)) is not None:
                options = RowOptions(**service.record(connection, dataset_id).options)
                file.writelines(blobs.chunks(connection, uses.file_id(dataset_id)))
                file.flush()
        yield (Path(file.name), options) if is_kept else None


def load(database: sa.Engine, limits: Limits, *ids: str) -> Table:
    """Several are joined, and those whose uploads guessed differently are read again."""
    with database.connect() as connection:
        size = sum(blobs.size(connection, each) or 0 for each in ids)
    reserve(_MEMORY_PER_STORED_BYTE * size)
    with database.connect() as connection:
        named = sa.select(datasets.c.id, datasets.c.name).where(datasets.c.id.in_(ids))
        names = dict(connection.execute(named).all())
        tables = {each: load_table(blobs.mapped(connection, each)) for each in ids}
    for each, (changes, decimal) in common_reading(tables).items():
        with file_of(database, each) as sent:
            if sent:
                tables[each] = read_file(sent[0], sent[1].filled_with(changes), limits, decimal)
    stop_if_gone()
    titles = (each if names.get(each, each) == each else f"{names[each]} ({each})" for each in ids)
    return joined(dict(zip(titles, tables.values(), strict=True)))


def resolve(
    database: sa.Engine, source: str | Sequence[str] | InlineDataset, limits: Limits
) -> tuple[list[str], Table]:
    """The table that a request means, and its ids if it is stored."""
    if isinstance(source, InlineDataset):
        return [], from_json(source.X, source.y, limits)
    with database.connect() as connection:
        references = [source] if isinstance(source, str) else source
        found = [service.find(connection, each, max_columns=0) for each in references]
    ids = [each.id for each in found]
    if twice := [each for each in ids if ids.count(each) > 1]:
        detail = f"dataset: {twice[0]} is listed twice. Name it once, and weigh rows with `weight`."
        raise InvalidInput("repeated-dataset", detail)
    if len(found) > 1:
        limits.check_rows(sum(each.n_rows for each in found))
    return ids, load(database, limits, *ids)


def for_models(
    database: sa.Engine, source: str | InlineDataset, limits: Limits
) -> tuple[list[str] | Table, Readable]:
    """What to store with a job, and a function by which any model reads it."""
    if isinstance(source, InlineDataset):
        table = from_json(source.X, source.y, limits)
        return table, lambda *_: table
    with database.connect() as connection:
        dataset_id = service.find(connection, source, max_columns=0).id
    return [dataset_id], partial(read_by, database, limits, dataset_id)


def read_by(
    database: sa.Engine,
    limits: Limits,
    dataset_id: str,
    expected: Expected,
    labels: Sequence[Value | None],
) -> Table:
    with file_of(database, dataset_id) as sent:
        if sent is None:
            return load(database, limits, dataset_id)
        source = expected.source(sent[1], limits)
        source.reserve = reserve
        return expected.table(sent[0], source, labels)
