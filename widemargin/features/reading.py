"""How a model reads a file: the same way on every route, whatever an upload guessed about it."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from widemargin.errors import Notes
from widemargin.tables import ColumnType, Frame, Limits, ReadOptions, Series, Source, Table, Value
from widemargin.tables.formats.grid import TextGrid
from widemargin.tables.guessing.dialect import warn_of_titles
from widemargin.tables.guessing.framing import frame_in
from widemargin.tables.guessing.layout import count_titles, find_layout, most_titles
from widemargin.tables.guessing.remarks import fits, subtotals
from widemargin.tables.guessing.types import typed
from widemargin.tables.names import kept_names, match_names, position_of, show
from widemargin.tables.notation import Notation, is_number
from widemargin.tables.reading import opened, parse, without_faults
from widemargin.tables.series import EXACT_INTEGERS, keep_levels

_MOST_TITLES = 10
_NAMES = re.compile(r'(?:"?[A-Za-z_][A-Za-z0-9_.-]{0,30}"?[,;|\t]?){1,30}+\n')
_TWO_INTEGERS = re.compile(r"(?:-?[0-9]++,[0-9]++\s*+)++")
_NO_DELIMITER = "\x1f"


@dataclass(frozen=True)
class Expected:
    """What a model knows about its input, so that later data is not guessed at again."""

    names: tuple[str, ...] = ()  # of the training table, in its order; none for LIBSVM
    types: Mapping[str, ColumnType] = field(default_factory=dict)  # of the used columns, in order
    target: str | None = None
    target_apart: bool = False  # it came beside the training rows, as `y` or a LIBSVM label
    notation: Notation = field(default_factory=Notation)
    index_base: int | None = None
    n_features: int | None = None  # of a model trained on LIBSVM, whose absent features are 0

    @property
    def used(self) -> tuple[str, ...]:
        return tuple(self.types)

    def _all_layouts(self, in_json: bool) -> list[tuple[str, ...]]:
        features = tuple(name for name in self.names if name != self.target)
        # A JSON row with one value too many for the JSON form is a mistake, not a label.
        whole = features if in_json and self.target_apart else self.names
        return [*dict.fromkeys((self.used, features, whole))]

    def layouts(self, width: int, *, in_json: bool = False) -> list[tuple[str, ...]]:
        """The lists of names that so many unnamed columns could stand for."""
        return [names for names in self._all_layouts(in_json) if len(names) == width]

    def known_as(self, names: Sequence[str], named: bool) -> list[str]:
        """What training called each of a file's columns, or else its own name."""
        if not named:
            return list(next(iter(self.layouts(len(names))), names))
        known = {now: then for then, now in match_names(self.names, names).items()}
        return [known.get(name, name) for name in names]

    def source(self, options: ReadOptions, limits: Limits, keep: Sequence[str] = ()) -> Source:
        """With the model's reading wherever the `options` are silent."""
        trained = self.notation
        if trained.missing or not trained.usual_missing or self.index_base is not None:
            marks = {"missing": [*trained.missing], "usual_missing": trained.usual_missing}
            options = options.filled_with(marks | {"index_base": self.index_base})
        return Source(
            options,
            limits,
            types=self.types or dict.fromkeys(keep, "number"),
            widths={*map(len, self._all_layouts(in_json=True)), self.n_features or 0} - {0},
            usual_decimal=trained.decimal,
            n_sparse=self.n_features or 0,
        )

    def parse(self, path: Path, source: Source, keep: Sequence[str] = ()) -> Frame:
        """The columns as they are written, for the encoders. Those to `keep` stay strings."""
        with opened(path, source) as (plain, head):
            if len(self.used) == 1 and source.format in ("csv", "libsvm"):
                self._settle_one_column(head, source)
            grid = parse(plain, head, source)
            if not isinstance(grid, TextGrid):
                return grid
            source.widths = {*source.widths, len(self.names)}
            if source.options.header is None and grid.sample:
                grid = self._settle_header(grid, source)
            layout = find_layout(grid, source)
            known = self.known_as(layout.names, layout.header is not None)
            own = dict(zip(known, layout.names, strict=True))
            source.types = {own[name]: kind for name, kind in self.types.items() if name in own}
            if self.n_features is not None:
                source.types = {own[name]: "number" for name in own if name != self.target}
            keep = kept_names(keep, known)
            verbatim = {own[name] for name in match_names(keep, known).values()}
            verbatim |= {*match_names(keep, layout.names).values()}
            return frame_in(grid, layout, source, verbatim)

    def table(self, path: Path, source: Source, labels: Sequence[Value | None] = ()) -> Table:
        """For figures. The model's columns are as `parse` gives them, and so is a target whose
        `labels` are words. The others are typed, and totals are left out, as in an upload."""
        words = {label for label in labels if isinstance(label, str)}
        target = [self.target] if words and self.target else []
        frame = without_faults(self.parse(path, source, target))
        options = ReadOptions(decimal=source.options.decimal, keep_rows=True)
        table, notes = typed(frame, options), Notes()
        is_report = frame.recognised.format in ("csv", "xlsx") and not source.options.keep_rows
        totals = subtotals(table.cells, table.n_rows, notes) if is_report else np.arange(0)
        known = self.known_as([*frame.cells], bool(frame.recognised.header))
        for name, (own, raw) in zip(known, frame.cells.items(), strict=True):
            if isinstance(raw, Series) and name in self.types:
                table.cells[own] = raw
            elif isinstance(raw, Series) and name in target and raw.codes is not None:
                marks = frame.recognised.notation.marks - words
                is_label = np.array([level not in marks for level in raw.levels], bool)
                table.cells[own] = Series(
                    "category", None, *keep_levels(raw.codes, raw.levels, is_label)
                )
        if len(totals):
            table = table.take(np.delete(np.arange(table.n_rows), totals))
        return replace(table, warnings=frame.warnings + notes.notices())

    def _settle_one_column(self, head: str, source: Source) -> None:
        """Its values may hold commas and spaces, if it stands alone in the file."""
        options, lines = source.options, head.replace('"', "").split("\n", _MOST_TITLES)
        if options.delimiter or head.startswith("sep="):
            return
        rows = (re.split(r"[\t;,|]", line) for line in lines[:_MOST_TITLES])
        header = next((cells for cells in rows if match_names(self.used, cells)), None)
        is_plain = options.header is False or not (options.header or header or _NAMES.match(head))
        if is_plain and self._is_named_text and options.format in (None, "csv"):
            source.found["format"] = "csv"
            _settle(source, delimiter=_NO_DELIMITER, quotes=bool(options.quotes), header=False)
            if options.header is None:
                detail = "Each line was read as a text. If the first is a header, set `header`."
                source.notes.add("header-guessed", detail)
        elif header and len(header) == 1:
            _settle(source, delimiter="\t")
        elif _TWO_INTEGERS.fullmatch(head):
            source.notes.add(
                "decimal-guessed",
                f"{show(head.split()[0])} was read as two columns. If it is one number, set "
                "`delimiter=semicolon`. If it is two, `delimiter=comma` says so.",
            )

    @property
    def _is_named_text(self) -> bool:
        named = any(position_of(name) is None for name in self.used)
        return named and {*self.types.values()} == {"text"}

    def _settle_header(self, grid: TextGrid, source: Source) -> TextGrid:
        """A line of the model's names is the header, and one that the model can read is data."""
        records = grid.sample
        for count, record in enumerate(records[: most_titles(records, source) + 1]):
            if self._is_header(record.cells):
                if count:
                    skipped = warn_of_titles(record.line - 1, records[0].cells, source)
                    _settle(source, skip_rows=skipped)
                _settle(source, header=True)
                return replace(grid, sample=records[count:])
        first = records[count_titles(records, source)].cells
        types = [*map(self.types.get, self.known_as(first, named=False))]
        if self._is_named_text:  # any word is a text, so other names would pass for a row
            _settle(source, header=True)
        elif all(map(is_number, filter(None, first))) or fits(first, types, source):
            _settle(source, header=False)
        return grid

    def _is_header(self, cells: list[str]) -> bool:
        matched = match_names(self.names, cells)
        words = [name for name in matched if not is_number(name)]
        has_most = 2 * len(words) >= min(len(cells), len(self.used) + 1)
        return bool(matched) and (has_most or matched.keys() >= {*self.used} != set())


# A dataset that any model can read its own way, given what it expects and its labels.
Readable = Callable[[Expected, Sequence[Value | None]], Table]


def _settle(source: Source, **options: object) -> None:
    source.options = source.options.model_copy(update=options)


def as_sent(cells: Series, frame: Frame) -> Series:
    """A file's strings are numbers only if every one of them is spelled just as that number is."""
    if cells.numbers is None and frame.recognised.format in ("csv", "xlsx", "libsvm"):
        for kind in (int, float):
            with suppress(ValueError):
                levels: list[Value] = [kind(level) for level in cells.levels]
                numbers = np.array([*levels, np.nan], float)
                if [*map(str, levels)] == cells.levels and (
                    abs(numbers[:-1]) < EXACT_INTEGERS
                ).all():
                    return Series("number", numbers[cells.codes], whole=kind is int)
    return cells
