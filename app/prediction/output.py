"""A batch's output: stored rows in, and a table of their predictions out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from app.errors import Notice
from app.features.locating import locate_kept
from app.models.cache import Loaded
from app.prediction.columns import figures, side_by_side, unfamiliar_cells
from app.prediction.reading import Batch
from app.prediction.service import Answer, predict
from app.tables import Cells, Recognised, Table
from app.tables.cells import EXACT_INTEGERS, Floats
from app.tables.names import counted
from solver.arrays import Flags
from solver.threads import Team

# Its values are what they seem, so that a label such as "NA" is no gap to a later reader.
_MADE = Recognised(format="json", header=True, usual_missing=False)


def scored(
    model: Loaded,
    table: Table,
    start: int,
    keep: Sequence[str],
    include: Collection[str],
    team: Team,
    *,
    lenient: bool,
) -> Table:
    """For a table that holds a dataset's rows from `start` on."""
    recipe, places = model.artifact.recipe, np.arange(start, start + table.n_rows)
    faults: dict[int, str] | None = {} if lenient else None
    kept = locate_kept(table, recipe.expected, keep)
    X, intake = recipe.read(replace(table, places=places), None, faults, kept.values())
    answer = predict(model, Batch(X, intake.notices(), places, faults=faults, intake=intake), team)
    unanswered = np.isin(places, list(faults or ()))
    own = {"prediction": _predictions(answer, unanswered)}
    own |= {name: _numbers(each, unanswered) for name, each in figures(answer, include).items()}
    warnings = answer.warnings_with(include)
    if "unfamiliar" in include:
        own["unfamiliar"] = _texts(unfamiliar_cells(answer), table.n_rows)
    if faults is not None:
        own["error"] = _texts({row - start: detail for row, detail in faults.items()}, table.n_rows)
    if faults:
        detail = f"{counted(len(faults), 'row')} could not be read; see the column `error`."
        warnings = [*warnings, Notice(code="bad-rows", detail=f"{detail} {faults[min(faults)]}")]
    rows = Cells("number", places.astype(float), whole=True) if "row" in include else None
    columns = side_by_side(rows, {name: table.column(each) for name, each in kept.items()}, own)
    return Table(table.n_rows, columns, _MADE, warnings)


def _predictions(answer: Answer, unanswered: Flags) -> Cells:
    values, labels = answer.prediction.values, answer.model.labels.tolist()
    if not labels:
        return replace(_numbers(values, unanswered), whole=values.dtype.kind == "i")
    cells = Cells(
        "category", codes=np.where(unanswered, -1, values).astype(np.int32), levels=labels
    )
    if cells.value_type in ("bool", "str") or max(map(abs, labels)) >= EXACT_INTEGERS:
        return cells
    numbers = _numbers(np.array(labels, float)[values], unanswered)
    return replace(numbers, whole=cells.value_type == "int")


def _numbers(values: Floats, unanswered: Flags) -> Cells:
    return Cells("number", np.where(unanswered, np.nan, values))


def _texts(by_row: Mapping[int, str], n_rows: int) -> Cells:
    levels = {text: code for code, text in enumerate(dict.fromkeys(by_row.values()))}
    codes = np.full(n_rows, -1, np.int32)
    codes[list(by_row)] = [levels[text] for text in by_row.values()]
    return Cells("text", codes=codes, levels=list(levels))
