"""What every encoder does, and what they share while they read one set of rows."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from widemargin.errors import InvalidInput, Notes, Notice
from widemargin.tables import ColumnType, Series, Value
from widemargin.tables.dates import DateOrder
from widemargin.tables.names import counted, listing, show
from widemargin.tables.notation import Notation
from widemargin.tables.series import Codes, Floats, Indices
from widemargin.tables.table import Raw
from widemargin.tables.values import scalar_fault

Transform: TypeAlias = Literal["log", "quantile", "cycles", "calendar", "category", "score"]
# A column's features: a float for each row, the place of its one indicator (or -1), or a matrix.
Block: TypeAlias = Any
GAP = "(missing)"  # the name of a gap's feature


class Input(BaseModel):
    """A column that the model uses."""

    name: str
    type: ColumnType
    categories: tuple[Value, ...] = Field(
        default=(), description="Each has a 0/1 feature, in this order."
    )
    fill: Value | None = Field(
        default=None, description="The mean, or the commonest category. It stands in a gap."
    )
    marks_gaps: bool = Field(
        default=False, description="A gap has a 0/1 feature of its own, the column's last."
    )
    date_order: DateOrder | None = None
    transform: Transform | None = None
    n_features: int


@dataclass
class Context:
    """`rows` are the numbers by which the user knows the rows, if they are not 0, 1, 2 and so on.

    With `faults`, a value that cannot be read is recorded there, and otherwise it is refused.
    By column, `filled` counts the gaps, `untransformed` has the numbers that a transform hides,
    `unseen` the places of the rows with a new category, and `foreign` of texts made of new words.
    The gaps of the `marked` columns have a feature of their own, and so need no warning.
    """

    notation: Notation
    in_sheet: bool = False
    rows: Indices | None = None
    faults: dict[int, str] | None = None
    notes: Notes = field(default_factory=Notes)
    filled: dict[str, int] = field(default_factory=dict)
    untransformed: dict[str, Floats] = field(default_factory=dict)
    unseen: dict[str, Indices] = field(default_factory=dict)
    foreign: dict[str, Indices] = field(default_factory=dict)
    marked: set[str] = field(default_factory=set)

    def refuse(
        self,
        name: str,
        values: Sequence[Any],
        codes: Codes | None,
        wrong: list[int],
        why: Callable[[Any], str],
    ) -> None:
        """Row i holds `values[codes[i]]`, and those at the places `wrong` cannot be read."""
        for at in (
            wrong if codes is None or not wrong else np.flatnonzero(np.isin(codes, wrong)).tolist()
        ):
            row, value = (
                at if self.rows is None else int(self.rows[at]),
                values[at if codes is None else codes[at]],
            )
            slug, fault = scalar_fault(value) or ("wrong-type", "")
            detail = f"Row {row}, column {show(name)}: {why(value) or fault}."
            if self.faults is None:
                raise InvalidInput(slug, detail)
            self.faults.setdefault(row, detail)

    def fill(
        self, column: "Encoder", values: NDArray[Any], gaps: NDArray[np.bool_], fill: Any
    ) -> NDArray[Any]:
        if not (count := int(np.count_nonzero(gaps))):
            return values
        if self.faults:
            rows = np.flatnonzero(gaps) if self.rows is None else self.rows[gaps]
            count = sum(row not in self.faults for row in rows.tolist())
        if count:
            self.filled[column.name] = count
        if column.marks_gaps:
            self.marked.add(column.name)
        return np.where(gaps if values.ndim == 1 else gaps[:, None], fill, values)

    def notices(self) -> list[Notice]:
        if not (self.filled and (names := [n for n in self.filled if n not in self.marked])):
            return self.notes.notices()
        detail = (
            f"Filled {counted(sum(map(self.filled.__getitem__, names)), 'missing value')} in "
            f"{listing(names, most=10)} with the column's fill value: its mean or commonest "
            "category in training."
        )
        return [*self.notes.notices(), Notice(code="gaps-filled", detail=detail)]


class Encoder(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    TRANSFORMS: ClassVar[tuple[Transform, ...]] = ()

    name: str
    type: ColumnType
    marks_gaps: bool = False  # training had some, so they have a last, 0/1 feature

    @classmethod
    @abstractmethod
    def fit(cls, name: str, cells: Series, weights: Floats | None, transform: Any) -> Self:
        """On the training rows alone, where a weight of k counts as k rows."""

    @abstractmethod
    def encode(self, raw: Raw, context: Context) -> Block:
        """Whatever type the values were sent or stored with, they are read as this one."""

    @property
    def width(self) -> int:
        return 1 + self.marks_gaps

    @property
    def is_indicator(self) -> NDArray[np.bool_]:
        """For each of its features, whether that is always 0 or 1."""
        return np.asarray(np.arange(self.width) >= self.width - self.marks_gaps)

    @property
    def is_scaled(self) -> bool:
        """Whether its features have units of their own, which the solver's scaling evens out."""
        return False

    @property
    def has_terms(self) -> bool:
        """Whether its features are a text's terms, which are many and sparse."""
        return False

    @property
    def is_plain(self) -> bool:
        """Whether the numbers that are sent are its features."""
        return False

    def feature(self, j: int) -> Value | None:
        """What tells its feature j from its others."""
        return GAP if self.marks_gaps and j == self.width - 1 else None

    def beside_gaps(self, features: Floats, gaps: NDArray[np.bool_] | None) -> Floats:
        if not self.marks_gaps:
            return features
        return np.column_stack([features, np.zeros(len(features)) if gaps is None else gaps])

    def usual(self) -> Floats:
        """The features of a gap."""
        block = self.encode([None], Context(Notation()))
        if block.dtype.kind == "i":
            return np.asarray(np.arange(self.width) == block, float)
        return np.ravel(block if isinstance(block, np.ndarray) else block.toarray())

    def describe(self) -> Input:
        own = {name: value for name, value in vars(self).items() if name in Input.model_fields}
        return Input(**own, n_features=self.width)


def distinct(raw: Raw) -> tuple[Sequence[Any], Codes | None]:
    """Values, and each row's place among them. With no places, there is one for each row."""
    if isinstance(raw, list):
        return raw, None
    if raw.type == "vector":
        return raw.values(), None
    codes, levels = raw.coded()
    return levels, codes


def by_row(found: Sequence[Any], codes: Codes | None, gap: Any) -> NDArray[Any]:
    kind = type(gap)
    return np.array(found, kind) if codes is None else np.array([*found, gap], kind)[codes]


def present(values: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """The rows that are no gaps, and their shares of the weight."""
    filled = ~np.isnan(values if values.ndim == 1 else values[:, 0])
    shares = (
        np.ones(np.count_nonzero(filled)) if weights is None else weights[filled] / weights.max()
    )
    return values if filled.all() else values[filled], shares / shares.sum()
