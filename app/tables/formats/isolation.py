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
from pathlib import Path
from typing import Any

import polars as pl

from app.errors import InvalidInput
from app.tables.formats.source import Source
from app.tables.formats.unpacking import AS_BINARY, damaged
from app.tables.names import listing

_DECODER = Path(__file__).with_name("decoder.py")
_SECONDS = 600
_DAMAGE = re.compile(r"(?i)out of spec|thrift|corrupt|decompress|checksum|eof|(xml|zip) ?error")
_ENVIRONMENT = {
    "POLARS_MAX_THREADS": "2",  # each thread's stack and arena count against the cap on memory
    "POLARS_IGNORE_TIMEZONE_PARSE_ERROR": "1",  # such as +05:30
    "RUST_BACKTRACE": "0",
}


def decode(path: Path, source: Source) -> tuple[dict[str, Any], pl.DataFrame]:
    """What the decoder found, and its table, which is empty where it stopped early."""
    with tempfile.TemporaryDirectory() as folder:
        request = {
            "format": source.format,
            "path": str(path),
            "folder": folder,
            "rows": source.limits.rows,
            "size": source.limits.upload_bytes,
            "sheet": source.options.sheet,
        }
        try:
            child = subprocess.run(
                [sys.executable, "-P", str(_DECODER), json.dumps(request)],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=True,
                timeout=_SECONDS,
                env=os.environ | _ENVIRONMENT,
            )
        except subprocess.TimeoutExpired as error:
            raise _failure(source, f"decoding it took more than {_SECONDS} seconds") from error
        except subprocess.CalledProcessError as error:
            raise _failure(source, f"memory: the decoder ended with {error.returncode}") from error
        found, table = json.loads(child.stdout), Path(folder) / "table"
        if "failure" in found:
            raise _failure(source, found["failure"].partition("\n")[0])
        frame = pl.read_ipc(table.read_bytes()) if table.exists() else pl.DataFrame()
    if durations := found.get("durations"):
        source.notes.add(
            "durations-read", f"Durations were read as seconds, in {listing(durations)}."
        )
    return found, frame


def _failure(source: Source, cause: str) -> InvalidInput:
    if _DAMAGE.search(cause):
        return damaged(source.format, cause)
    cure = "Save it with plainer column types, or as CSV."
    if re.match("(?i)memory", cause):
        cause = f"it asks for far more memory than {source.limits.bytes_setting} allows"
        cure = f"If it is that large, raise the setting. {AS_BINARY}"
    return InvalidInput(
        "unreadable-file", f"The file cannot be read as {source.format}: {cause[:300]}. {cure}"
    )
