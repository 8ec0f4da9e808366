"""The steps of a batch: read a dataset as the model does, predict its ranges, collect them."""

import io
import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from solver.threads import Team
from widemargin.batching.output import Lines, collected, scored
from widemargin.config import LibraryConfig
from widemargin.errors import InvalidInput, Notice
from widemargin.model.loaded import Loaded
from widemargin.prediction.schemas import BatchOptions
from widemargin.tables import Limits, ReadOptions, StoredTable, Table, load_table, write_table
from widemargin.tables.guessing.types import typed
from widemargin.tables.options import RowOptions
from widemargin.tables.reading import without_faults
from widemargin.tasks import Map, Parts, Task, Tracker, numbered

# A task is a second or two of work, so that a kill loses little and other jobs get their turn.
_TASK_WORK, _TASK_VALUES, _TASK_ROWS = 2e10, 4_000_000, 250_000
_SLOW_ROWS, _MOST_TASKS = 500, 1000
_OF_ALL_ROWS = ("unknown-column", "unfinished-model", "no-profile")
_OR_REPORT = ' With `"bad_rows": "report"`, the other rows are answered.'


def predict_all(map: Map, track: Tracker) -> Table:
    ((n_sent, n_rows, size),) = map([Read()])
    starts, skipped = range(0, n_rows, size), n_sent - n_rows
    track(rows=n_sent, rows_done=skipped)
    ranges = [Predict(start=start, stop=min(start + size, n_rows)) for start in starts]
    for each, _ in zip(ranges, map(ranges), strict=True):
        track(rows_done=skipped + each.stop)
    (output,) = map([Collect()])
    return output


@dataclass
class BatchJob:
    """`file` opens what the dataset was read from, if that is kept, and `stored` its typed rows."""

    model: Loaded
    request: BatchOptions
    config: LibraryConfig
    parts: Parts
    file: Callable[[], AbstractContextManager[tuple[Path, RowOptions] | None]]
    stored: Callable[[], StoredTable]

    def rows(self) -> tuple[StoredTable, Lines]:
        if not (lines := self.parts.read("lines")):
            return (stored := self.stored()), Lines(stored.n_rows, {})
        count, skipped = json.loads(*lines)
        return self.parts.table("rows"), Lines(count, dict(skipped))


def read_lines(
    model: Loaded, path: Path, options: RowOptions, request: BatchOptions, limits: Limits
) -> tuple[Table, Lines]:
    expected, keep = model.artifact.recipe.expected, request.keep
    options = options.model_copy(update={"bad_rows": request.bad_rows})
    frame = expected.parse(path, expected.source(options, limits, keep), keep)
    rows = replace(without_faults(frame), warnings=frame.warnings, places=None)
    is_json = frame.recognised.format in ("json", "jsonl")  # whose values have types of their own
    return typed(rows, ReadOptions()) if is_json else Table(**vars(rows)), Lines.of(frame)


def rows_in_a_task(model: Loaded, asked: BatchOptions, n_rows: int) -> int:
    solved = model.artifact.model
    values = min(solved.width, 2000) + solved.classes  # wider rows are sparse
    most = min(_TASK_WORK / (1 + solved.work_per_row), _TASK_VALUES / values, _TASK_ROWS)
    if "reasons" in asked.include or model.artifact.recipe.encoder:
        most = min(most, _SLOW_ROWS)
    return 1 + int(max(most, n_rows / _MOST_TASKS))


class Read(Task[tuple[int, int, int]]):
    stage = "scoring"

    def run(self, job: BatchJob) -> tuple[int, int, int]:
        """The rows that were sent, those that hold data, and how many make a task."""
        with job.file() as sent:
            if sent is None:
                count = n_rows = job.stored().n_rows
            else:
                table, lines = read_lines(job.model, *sent, job.request, job.config.limits)
                count, n_rows = lines.count, table.n_rows
                job.parts.write("rows", packed(table))
                job.parts.write("lines", json.dumps([count, [*lines.skipped.items()]]).encode())
        return count, n_rows, rows_in_a_task(job.model, job.request, n_rows)


class Predict(Task[None]):
    stage, is_one_of_many = "scoring", True

    start: int
    stop: int

    def run(self, job: BatchJob) -> None:
        (stored, lines), asked = job.rows(), job.request
        rows, places = stored.rows(self.start, self.stop), lines.places[self.start : self.stop]
        team, lenient = Team.of(job.config.resources.threads), asked.bad_rows == "report"
        try:
            table = scored(job.model, rows, places, asked, team)
        except InvalidInput as error:
            would_help = not lenient and error.slug != "unknown-column"
            raise InvalidInput(error.slug, error.detail + _OR_REPORT * would_help) from error
        where = f"Rows {places[0]:,} to {places[-1]:,}: " * (rows.n_rows < stored.n_rows)
        table.warnings = [  # those that count rows hold for this range alone
            Notice(code=each.code, detail=where * (each.code not in _OF_ALL_ROWS) + each.detail)
            for each in table.warnings
        ]
        job.parts.write(numbered("scored", self.start), packed(table))


class Collect(Task[Table]):
    stage, is_last = "scoring", True

    def run(self, job: BatchJob) -> Table:
        (stored, lines), asked = job.rows(), job.request
        sent = stored.rows() if asked.keep else replace(stored.rows(0, 1), n_rows=stored.n_rows)
        ranges, expected = job.parts.read("scored/"), job.model.artifact.recipe.expected
        return collected([*map(load_table, ranges)], sent, lines, expected, asked)


def packed(table: Table) -> bytes:
    write_table(table, content := io.BytesIO())
    return content.getvalue()
