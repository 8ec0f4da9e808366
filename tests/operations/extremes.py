"""Small or cheap inputs that would cost a naive reader minutes or gigabytes, and their answers."""

import gzip
import io
import zipfile
from collections.abc import Callable
from typing import NamedTuple

import polars as pl
import psutil

MIB = 1 << 20
CSV, LAST_ROW = b"a,b,y\n3,3,1\n", b"1,1,0\n"
ARFF = b"@relation r\n@attribute a real\n@attribute b real\n@data\n3,3\n"
FILE_ROUTES = ("/v1/datasets", "/v1/models/m/predict", "/v1/models/m/explain")
# The JSON around a list of rows, on each route that takes one.
AROUND = dict.fromkeys(FILE_ROUTES, b'{"X":[%b]}') | {
    "/v1/jobs": b'{"dataset":{"X":[%b]}}',
    "/v1/models/m/evaluate": b'{"dataset":{"X":[%b]}}',
    "/v1/models/m/invocations": b'{"instances":[%b]}',
    "/v2/models/m/infer": b'{"inputs":[{"name":"X","shape":[1,2],"datatype":"FP64","data":[%b]}]}',
}


class Case(NamedTuple):
    """`says` is part of the refusal. With None, the input has two rows, and they are read."""

    content: Callable[[], bytes]
    says: str | None
    routes: tuple[str, ...] = FILE_ROUTES[:2]
    is_rows: bool = False

    def bodies(self):
        content = self.content()
        return ((to, AROUND[to] % content if self.is_rows else content) for to in self.routes)


def serve_model(deployment):
    server = deployment.serve()
    deployment.client.train(deployment.client.upload(CSV + LAST_ROW)["id"], model="m")
    return server


def cap(server):
    """To 600 MB more than it has now, which includes what its allocators have kept."""
    most = server.memory_info().data + 600 * MIB
    server.rlimit(psutil.RLIMIT_DATA, (most, server.rlimit(psutil.RLIMIT_DATA)[1]))


def packed(before, filler, mebibytes, after):
    middle = gzip.compress(filler * (MIB // len(filler))) * mebibytes
    return lambda: gzip.compress(before) + middle + gzip.compress(after)


def rows(item, mebibytes, says, routes=tuple(AROUND)):
    return Case(lambda: (item * (mebibytes * MIB // len(item)))[:-1], says, routes, is_rows=True)


def workbook(cells, after="", shared=""):
    """`cells` has each one's reference, and whether it is the one `shared` text."""
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = f'<Relationships><Relationship Id="r" Type="{kinds}/%s" Target="%s"/></Relationships>'
    sheet = "".join(
        f'<row><c r="{at}" t="{"s" if shared else "n"}"><v>0</v></c></row>' for at in cells
    )
    parts = {
        "_rels/.rels": link % ("officeDocument", "xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": link % ("worksheet", "worksheets/s.xml"),
        "xl/workbook.xml": f'<workbook xmlns:r="{kinds}"><sheets>'
        '<sheet name="s" sheetId="1" r:id="r"/></sheets></workbook>',
        "xl/sharedStrings.xml": f"<sst><si><t>{shared}</t></si></sst>",
        "xl/worksheets/s.xml": f"<worksheet><sheetData>{sheet}</sheetData>{after}</worksheet>",
    }
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return file.getvalue()


def repeated_category():
    file = io.BytesIO()
    pl.select(a=pl.repeat("x" * MIB, 20_000, dtype=pl.Categorical)).write_parquet(file)
    return file.getvalue()


def cases(size):
    """`size` is the mebibytes, at least 4, of those that are alike at any size."""
    upload, column = FILE_ROUTES[:1], [f"A{row}" for row in range(1, 5001)]
    merged = "<mergeCells>" + '<mergeCell ref="A1:A5000"/>' * 50_000 + "</mergeCells>"
    empty, long = "empty rows", "longer than the limit of 16,777,216"
    return {
        "2 million blank lines among rows": Case(
            packed(CSV, b"\n", 2, LAST_ROW), None, FILE_ROUTES
        ),
        "Only blank lines": Case(packed(b"", b"\n", size, b""), "no rows"),
        "Blank lines above a table": Case(packed(b"", b"\n", size, CSV + LAST_ROW), None, upload),
        "Blank lines under a table": Case(packed(CSV + LAST_ROW, b"\n", size, b""), None, upload),
        "Lines of spaces": Case(packed(CSV, b" \n", max(size, 5), LAST_ROW), empty, upload),
        "Lines of delimiters": Case(packed(CSV, b",,\n", max(size, 7), LAST_ROW), empty),
        "Lines of quotes": Case(packed(CSV, b'"",""\n', 2, LAST_ROW), None),
        "Bad rows to report": Case(
            packed(CSV + LAST_ROW * 300, b"x\n", 1, LAST_ROW),
            "100,000 rows cannot be read",
            ("/v1/models/m/predict?bad_rows=report",),
        ),
        "LIBSVM comments": Case(packed(b"1 1:1\n", b"# \n\n", size, b"0 1:2\n"), None, upload),
        "ARFF comments": Case(packed(ARFF, b"% \n\n", size, b"1,1\n"), None, upload),
        "Blank JSON Lines": Case(packed(b"[3,3]\n", b"\n", size, b"[1,1]\n"), None),
        "JSON Lines of `{}`": Case(packed(b'{"a":1}\n', b"{}\n", 2, b""), empty, upload),
        "A new key in each row": Case(
            lambda: b"".join(b'{"k%d":1}\n' % k for k in range(5500)), "100 for each value", upload
        ),
        "Rows of `[]`": rows(b"[],", size, "next to nothing"),
        "Rows of `{}`": rows(b"{},", size, "next to nothing", ("/v1/jobs",)),
        "Rows of `0`": rows(b"0,", max(size, 21), "MAX_ROWS", FILE_ROUTES[1:2]),
        "Values beside the rows": Case(
            lambda: b'{"columns":[%b0]}' % (b"0," * MIB), "200,000 values", ("/v1/jobs",)
        ),
        "A cell of 100 MiB": Case(packed(CSV + b"1,", b"x", 100, b",1\n"), long, upload),
        "A quoted cell of 100 MiB": Case(
            packed(CSV + b'1,"', b"x" * 63 + b"\n", 100, b'",1\n'), long, upload
        ),
        "A JSON string of 40 MiB": Case(packed(b'[["', b"x", 40, b'"]]'), long),
        "A header of 400,000 columns": Case(
            lambda: (b"a," * 400_000 + b"\n") * 2, "hardly any rows", upload
        ),
        "Two far cells in a workbook": Case(
            lambda: workbook(["A1", "AE1000000"]), "100 for each value", upload
        ),
        "A long text in each of its cells": Case(
            lambda: workbook(column, shared="x" * MIB), "far more memory", upload
        ),
        "Merged cells that overlap": Case(lambda: workbook(column, merged), "overlap", upload),
        "A long category in Parquet": Case(repeated_category, "MAX_UPLOAD_BYTES", upload),
    }


def check(case, reply):
    if case.says:
        assert reply.status_code in (413, 422), reply.text[:500]
        assert case.says in reply.text, reply.text[:500]
    else:
        assert reply.is_success, reply.text[:500]
        found = reply.json()
        assert (found.get("n_rows") or len(found.get("predictions") or found["items"])) == 2
