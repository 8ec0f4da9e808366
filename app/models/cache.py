"""Models in memory, so that a prediction makes no database call."""

import threading
import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import sqlalchemy as sa

from app.datasets import rows
from app.db import blobs
from app.db.engine import OUTAGES
from app.models import service
from widemargin.model.artifact import from_bytes
from widemargin.model.loaded import Loaded

_MOST_REFERENCES = 10_000


@dataclass(eq=False, kw_only=True)
class Version(Loaded):
    id: str
    name: str
    version: int
    bytes: int
    temporary: bool = False
    used_at: float = 0.0


def load(database: sa.Engine, row: Any) -> Version:
    with database.connect() as connection:
        content = blobs.read(connection, row.id)
    artifact = from_bytes(content)
    size = len(content) + artifact.model.pack()
    dataset_rows = partial(rows.of_model, database, row.id)
    own = {name: getattr(row, name) for name in ("id", "name", "version", "temporary")}
    return Version(f"{row.name}@{row.version}", artifact, dataset_rows, bytes=size, **own)


class ModelCache:
    """A version never changes, so only what references point at can go stale.

    The least recently used models leave when `budget` bytes are passed. One that is larger than
    the whole budget is served from the database each time.
    """

    def __init__(self, database: sa.Engine, budget: int) -> None:
        self._database, self._budget = database, budget
        self._by_id: dict[str, Version] = {}
        self._ids: dict[str, str] = {}
        self._loading = threading.Lock()

    @property
    def bytes(self) -> int:
        return sum(model.bytes for model in list(self._by_id.values()))

    def peek(self, reference: str) -> Version | None:
        """Never blocks."""
        model = self._by_id.get(self._ids.get(reference, ""))
        if model is not None:
            model.used_at = time.monotonic()
        return model

    def get(self, reference: str) -> Version:
        if model := self.peek(reference):
            return model
        ids = self._ids  # if they are forgotten meanwhile, what is found here is forgotten too
        try:
            with self._database.connect() as connection:
                row = service.find(connection, reference)
        except OUTAGES:  # an alias may have moved, but a version's number cannot
            if held := [each for each in [*self._by_id.values()] if each.reference == reference]:
                return held[0]
            raise
        model = self._by_id.get(row.id) or self._admit(row)
        if len(ids) < _MOST_REFERENCES:
            ids[reference] = row.id
        return model

    def forget_references(self) -> None:
        self._ids = {}

    def _admit(self, row: Any) -> Version:
        with self._loading:
            model = self._by_id.get(row.id) or load(self._database, row)
            model.used_at = time.monotonic()
            if model.bytes <= self._budget:
                self._by_id[row.id] = model
            while self.bytes > self._budget:
                del self._by_id[min(self._by_id.values(), key=lambda each: each.used_at).id]
            return model
