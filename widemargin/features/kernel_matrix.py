"""A table that is to be a precomputed kernel."""

import numpy as np

from widemargin.errors import InvalidInput
from widemargin.tables import Table
from widemargin.tables.names import counted, show, unnamed


def check_kernel_matrix(table: Table, names: list[str] | None, dropped: list[str]) -> list[str]:
    """Refuse all but a square of numbers. Returns LIBSVM's serial column, if there is one."""
    serial = []
    if names is None:
        width = table.n_sparse - sum(table.sparse_position(name) is not None for name in dropped)
        if width == table.n_rows + 1 and table.recognised.index_base == 0:
            serial, width = [unnamed(0)], width - 1
            if (table.column(serial[0]).as_numbers() != np.arange(1, width + 1)).any():
                raise InvalidInput(
                    "invalid-kernel-matrix",
                    "Index 0 must number the rows 1, 2, 3 and so on. Sort the lines by it.",
                )
    else:
        width = len(names)
    if width != table.n_rows:
        raise InvalidInput(
            "invalid-kernel-matrix",
            f"A precomputed kernel must be square, but there are {counted(table.n_rows, 'row')} "
            f"and {counted(width, 'column')}. Give each row its kernel value with every row.",
        )
    for name in names if names and table.sparse is None else ():
        cells = table.cells[name]
        if cells.type != "number" or np.isnan(cells.as_numbers()).any():
            row = np.isnan(cells.as_numbers()).argmax() if cells.type == "number" else 0
            raise InvalidInput(
                "invalid-kernel-matrix",
                f"Row {row}, column {show(name)}: a precomputed kernel needs a number here.",
            )
    return serial
