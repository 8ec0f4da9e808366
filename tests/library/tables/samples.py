"""One small table, saved in many ways."""

import bz2
import gzip
import io
import lzma
import zipfile

import orjson
import polars as pl
import xlsxwriter
from xopen import xopen

NAMES = ["city", "amount", "day", "label"]
ROWS = [
    ["Zürich", 1234.5, "2024-01-31", 1],
    ["New York", -0.123456789012, "2024-02-01", -1],
    ["Zürich", None, "2023-12-25", 1],
    ["Oslo", 7.0, "2024-03-04", -1],
]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]


def delimited(delimiter=",", decimal=".", gap="", quote=""):
    def spell(value):
        if isinstance(value, str):
            return quote + value + quote
        return gap if value is None else str(value).replace(".", decimal)

    return "".join(delimiter.join(map(spell, row)) + "\n" for row in [NAMES, *ROWS])


def workbook(sheets, corner=(0, 0)):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(corner[0] + i, corner[1], row)
    return file.getvalue()


def parquet(frame):
    file = io.BytesIO()
    frame.write_parquet(file)
    return file.getvalue()


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def zstd(content):
    file = io.BytesIO()
    with xopen(file, "wb", format="zst", threads=0) as packed:
        packed.write(content)
    return file.getvalue()


CSV = delimited()
PACKERS = {
    "gzip": lambda content: gzip.compress(content, mtime=0),
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zstd": zstd,
    "zip": lambda content: zipped(table=content),
}
SAVED = {
    "commas": CSV.encode(),
    "decimal commas": delimited(";", ",").encode(),
    "tabs": delimited("\t", gap="NA").encode(),
    "spaces": delimited("   ", gap="?", quote='"').encode(),
    "comma and space": delimited(", ", quote='"').encode(),
    "CRLF": CSV.replace("\n", "\r\n").encode(),
    "CR": CSV.replace("\n", "\r").encode(),
    "final delimiter": CSV.replace("\n", ",\n").encode(),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "UTF-16": CSV.encode("utf-16"),
    "Windows-1252": CSV.encode("cp1252"),
    "title": f"Sales report\n\n{CSV}".encode(),
    "padded title": f"Sales report,,,\n,,,\n{CSV}".encode(),
    "empty rows": CSV.replace("\nOslo", "\n\n,,,\nOslo").encode(),
    "units": CSV.replace("label\n", "label\n,EUR,,\n").encode(),
    "totals": f"{CSV}Total,1241.38,,0\n".encode(),
    "note": f"{CSV}Source: the shop\n".encode(),
    "thousands": CSV.replace("1234.5", '"1,234.5"').encode(),
    "JSON Lines": b"\n".join(map(orjson.dumps, RECORDS)),
    "JSON records": orjson.dumps(RECORDS, option=orjson.OPT_INDENT_2),
    "Parquet": parquet(pl.DataFrame(RECORDS).with_columns(pl.col("day").str.to_date())),
    "xlsx": workbook({"data": [NAMES, *ROWS]}),
    "xlsx with a title": workbook({"empty": [], "data": [["Report"], [], NAMES, *ROWS]}, (2, 1)),
} | {name: pack(CSV.encode()) for name, pack in PACKERS.items()}
