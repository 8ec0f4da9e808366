"""Bad input raises. How a solve ended is a value: see `Certificate.status`."""

from collections.abc import Sequence


class InvalidProblem(ValueError):
    """The data and the settings do not make a problem that can be solved. `code` is a slug."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class NotSeparable(Exception):
    """No boundary meets the hard margin. `rows` index `Data.X`, and are inseparable alone."""

    def __init__(self, rows: Sequence[int]) -> None:
        self.rows = sorted(int(row) for row in rows)
        super().__init__(self.rows)
