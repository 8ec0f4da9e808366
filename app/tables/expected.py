"""What a model knows about its input, so that later data is not guessed at again."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from app.tables.cells import ColumnType
from app.tables.dates import DateOrder
from app.tables.options import DecimalMark


@dataclass(frozen=True)
class Expected:
    names: tuple[str, ...] = ()  # of the training table, in its order; none for LIBSVM
    used: tuple[str, ...] = ()
    target: str | None = None
    target_apart: bool = False  # it came beside the training rows, as `y` or a LIBSVM label
    types: Mapping[str, ColumnType] = field(default_factory=dict)
    date_orders: Mapping[str, DateOrder] = field(default_factory=dict)
    decimal: DecimalMark | None = None
    missing: tuple[str, ...] = ()
    usual_missing: bool = True
    index_base: int | None = None
    n_features: int | None = None  # of a model trained on LIBSVM, whose absent features are 0

    def layouts(self, width: int, *, in_json: bool = False) -> list[tuple[str, ...]]:
        """The lists of names that so many unnamed columns could stand for."""
        features = tuple(name for name in self.names if name != self.target)
        # A JSON row with one value too many for the JSON form is a mistake, not a label.
        whole = features if in_json and self.target_apart else self.names
        choices = dict.fromkeys((self.used, features, whole))
        return [names for names in choices if len(names) == width]
