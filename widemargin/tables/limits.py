"""How much input is accepted, and the refusals beyond it."""

from dataclasses import dataclass

from widemargin.errors import InvalidInput, TooLarge

LONGEST = 1 << 24  # characters of a line or of one value

_GAPS = 1 << 23


def too_long(what: str) -> InvalidInput:
    return InvalidInput(
        "too-long",
        f"{what} is longer than the limit of {LONGEST:,} characters. Shorten it, or leave it out.",
    )


@dataclass(frozen=True)
class Limits:
    upload_bytes: int = 1 << 30  # after decompression
    rows: int = 10_000_000
    features: int = 10_000_000
    json_depth: int = 32
    bytes_setting: str = "WIDEMARGIN_MAX_UPLOAD_BYTES"

    def check_bytes(self, count: int) -> None:
        if count > self.upload_bytes:
            raise TooLarge(
                "too-large",
                f"Unpacked, the data takes more than the limit of {self.upload_bytes:,} bytes. "
                f"Send less, or raise {self.bytes_setting}.",
            )

    def check_rows(self, count: int) -> None:
        if count > self.rows:
            raise InvalidInput(
                "too-many-rows",
                f"The data has more than the limit of {self.rows:,} rows. "
                "Send fewer, or raise WIDEMARGIN_MAX_ROWS.",
            )

    def check_gaps(self, cells: int, values: int, most_per_value: int = 100) -> None:
        """Cells that a file leaves out cost it nothing, but take room in the table."""
        self.check_bytes(8 * (cells - values))
        if cells - values > max(_GAPS, most_per_value * values):
            raise InvalidInput(
                "too-sparse",
                f"The data spreads {values:,} values over {cells:,} cells. Past {_GAPS:,} empty "
                f"cells, the limit is {most_per_value} for each value. Give the rows the same "
                "columns and remove stray cells, or send sparse features as LIBSVM.",
            )

    def check_features(self, count: int, where: str = "The data") -> None:
        if count > self.features:
            raise InvalidInput(
                "too-many-features",
                f"{where} has {count:,} features, and the limit is {self.features:,}. "
                "Send fewer, or raise WIDEMARGIN_MAX_FEATURES.",
            )

    def check_columns(self, count: int) -> None:
        """Dense columns have a name and a profile each, which cost memory even with no rows."""
        self.check_features(count - 1)  # one column may be the target
        self.check_bytes(count * 2048 if count > 1000 else 0)
