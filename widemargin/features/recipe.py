"""A model's whole input contract."""

import struct
from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, chain, starmap
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from solver.arrays import Flags, Ints, Rows
from widemargin.errors import Notice
from widemargin.features.encoders import Encoder, StoredEncoder
from widemargin.features.encoders.base import Context
from widemargin.features.encoders.sparse import SparseFeatures
from widemargin.features.locating import locate
from widemargin.features.matrix import side_by_side
from widemargin.features.pretrained import Pretrained
from widemargin.features.reading import Expected
from widemargin.tables import Frame, Series, Value
from widemargin.tables.names import unnamed
from widemargin.tables.notation import DecimalMark, Notation
from widemargin.tables.series import Floats, Indices
from widemargin.tables.table import Raw
from widemargin.tables.values import NUMBERS


class Recipe(BaseModel):
    """How rows become features. A model trained on LIBSVM has `sparse` in place of `inputs`."""

    model_config = ConfigDict(frozen=True)

    inputs: tuple[StoredEncoder, ...] = ()
    sparse: SparseFeatures | None = None
    names: tuple[str, ...] = Field(
        default=(), description="The columns of a training row, used or not."
    )
    target: str | None = None
    labels: dict[str, Value] = Field(default={}, description="What other spellings of labels mean.")
    decimal: DecimalMark | None = None
    missing: tuple[str, ...] = ()
    usual_missing: bool = True
    ignores_extra: bool = Field(
        default=False, description="Features past the sparse ones are dropped, as by svm-scale."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        used = {column.name for column in self.inputs}
        if bool(self.inputs) == (self.sparse is not None):
            raise ValueError("a recipe has either inputs or sparse features")
        if len(used) < len(self.inputs) or len(set(self.names)) < len(self.names):
            raise ValueError("a column's name is repeated")
        if not used <= set(self.names):
            raise ValueError("an input is none of the training columns")
        return self

    @classmethod
    def numeric(cls, width: int, index_base: Literal[0, 1] = 1) -> "Recipe":
        """The plain columns x1..xN of an imported LIBSVM model."""
        return cls(sparse=SparseFeatures(n_features=width, index_base=index_base), target="y")

    @property
    def n_columns(self) -> int:
        return self.sparse.width if self.sparse else len(self.inputs)

    @property
    def columns(self) -> Sequence[Encoder]:
        """The used columns in order. Those of LIBSVM input are made as they are asked for."""
        return self.sparse.columns if self.sparse else self.inputs

    @cached_property
    def starts(self) -> list[int]:
        """Each input's first feature, and then their number."""
        return [0, *accumulate(column.width for column in self.inputs)]

    @cached_property
    def width(self) -> int:
        return self.sparse.width if self.sparse else self.starts[-1]

    @property
    def unscaled(self) -> Flags:
        if self.sparse:
            return np.zeros(self.width, dtype=bool)
        return np.concatenate([each.is_indicator | (not each.is_scaled) for each in self.inputs])

    @property
    def categories(self) -> Ints | None:
        """For each feature, the place of its input if that is a category, and else -1."""
        places = [k if each.type == "category" else -1 for k, each in enumerate(self.inputs)]
        return None if self.sparse else np.repeat(places, np.diff(self.starts))

    @property
    def has_text(self) -> bool:
        return any(column.type == "text" for column in self.inputs)

    @cached_property
    def encoder(self) -> Pretrained | None:
        """The one that all its texts share."""
        return next((each.encoder for each in self.inputs if each.type == "text"), None)

    def with_encoder(self, encoder: Pretrained) -> Self:
        inputs = tuple(
            each.model_copy(update={"encoder": encoder}) if each.type == "text" else each
            for each in self.inputs
        )
        return self.model_validate(
            {n: getattr(self, n) for n in Recipe.model_fields} | {"inputs": inputs}
        )

    def feature(self, j: int) -> tuple[str, Value | None]:
        """The column that feature j comes from, and its category, term or place there."""
        if self.sparse:
            return unnamed(self.sparse.position(j)), None
        k = bisect_right(self.starts, j) - 1
        return self.inputs[k].name, self.inputs[k].feature(j - self.starts[k])

    def inputs_of(self, features: Indices) -> Indices:
        """The place among `columns` of each feature's column."""
        return features if self.sparse else self._ends.searchsorted(features, "right")

    @cached_property
    def _ends(self) -> Indices:
        return np.array(self.starts[1:], np.int64)

    @cached_property
    def expected(self) -> Expected:
        apart = () if self.target is None or self.target in self.names else (self.target,)
        return Expected(
            names=self.names + apart,
            types={column.name: column.type for column in self.inputs},
            target=self.target,
            target_apart=bool(apart),
            notation=Notation(self.missing, self.usual_missing, self.decimal),
            index_base=self.sparse.index_base if self.sparse else None,
            n_features=self.sparse.n_features if self.sparse else None,
        )

    @cached_property
    def takes_matrix(self) -> bool:
        """Whether a row of numbers, one for each column used, has a single reading."""
        numbers = all(column.type == "number" for column in self.inputs)
        layouts = self.expected.layouts(self.n_columns)
        return self.sparse is not None or (numbers and len(layouts) == 1)

    @cached_property
    def is_plain(self) -> bool:
        """Whether a matrix of finite numbers, as wide as the model, is its features as it
        stands."""
        lone_vector = [column.type for column in self.inputs] == ["vector"]
        plain = all(column.is_plain for column in self.inputs)
        # A mark such as -999 looks like any other number.
        return (self.takes_matrix or lone_vector) and plain and not self.missing

    def apply(
        self,
        frame: Frame,
        rows: Indices | None = None,
        faults: dict[int, str] | None = None,
        keep: Collection[str] = (),
    ) -> tuple[Rows, list[Notice]]:
        """The features of some of a table's rows, or of all: a float64 array, or a csr_array.

        With `faults`, a row that cannot be read is recorded there, and gets the features of gaps.
        """
        matrix, context = self.read(frame, rows, faults, keep)
        return matrix, context.notices()

    def read(
        self,
        frame: Frame,
        rows: Indices | None = None,
        faults: dict[int, str] | None = None,
        keep: Collection[str] = (),
    ) -> tuple[Rows, Context]:
        """As `apply`, with all that the encoders noted on the way."""
        numbers = frame.places if rows is None else rows
        context = Context(
            self._notation(frame), frame.recognised.format in ("csv", "xlsx"), numbers, faults
        )
        n_rows = frame.n_rows if rows is None else len(rows)

        def column(name: str) -> Raw:
            raw = frame.cells[name]
            return raw.take(rows) if rows is not None and isinstance(raw, Series) else raw

        if self.sparse or frame.sparse is not None:
            features = self.sparse or SparseFeatures.like(self.inputs, self.expected)
            if self.ignores_extra:
                frame = features.cut(frame, context.notes)
            matrix = features.encode(frame, rows, column, {*keep, self.target or ""}, context)
        else:
            found = locate(frame, self.expected, keep, context.notes)
            blocks = [each.encode(column(found[each.name]), context) for each in self.inputs]
            matrix = side_by_side(blocks, self.starts, n_rows)
        return matrix, context

    def untransformed(self, context: Context) -> dict[int, Floats]:
        """The numbers behind each transformed feature."""
        if not (found := context.untransformed):
            return {}
        placed = zip(self.inputs, self.starts, strict=False)
        return {start: found[column.name] for column, start in placed if column.name in found}

    def _notation(self, frame: Frame) -> Notation:
        own, trained = frame.recognised, self.expected.notation
        if (
            not (own.missing or own.decimal or own.date_order or trained.decimal)
            and own.usual_missing >= self.usual_missing
        ):
            return trained
        return replace(
            own.notation,
            missing=tuple({*own.missing, *self.missing}),
            usual_missing=own.usual_missing and self.usual_missing,
            commas_trained=own.decimal is None and self.decimal == ",",
        )

    def plain_matrix(self, X: list[Any], has_booleans: bool = True) -> Floats | None:
        """JSON arrays of numbers straight to features, ten times as fast as by their columns.

        Anything else gives None, so the rules for all other input are the encoders' alone.
        """
        if not (self.is_plain and X and type(X[0]) is list and len(X[0]) == self.width):
            return None
        try:  # packing checks each row's length, and refuses strings and null as NumPy would not
            packed = bytearray().join(starmap(self._packer.pack, X))
        except (struct.error, TypeError):
            return None
        matrix = np.ndarray((len(X), self.width), np.float64, packed)
        if not has_booleans:
            return matrix
        # It does let booleans through, which can hide only in a row that has a 0 or a 1.
        suspects = np.flatnonzero(((matrix == 0) | (matrix == 1)).any(axis=1)).tolist()
        values = chain.from_iterable(map(X.__getitem__, suspects))
        return (
            matrix if np.isfinite(matrix).all() and NUMBERS.issuperset(map(type, values)) else None
        )

    @cached_property
    def _packer(self) -> struct.Struct:
        return struct.Struct(f"{self.width}d")
