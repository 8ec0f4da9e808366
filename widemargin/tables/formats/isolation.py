"""Decode binary formats in a child process.

Their libraries allocate whatever size a file declares, and abort the whole process when that
fails. A few wrong bytes in a Parquet file are enough, and no `except` can catch it.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from widemargin.caller import stop_if_gone
from widemargin.errors import InvalidInput
from widemargin.tables.formats.source import Source
from widemargin.tables.formats.unpacking import AS_BINARY, damaged
from widemargin.tables.names import listing

_DECODER = Path(__file__).with_name("decoder.py")
_SECONDS = 600
_DAMAGE = re.compile(r"(?i)out of spec|thrift|corrupt|decompress|checksum|eof|(xml|zip) ?error")
_ENVIRONMENT = {
    "POLARS_MAX_THREADS": "2",  # each thread's stack and arena count against the cap on memory
    "POLARS_IGNORE_TIMEZONE_PARSE_ERROR": "1",  # such as +05:30
    "POLARS_IMPORT_INTERVAL_AS_STRUCT": "1",  # or else such a column fails the whole file
    "RUST_BACKTRACE": "0",
}


def decode(path: Path, source: Source, memory: int, **options: Any) -> tuple[Any, pl.DataFrame]:
    """What a decoder with so much `memory` found, and its table: empty where it stopped early."""
    with tempfile.TemporaryDirectory() as folder:
        request = {"format": source.format, "path": str(path), "folder": folder}
        found = json.loads(_run(request | {"memory": memory, "options": options}, source))
        table = Path(folder) / "table"
        if "failure" in found:
            raise _failure(source, found["failure"].partition("\n")[0])
        source.reserve(3 * found.get("size", 0) * table.exists())
        frame = pl.read_ipc(table.read_bytes()) if table.exists() else pl.DataFrame()
    if durations := found.get("durations"):
        detail = f"Durations were read as seconds, in {listing(durations)}."
        source.notes.add("durations-read", detail)
    return found, frame


def _run(request: dict[str, Any], source: Source) -> bytes:
    deadline = time.monotonic() + _SECONDS
    with subprocess.Popen(
        [sys.executable, "-P", str(_DECODER), json.dumps(request)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | _ENVIRONMENT,
    ) as child:
        try:
            while time.monotonic() < deadline:
                stop_if_gone()
                with suppress(subprocess.TimeoutExpired):
                    printed = child.communicate(timeout=0.2)[0]
                    if child.returncode:
                        raise _failure(source, f"memory: the decoder ended with {child.returncode}")
                    return printed
        finally:
            child.kill()
    raise _failure(source, f"decoding it took more than {_SECONDS} seconds")


def _failure(source: Source, cause: str) -> InvalidInput:
    if _DAMAGE.search(cause):
        return damaged(source.format, cause)
    cure = "Save it with plainer column types, or as CSV."
    if re.match("(?i)memory", cause):
        cause = f"it asks for far more memory than {source.limits.bytes_setting} allows"
        cure = f"If it is that large, raise the setting. {AS_BINARY}"
        if source.format == "xlsx":
            cause = "it asks for far more memory than a workbook of its size needs"
            cure = "Remove stray cells and long texts that are repeated, or save it as CSV."
    return InvalidInput(
        "unreadable-file", f"The file cannot be read as {source.format}: {cause[:300]}. {cure}"
    )
