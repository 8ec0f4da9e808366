"""Tables as people have them: reading, describing and storing."""

from app.tables.cells import Cells, Column, ColumnType, Value
from app.tables.expected import Expected
from app.tables.json_rows import from_json
from app.tables.json_text import parse_json
from app.tables.limits import Limits
from app.tables.options import ReadOptions, Recognised
from app.tables.reading import read_file
from app.tables.storage import load_table, write_table
from app.tables.table import Table

__all__ = [
    "Cells",
    "Column",
    "ColumnType",
    "Expected",
    "Limits",
    "ReadOptions",
    "Recognised",
    "Table",
    "Value",
    "from_json",
    "load_table",
    "parse_json",
    "read_file",
    "write_table",
]
