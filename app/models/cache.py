"""Models in memory, so that a prediction makes no database call."""

import asyncio
import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import sqlalchemy as sa
from anyio.to_thread import run_sync

from app.datasets import rows
from app.db import blobs, workspaces
from app.db.engine import OUTAGES
from app.db.tables import counters
from app.models import service
from app.models.footprint import footprint
from widemargin.model.artifact import from_bytes
from widemargin.model.loaded import Loaded

_MOST_MODELS = 10_000
_RECOUNT_SECONDS = 10.0


@dataclass(eq=False, kw_only=True)
class Version(Loaded):
    id: str
    name: str
    version: int
    workspace: str = workspaces.DEFAULT
    temporary: bool = False
    bytes: int = 0
    used_at: float = 0.0
    counted_at: float = 0.0

    def count(self) -> None:
        self.bytes = footprint(self.artifact, self.ranges, self.labels)
        self.counted_at = time.monotonic()


def load(database: sa.Engine, row: Any) -> Version:
    with database.connect() as connection:
        artifact = from_bytes(blobs.read(connection, row.id))
    artifact.model.pack()
    for column in artifact.recipe.inputs:
        if column.type in ("text", "category"):
            column.usual()  # which makes its tables
    dataset_rows = partial(rows.of_model, database, row.id)
    own = {name: getattr(row, name) for name in ("id", "name", "version", "workspace", "temporary")}
    return Version(f"{row.name}@{row.version}", artifact, dataset_rows, **own)


class ModelCache:
    """A version never changes, so only what references point at can go stale. `refresh` reads all
    references to the models in hand, so that they are at hand when the database is not.

    The least recently used models leave when `budget` bytes are passed. Of those that are larger
    than the whole budget, the last one used stays beside it.
    """

    def __init__(self, database: sa.Engine, budget: int) -> None:
        self._database, self._budget = database, budget
        self._by_id: dict[str, Version] = {}
        self._ids: dict[tuple[str | None, str], str] = {}  # by workspace and reference
        self._revision: float | None = None
        self._changing = threading.Lock()
        self._loads: dict[str, Future[Version]] = {}
        self._large: set[str] = set()  # which load in a lane of their own
        self._lane, self._large_lane = ThreadPoolExecutor(4, "load"), ThreadPoolExecutor(1, "load")

    @property
    def bytes(self) -> int:
        return sum(model.bytes for model in list(self._by_id.values()))

    def peek(self, reference: str) -> Version | None:
        """Never blocks, and may be behind another process's change until the next `refresh`."""
        return self._use(self._ids.get((workspaces.current.get(), reference), ""))

    def get(self, reference: str) -> Version:
        """What the reference means in the database now."""
        row = self._find(reference)
        return self._use(row.id) or self._loading(row).result()

    async def fetch(self, reference: str) -> Version:
        """As `get`, but no thread waits, and in an outage the reference means what it last did."""
        try:
            row = await run_sync(self._find, reference)
        except OUTAGES:
            if model := self.peek(reference):
                return model
            raise
        return self._use(row.id) or await asyncio.wrap_future(self._loading(row))

    async def warm(self, reference: str) -> Any:
        """Its name and version. One that is too large to keep is not loaded."""
        if model := self.peek(reference):
            return model
        row = await run_sync(self._find, reference)
        return row if row.id in self._large else await self.fetch(reference)

    def refresh(self) -> None:
        """Follow moved aliases and new versions, and let deleted ones go."""
        with self._changing, self._database.connect() as connection:
            revision = connection.scalar(
                sa.select(counters.c.value).filter_by(name=service.REVISION)
            )
            if revision != self._revision:
                with workspaces.inside(workspaces.ALL):
                    self._ids = service.references(connection, [*self._by_id])
                self._keep(self._by_id[each] for each in {*self._ids.values()})
                self._revision = revision

    def recount(self) -> float:
        """A model grows as it is used: a cell is laid out, or an explanation prepared."""
        used = (each for each in [*self._by_id.values()] if each.used_at > each.counted_at)
        model = min(used, key=lambda each: each.counted_at, default=None)
        if model and time.monotonic() - model.counted_at > _RECOUNT_SECONDS:
            model.count()
            with self._changing:
                self._keep(self._by_id.values())
        return 1.0

    def _use(self, model_id: str) -> Version | None:
        if model := self._by_id.get(model_id):
            model.used_at = time.monotonic()
        return model

    def _find(self, reference: str) -> Any:
        with self._database.connect() as connection:
            row = service.find(connection, reference)
            if row.id not in self._by_id and (blobs.size(connection, row.id) or 0) > self._budget:
                self._large.add(row.id)
        return row

    def _loading(self, row: Any) -> Future[Version]:
        """All who ask meanwhile share one load, which none of them can cancel."""
        new = Future[Version]()
        new.set_running_or_notify_cancel()
        if (shared := self._loads.setdefault(row.id, new)) is new:
            lane = self._large_lane if row.id in self._large else self._lane
            lane.submit(self._load_for_all, row)
        return shared

    def _load_for_all(self, row: Any) -> None:
        try:
            with workspaces.inside(row.workspace):
                model = self._by_id.get(row.id) or self._admit(load(self._database, row))
        except Exception as error:
            self._loads.pop(row.id).set_exception(error)
        else:
            self._loads.pop(row.id).set_result(model)

    def _admit(self, model: Version) -> Version:
        model.count()
        model.used_at = time.monotonic()
        with self._changing, self._database.connect() as connection:
            if references := service.references(connection, [model.id]):  # or it is deleted
                self._ids |= references
                self._keep([*self._by_id.values(), model])
        return model

    def _keep(self, models: Iterable[Version]) -> None:
        """As many as fit, and no others."""
        newest = sorted({*models}, key=lambda each: -each.used_at)[:_MOST_MODELS]
        large = [each for each in newest if each.bytes > self._budget]
        kept, room = large[:1], self._budget
        for model in (each for each in newest if each.bytes <= self._budget):
            if (room := room - model.bytes) >= 0:
                kept.append(model)
        self._large |= {each.id for each in large}
        self._by_id = {each.id: each for each in kept}
