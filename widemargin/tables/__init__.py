"""Tables as people have them: reading, describing and storing."""

from widemargin.tables.formats.json_text import parse_json
from widemargin.tables.formats.source import Source
from widemargin.tables.limits import Limits
from widemargin.tables.options import ReadOptions, Recognised
from widemargin.tables.reading import from_json, read_file
from widemargin.tables.series import Column, ColumnType, Series, Value
from widemargin.tables.storage import StoredTable, load_table, write_table
from widemargin.tables.table import Frame, Table

__all__ = [
    "Column",
    "ColumnType",
    "Frame",
    "Limits",
    "ReadOptions",
    "Recognised",
    "Series",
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
