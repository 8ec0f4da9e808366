"""Several tables as one, with their rows in turn and their columns matched by name."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from widemargin.errors import InvalidInput, Notes, Notice
from widemargin.tables.names import counted, fold, match_names, report_lookalikes, show
from widemargin.tables.notation import DecimalMark, Notation, is_number, is_symbol
from widemargin.tables.series import Series, Value
from widemargin.tables.table import Table

_OR_DROP = "or leave the column out with `drop`."


def common_reading(
    tables: Mapping[str, Table],
) -> dict[str, tuple[dict[str, Any], DecimalMark | None]]:
    """For each table that was not read like the rest, the options and the decimal mark that would
    have made it so. A column takes its type from the table with the most values in it."""
    if len(tables) == 1:
        return {}
    marks, types, most = _marks(tables.values()), dict[str, str](), dict[str, int]()
    for table in tables.values():
        for name, cells in table.cells.items():
            if (count := np.count_nonzero(~cells.gaps())) > most.get(fold(name), 0):
                most[fold(name)], types[fold(name)] = int(count), cells.type
                if cells.numbers is None and not any(
                    is_number(str(v)) for v in cells.levels[:1000]
                ):
                    del types[fold(name)]  # numbers among plain words are no codes, but a mistake
    orders = {cells.date_order for t in tables.values() for cells in t.cells.values()} - {None}
    order = orders.pop() if len(orders) == 1 else None
    has_commas = any(table.recognised.decimal == "," for table in tables.values())
    found: dict[str, tuple[dict[str, Any], DecimalMark | None]] = {}
    for key, table in tables.items():
        own, columns = table.recognised, table.cells
        retyped = [
            f"{n}:{k}" for n, c in columns.items() if (k := types.get(fold(n), c.type)) != c.type
        ]
        undated = order and any(c.type == "date" and c.problem for c in columns.values())
        remarked = own != own.model_copy(update=marks)
        if retyped or undated or remarked or (has_commas and own.decimal == "."):
            options = marks | {
                "missing": [*marks["missing"]],
                "types": retyped,
                "date_order": order,
            }
            found[key] = options, "," if has_commas else None
    return found


def _marks(tables: Collection[Table]) -> dict[str, Any]:
    return {
        "missing": tuple(sorted({mark for each in tables for mark in each.recognised.missing})),
        "usual_missing": all(each.recognised.usual_missing for each in tables),
    }


def joined(tables: Mapping[str, Table]) -> Table:
    """The keys say how to speak of each. A column that does not fit is refused once it is used."""
    parts, notes = list(tables.values()), Notes()
    if len(parts) == 1:
        return parts[0]
    recognised = parts[0].recognised.model_copy(update=_marks(parts))
    if any(part.recognised.decimal == "," for part in parts):
        recognised = recognised.model_copy(update={"decimal": ","})
    columns: dict[str, dict[str, Series]] = {}
    for title, table in tables.items():
        known = {own: name for name, own in match_names(columns, [*table.cells]).items()}
        for own, cells in table.cells.items():
            if table.recognised.missing != recognised.missing:
                place = f"In {title}, column {show(own)}"
                cells = _without_marks(cells, recognised.notation, place, notes)
            columns.setdefault(known.get(own, own), {})[title] = cells
    matrix = _sparse(tables)
    found = {name: _column(name, each, tables, notes) for name, each in columns.items()}
    warnings = [
        Notice(code=notice.code, detail=f"In {title}: {notice.detail}")
        for title, table in tables.items()
        for notice in table.warnings
    ]
    apart, n_rows = all(part.labels_apart for part in parts), sum(part.n_rows for part in parts)
    return Table(n_rows, found, recognised, warnings + notes.notices(), matrix, apart)


def stacked(parts: Sequence[Series]) -> Series:
    """They have one type."""
    first, codes, levels = parts[0], None, list[Value]()
    numbers = None if first.numbers is None else np.concatenate([p.as_numbers() for p in parts])
    if any(part.codes is not None for part in parts):
        places: dict[tuple[bool, Value], int] = {}  # where True is not 1
        pieces = []
        for own, known in map(Series.coded, parts):
            moved = [places.setdefault((type(v) is bool, v), len(places)) for v in known]
            pieces.append(np.array([*moved, -1], np.int32)[own])
        codes, levels = np.concatenate(pieces), [level for _, level in places]
    order = next((part.date_order for part in parts if part.date_order), None)
    whole = all(part.whole for part in parts)
    return replace(
        first, numbers=numbers, codes=codes, levels=levels, whole=whole, date_order=order
    )


def _without_marks(cells: Series, notation: Notation, place: str, notes: Notes) -> Series:
    """A model has one set of marks for gaps, so those of any of its datasets hold for all."""
    if cells.type == "vector":
        return cells
    if cells.type == "number":
        marked = np.isin(cells.as_numbers(), notation.numeric_marks)
    else:
        codes, levels = cells.coded()
        marked = np.array([*(str(each) in notation.missing for each in levels), False])[codes]
    if not marked.any():
        return cells
    count = counted(int(marked.sum()), "value")
    notes.add("missing-marks", f"{place}: {count} read as missing, by another dataset's `missing`.")
    return replace(
        cells,
        numbers=None if cells.numbers is None else np.where(marked, np.nan, cells.numbers),
        codes=None if cells.codes is None else np.where(marked, -1, cells.codes),
    ).take(np.arange(len(cells)))


def _typed_alike(parts: list[Series], tables: Iterable[Table]) -> list[Series]:
    """A file of text can only spell the 1 or the true that another format holds as such."""
    typed = {str(v).lower(): v for part in parts for v in part.levels if type(v) is not str}
    return [
        replace(part, levels=[typed.get(str(each).lower(), each) for each in part.levels])
        if typed and part.numbers is None and table.recognised.is_untyped
        else part
        for part, table in zip(parts, tables, strict=True)
    ]


def _column(
    name: str, found: dict[str, Series], tables: Mapping[str, Table], notes: Notes
) -> Series:
    filled = {title: cells for title, cells in found.items() if not cells.gaps().all()} or found
    leader = max(filled, key=lambda title: len(filled[title]))  # whose type was best guessed
    like, problems = filled[leader], []
    for title in tables:
        cells = filled.get(title)
        if title not in found:
            problems.append(f"Column {show(name)} is not in {title}. Add it there, {_OR_DROP}")
            notes.add("missing-column", f"Column {show(name)} is not in {title}.")
        elif cells is not None and _kind(cells) != _kind(like):
            problems.append(
                f"Column {show(name)} holds {_kind(like)} in {leader}, but {_kind(cells)} in "
                f"{title}. Read them with the same `types`, {_OR_DROP}"
            )
        elif cells is not None and cells.problem:
            problems.append(f"In {title}: {cells.problem}")
    if len({*map(_kind, filled.values())}) > 1:  # as text, they can still tell groups apart
        filled = {title: _as_text(cells) for title, cells in filled.items()}
        like = filled[leader]
    parts = [
        filled[t] if t in filled else gaps_like(like, table.n_rows) for t, table in tables.items()
    ]
    whole = stacked(_typed_alike(parts, tables.values()))
    whole = replace(whole, type=like.type, problem=problems[0] if problems else None)
    if whole.type == "category" and len(whole.levels) > len(like.levels):
        report_lookalikes(name, whole.levels, notes)
    return whole


def _kind(cells: Series) -> str:
    if cells.type == "vector":
        return f"vectors of length {cells.as_numbers().shape[1]:,}"
    unit = "" if is_symbol(cells.unit) else f" in {show(cells.unit)}"
    return "words" if cells.numbers is None else f"{cells.type}s{unit}"


def _as_text(cells: Series) -> Series:
    if cells.type == "vector":
        return Series("text", codes=np.full(len(cells), -1, np.int32))
    return Series("text", None, *cells.coded())


def gaps_like(like: Series, count: int) -> Series:
    numbers = None if like.numbers is None else np.full((count, *like.numbers.shape[1:]), np.nan)
    codes = None if like.codes is None else np.full(count, -1, np.int32)
    return Series(like.type, numbers, codes, whole=like.whole, unit=like.unit)


def _sparse(tables: Mapping[str, Table]) -> object:
    (leader, first), *others = tables.items()
    for title, table in others:
        if (table.sparse is None) != (first.sparse is None):
            detail = f"Only one of {leader} and {title} is sparse. Give both in one format."
            raise InvalidInput("datasets-differ", detail)
        if table.recognised.index_base != first.recognised.index_base:
            raise InvalidInput(
                "datasets-differ",
                f"The features of {leader} and {title} are counted from different indices. "
                "Read both with the same `index_base`.",
            )
    if first.sparse is None:
        return None
    width = max(table.n_sparse for table in tables.values())
    blocks = [
        sparse.csr_array((m.data, m.indices, m.indptr), shape=(m.shape[0], width))
        for m in (table.sparse for table in tables.values())
    ]
    return sparse.vstack(blocks, format="csr")
