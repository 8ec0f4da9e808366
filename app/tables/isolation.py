"""Decode binary formats in a child process.

Their libraries allocate whatever size a file declares, and abort the whole process when that
fails. A few wrong bytes in a Parquet file are enough, and no `except` can catch it.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import polars as pl

from app.errors import InvalidInput
from app.tables.context import Context

_DECODER = Path(__file__).with_name("decoder.py")
_SECONDS = 600


def decode(path: Path, ctx: Context) -> tuple[dict[str, Any], pl.DataFrame]:
    """What the decoder found, and its table, which is empty where it stopped early."""
    with tempfile.TemporaryDirectory() as folder:
        request = {
            "format": ctx.found["format"],
            "path": str(path),
            "folder": folder,
            "rows": ctx.limits.rows,
            "size": ctx.limits.upload_bytes,
            "sheet": ctx.options.sheet,
        }
        try:
            child = subprocess.run(
                [sys.executable, "-P", str(_DECODER), json.dumps(request)],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=True,
                timeout=_SECONDS,
                # Each thread's stack and arena count against the child's memory cap.
                env=os.environ | {"POLARS_MAX_THREADS": "2", "RUST_BACKTRACE": "0"},
            )
        except subprocess.SubprocessError as error:
            raise InvalidInput(
                "damaged-file",
                f"The file cannot be read as {request['format']}: it is damaged, encrypted, or far "
                f"larger when unpacked than {ctx.limits.bytes_setting} allows. Save it again, and "
                "send it as binary (with curl, --data-binary or -F).",
            ) from error
        table = Path(folder) / "table"
        frame = pl.read_ipc(table.read_bytes()) if table.exists() else pl.DataFrame()
    return json.loads(child.stdout), frame
