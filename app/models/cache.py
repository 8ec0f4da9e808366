"""Models in memory, so that a prediction makes no database call."""

import threading
import time
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from app.datasets import rows
from app.db import blobs
from app.db.engine import OUTAGES
from app.errors import Notice
from app.features.ranges import Ranges
from app.models import service
from app.models.artifact import Artifact, from_bytes
from app.models.inspection import DatasetRows

_MOST_REFERENCES = 10_000


@dataclass(eq=False)
class Loaded:
    id: str
    name: str
    version: int
    artifact: Artifact
    bytes: int
    temporary: bool = False
    dataset_rows: DatasetRows | None = None
    used_at: float = 0.0

    @cached_property
    def reference(self) -> str:
        return f"{self.name}@{self.version}"

    @cached_property
    def labels(self) -> NDArray[Any]:
        """The classes, to be indexed by class number."""
        return np.array(self.artifact.facts.classes or [], object)

    @cached_property
    def ranges(self) -> Ranges | None:
        profile = self.artifact.profile
        return Ranges(self.artifact.recipe, profile) if profile else None

    @property
    def no_profile(self) -> Notice:
        detail = (
            f"{self.reference} has no profile of its training rows to compare others with: it was "
            "trained by release 0.1, or imported from LIBSVM. Train it again to get one."
        )
        return Notice(code="no-profile", detail=detail)

    @cached_property
    def warnings(self) -> list[Notice]:
        """For every answer that it gives."""
        certificate = self.artifact.facts.certificate
        if certificate is None or certificate.status not in ("time_limit", "stalled"):
            return []
        detail = (
            f"The training of {self.reference} ended as `{certificate.status}`, short of the "
            "optimum, so its answers may be poor. The model's own `warnings` say how to finish it."
        )
        return [Notice(code="unfinished-model", detail=detail)]


def load(database: sa.Engine, row: Any) -> Loaded:
    with database.connect() as connection:
        content = blobs.read(connection, row.id)
    artifact = from_bytes(content)
    size = len(content) + artifact.model.pack()
    dataset_rows = partial(rows.of_model, database, row.id)
    return Loaded(row.id, row.name, row.version, artifact, size, row.temporary, dataset_rows)


class ModelCache:
    """A version never changes, so only what references point at can go stale.

    The least recently used models leave when `budget` bytes are passed. One that is larger than
    the whole budget is served from the database each time.
    """

    def __init__(self, database: sa.Engine, budget: int) -> None:
        self._database, self._budget = database, budget
        self._by_id: dict[str, Loaded] = {}
        self._ids: dict[str, str] = {}
        self._loading = threading.Lock()

    @property
    def bytes(self) -> int:
        return sum(model.bytes for model in list(self._by_id.values()))

    def peek(self, reference: str) -> Loaded | None:
        """Never blocks."""
        model = self._by_id.get(self._ids.get(reference, ""))
        if model is not None:
            model.used_at = time.monotonic()
        return model

    def get(self, reference: str) -> Loaded:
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

    def _admit(self, row: Any) -> Loaded:
        with self._loading:
            model = self._by_id.get(row.id) or load(self._database, row)
            model.used_at = time.monotonic()
            if model.bytes <= self._budget:
                self._by_id[row.id] = model
            while self.bytes > self._budget:
                del self._by_id[min(self._by_id.values(), key=lambda each: each.used_at).id]
            return model
