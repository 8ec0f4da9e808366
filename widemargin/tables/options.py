"""What a user may say about a file, and what was recognised in it."""

import io
from typing import Any, Literal, Self, TypeAlias, get_args

from pydantic import BaseModel, ConfigDict, Field, field_validator

from widemargin.tables.dates import DateOrder
from widemargin.tables.notation import DecimalMark, Notation
from widemargin.tables.series import ColumnType

Format: TypeAlias = Literal["csv", "libsvm", "parquet", "xlsx", "jsonl", "json", "arff"]

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class ReadOptions(BaseModel):
    """Each option replaces one guess."""

    model_config = ConfigDict(extra="forbid")

    format: Format | None = Field(default=None, description="`csv` stands for any delimited text.")
    delimiter: str | None = Field(
        default=None,
        description="One character, or `comma`, `semicolon`, `tab`, `space` (runs of them).",
    )
    quotes: bool | None = Field(
        default=None, description="`false` reads a quote as an ordinary character."
    )
    decimal: DecimalMark | None = Field(default=None, description="The decimal mark.")
    header: bool | None = Field(
        default=None, description="Whether the first row names the columns."
    )
    skip_rows: int | None = Field(
        default=None, ge=0, le=1_000_000, description="Lines above the table, blank ones included."
    )
    keep_rows: bool | None = Field(
        default=None,
        description="Keep rows that look like units, totals, notes or the header again.",
    )
    encoding: str | None = Field(default=None, description="Such as `utf-8`, `utf-16` or `cp1252`.")
    sheet: str | None = Field(
        default=None, max_length=200, description="A worksheet's name, or its number from 1."
    )
    n_features: int | None = Field(
        default=None,
        ge=1,
        description="A LIBSVM file's width. Otherwise the highest index written.",
    )
    index_base: int | None = Field(
        default=None, ge=0, le=1, description="The index of a LIBSVM file's first feature."
    )
    date_order: DateOrder | None = Field(
        default=None,
        description="Whether 01/02/2024 starts with the day (`dmy`) or the month (`mdy`).",
    )
    missing: list[str] | None = Field(
        default=None, description="A further mark for a missing value. Repeat it for several."
    )
    usual_missing: bool | None = Field(
        default=None, description="`false` reads NA, ?, null and the like as ordinary words."
    )
    types: list[str] | None = Field(
        default=None,
        description="`column:type`, where type is `number`, `category`, `date`, `text` or "
        "`vector`. "
        "Repeat it for several columns.",
    )

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        if given is None:
            return None
        delimiter = _DELIMITER_NAMES.get(given, given)
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
            raise ValueError("give one ASCII character, or comma, semicolon, tab or space")
        return delimiter

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, given: str | None) -> str | None:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding=given or "utf-8")
        except (LookupError, ValueError):
            raise ValueError("give a text encoding such as utf-8, utf-16 or cp1252") from None
        return given

    @field_validator("types")
    @classmethod
    def _known_types(cls, given: list[str] | None) -> list[str] | None:
        for entry in given or ():
            if ":" not in entry or entry.rpartition(":")[2] not in get_args(ColumnType):
                raise ValueError("write column:type, with number, category, date, text or vector")
        return given

    @property
    def declared_types(self) -> dict[str, Any]:
        return {
            name: kind for name, _, kind in (entry.rpartition(":") for entry in self.types or ())
        }

    @property
    def lenient(self) -> bool:
        return False

    def filled_with(self, others: dict[str, Any]) -> Self:
        """Lists are added to, and other options taken where these are silent."""
        own = {name: value for name in others if (value := getattr(self, name)) is not None}
        lists = {k: [*others[k], *v] for k, v in own.items() if isinstance(v, list)}
        return self.model_copy(update=others | own | lists)


class RowOptions(ReadOptions):
    bad_rows: Literal["refuse", "report"] = Field(
        default="refuse",
        description="`report` reads the other rows, and tells of these: in a prediction's "
        "`errors`, or an upload's `warnings`.",
    )

    @property
    def lenient(self) -> bool:
        return self.bad_rows == "report"


class Recognised(BaseModel):
    """How the data was read. What does not apply to its format is null."""

    model_config = ConfigDict(frozen=True)

    format: Format
    compression: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quotes: bool | None = None
    decimal: DecimalMark | None = None
    header: bool | None = Field(default=None, description="Whether the data names its columns.")
    skip_rows: int | None = None
    sheet: str | None = None
    index_base: Literal[0, 1] | None = None
    index_base_guessed: bool | None = None
    n_features: int | None = None
    missing: tuple[str, ...] = Field(default=(), description="Further marks for a missing value.")
    usual_missing: bool = True
    date_order: DateOrder | None = None

    @property
    def is_untyped(self) -> bool:
        """Where a format has no types of its own, a string may be a number."""
        return self.format in ("csv", "xlsx", "libsvm", "arff")

    @property
    def notation(self) -> Notation:
        return Notation(self.missing, self.usual_missing, self.decimal, self.date_order)
