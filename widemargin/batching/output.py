"""A batch's output: ranges of rows are scored, and then joined to a row for each that was sent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from solver.arrays import Flags
from solver.threads import Team
from widemargin.errors import Notes
from widemargin.features.locating import locate_kept
from widemargin.features.reading import Expected, as_sent
from widemargin.insight.reasons import main_reasons
from widemargin.model.loaded import Loaded
from widemargin.prediction.answer import Answer, predict
from widemargin.prediction.columns import NO_DATA, figures, lists, side_by_side
from widemargin.prediction.reading import Encoded
from widemargin.prediction.schemas import BatchOptions
from widemargin.tables import Frame, Recognised, Series, Table
from widemargin.tables.joining import gaps_like, stacked
from widemargin.tables.names import counted
from widemargin.tables.series import EXACT_INTEGERS, Floats, Indices

_REASONS = 3
# Its values are what they seem, so that a label such as "NA" is no gap to a later reader.
_MADE = Recognised(format="json", header=True, usual_missing=False)


@dataclass(frozen=True)
class Lines:
    """Of `count` rows that were sent, the `skipped` ones held no data, for the reason given."""

    count: int
    skipped: dict[int, str]

    @classmethod
    def of(cls, frame: Frame) -> "Lines":
        count = frame.n_sent or frame.n_rows
        empty = np.delete(np.arange(count), frame.numbers).tolist()
        return cls(count, dict.fromkeys(empty, NO_DATA) | frame.faults)

    @property
    def places(self) -> Indices:
        return np.delete(np.arange(self.count), [*self.skipped])


def scored(
    model: Loaded,
    table: Table,
    places: Indices,
    asked: BatchOptions,
    team: Team,
) -> Table:
    """The answers for some rows, which the user knows by those `places`."""
    recipe = model.artifact.recipe
    faults: dict[int, str] | None = {} if asked.bad_rows == "report" else None
    kept = locate_kept(table, recipe.expected, asked.keep)
    X, context = recipe.read(replace(table, places=places), None, faults, kept.values())
    answer = predict(
        model, Encoded(X, context.notices(), places, faults=faults, context=context), team
    )
    unanswered = np.isin(places, list(faults or ()))
    declined = unanswered if answer.declined is None else unanswered | answer.declined
    own = {"prediction": _predictions(answer, declined)}
    own |= {name: _numbers(each, unanswered) for name, each in figures(answer, asked).items()}
    own |= {name: _answered(each, unanswered) for name, each in lists(answer, asked).items()}
    if "reasons" in asked.include:
        own |= _reasons(answer, table, unanswered)
    if faults is not None:
        rows = places.searchsorted([*faults]).tolist()
        own["error"] = _texts(dict(zip(rows, faults.values(), strict=True)), table.n_rows)
    return Table(table.n_rows, own, _MADE, answer.warnings_with(asked.include))


def collected(
    ranges: Sequence[Table],
    sent: Table,
    lines: Lines,
    expected: Expected,
    asked: BatchOptions,
) -> Table:
    """The scored `ranges` beside the columns to `keep` of the rows that were `sent`."""
    order = np.full(lines.count, sent.n_rows)
    order[lines.places] = np.arange(sent.n_rows)

    def in_place(*parts: Series) -> Series:
        whole = stacked([*parts, gaps_like(parts[0], min(1, len(lines.skipped)))])
        return whole.take(order) if lines.skipped else whole

    own = {name: in_place(*(each.cells[name] for each in ranges)) for name in ranges[0].cells}
    notes = Notes()
    if "error" in own:
        errors = {row: text for row, text in enumerate(own["error"].values()) if text}
        own["error"] = _texts(errors := errors | lines.skipped, lines.count)
        if errors:
            detail = f"{counted(len(errors), 'row')} could not be read; see the column `error`."
            notes.add("bad-rows", f"{detail} {errors[min(errors)]}")
    for notice in (notice for each in (sent, *ranges) for notice in each.warnings):
        notes.add(notice.code, notice.detail)
    kept = {
        name: in_place(as_sent(sent.column(each), sent))
        for name, each in locate_kept(sent, expected, asked.keep).items()
    }
    rows = (
        Series("number", np.arange(float(lines.count)), whole=True)
        if "row" in asked.include
        else None
    )
    return Table(lines.count, side_by_side(rows, kept, own), _MADE, notes.notices())


def _predictions(answer: Answer, unanswered: Flags) -> Series:
    values, labels = answer.prediction.values, answer.model.labels.tolist()
    if not labels:
        return replace(_numbers(values, unanswered), whole=values.dtype.kind == "i")
    cells = Series(
        "category", codes=np.where(unanswered, -1, values).astype(np.int32), levels=labels
    )
    if cells.value_type in ("bool", "str") or max(map(abs, labels)) >= EXACT_INTEGERS:
        return cells
    numbers = _numbers(np.array(labels, float)[values], unanswered)
    return replace(numbers, whole=cells.value_type == "int")


def _reasons(answer: Answer, table: Table, unanswered: Flags) -> dict[str, Series]:
    recipe, found = answer.model.artifact.recipe, {}
    names = [each.name for each in recipe.inputs if each.type == "text"]
    located = locate_kept(table, recipe.expected, names)
    texts = {name: table.column(each).values() for name, each in located.items()}
    rows = [*main_reasons(answer, texts, _REASONS)]
    for k in range(_REASONS):
        own = {row: each[k] for row, each in enumerate(rows) if k < len(each)}
        values = np.full(len(rows), np.nan)
        values[[*own]] = [value for _, value in own.values()]
        found[f"reason_{k + 1}"] = _answered({row: own[row][0] for row in own}, unanswered)
        found[f"reason_{k + 1}_value"] = _numbers(values, unanswered)
    return found


def _answered(by_row: Mapping[int, str], unanswered: Flags) -> Series:
    cells = {row: text for row, text in by_row.items() if not unanswered[row]}
    return _texts(cells, len(unanswered))


def _numbers(values: Floats, unanswered: Flags) -> Series:
    return Series("number", np.where(unanswered, np.nan, values))


def _texts(by_row: Mapping[int, str], n_rows: int) -> Series:
    levels = {text: code for code, text in enumerate(dict.fromkeys(by_row.values()))}
    codes = np.full(n_rows, -1, np.int32)
    codes[list(by_row)] = [levels[text] for text in by_row.values()]
    return Series("text", codes=codes, levels=list(levels))
