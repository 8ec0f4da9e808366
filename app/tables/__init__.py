"""Tables as people have them: reading, describing and storing."""

from app.tables.cells import Cells, Column, ColumnType, Value
from app.tables.formats.json_text import parse_json
from app.tables.formats.source import Source
from app.tables.limits import Limits
from app.tables.options import ReadOptions, Recognised
from app.tables.reading import from_json, read_file
from app.tables.storage import StoredTable, load_table, write_table
from app.tables.table import Frame, Table

__all__ = [
    "Cells",
    "Column",
    "ColumnType",
    "Frame",
    "Limits",
    "ReadOptions",
    "Recognised",
    "Source",
    "StoredTable",
    "Table",
    "Value",
    "from_json",
    "load_table",
    "parse_json",
    "read_file",
    "write_table",
]
