"""What a model knows about its input, so that later data is not guessed at again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from app.tables.cells import ColumnType
from app.tables.names import match_names
from app.tables.notation import Notation


@dataclass(frozen=True)
class Expected:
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

    def layouts(self, width: int, *, in_json: bool = False) -> list[tuple[str, ...]]:
        """The lists of names that so many unnamed columns could stand for."""
        features = tuple(name for name in self.names if name != self.target)
        # A JSON row with one value too many for the JSON form is a mistake, not a label.
        whole = features if in_json and self.target_apart else self.names
        choices = dict.fromkeys((self.used, features, whole))
        return [names for names in choices if len(names) == width]

    def known_as(self, names: Sequence[str], named: bool) -> list[str]:
        """What training called each of a file's columns, or else its own name."""
        if not named:
            return list(next(iter(self.layouts(len(names))), names))
        known = {now: then for then, now in match_names(self.names, names).items()}
        return [known.get(name, name) for name in names]
