"""From the uploaded bytes to plain bytes, and from those to text."""

import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Literal, TextIO

import charset_normalizer
import polars as pl
from xopen import xopen

from app.errors import InvalidInput, Refusal
from app.tables.context import Context
from app.tables.limits import Limits
from app.tables.names import listing

BLOCK = 1 << 21
ZIP = b"PK\x03\x04"

_Codec = Literal["gz", "bz2", "xz", "zst"]
_CODECS: dict[str, tuple[bytes, _Codec]] = {
    "gzip": (rb"\x1f\x8b", "gz"),
    "bz2": (rb"BZh[1-9](1AY&SY|\x17rE8P)", "bz2"),
    "xz": (rb"\xfd7zXZ\x00", "xz"),
    "zstd": (rb"\x28\xb5\x2f\xfd", "zst"),
}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # of those that fit, the first is right


@contextmanager
def refusing_damage(kind: str) -> Iterator[None]:
    """Decoders raise errors of many families on damaged bytes, and those in Rust may panic."""
    try:
        yield
    except (Refusal, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        if isinstance(error, OSError) and error.errno not in (None, 22):
            raise  # the disk's fault; 22 is a seek to a damaged offset
        raise InvalidInput(
            "damaged-file",
            f"The file cannot be read as {kind}: it is damaged, cut short or encrypted. "
            "Save it again, and send it as binary (with curl, --data-binary or -F).",
        ) from error


def first_bytes(path: Path, count: int) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


def chunks(source: IO[bytes], limits: Limits, before: int = 0) -> Iterator[bytes]:
    """The stream's content, counted as it comes rather than by the size that it declares."""
    while chunk := source.read(BLOCK):
        before += len(chunk)
        limits.check_bytes(before)
        yield chunk


@contextmanager
def unpacked(path: Path, ctx: Context) -> Iterator[Path]:
    """The file itself, or a temporary one with what it compresses."""
    ctx.limits.check_bytes(path.stat().st_size)
    with ExitStack() as scratch:
        for _ in range(2):  # such as a zip that holds a .csv.gz
            with ExitStack() as opened, refusing_damage("an archive"):
                source = _open_packed(path, opened, ctx)
                if source is None:
                    break
                path = Path(scratch.enter_context(tempfile.TemporaryDirectory())) / "unpacked"
                with path.open("wb") as plain:
                    plain.writelines(chunks(source, ctx.limits))
        yield path


def _open_packed(path: Path, opened: ExitStack, ctx: Context) -> IO[bytes] | None:
    magic = first_bytes(path, 16)
    for name, (pattern, codec) in _CODECS.items():
        if re.match(pattern, magic):
            ctx.found.setdefault("compression", name)
            file = opened.enter_context(path.open("rb"))
            return opened.enter_context(xopen(file, "rb", threads=0, format=codec))
    if not magic.startswith(ZIP):
        return None
    archive = opened.enter_context(zipfile.ZipFile(path))
    names = [n for n in archive.namelist() if not re.search(r"/$|^__MACOSX/|\.DS_Store$", n)]
    if "xl/workbook.xml" in names:
        return None
    if len(names) != 1:
        raise InvalidInput(
            "unknown-format",
            f"The zip archive holds {len(names)} files ({listing(names)}) and is no xlsx "
            "workbook. Send the one file with the table.",
        )
    ctx.found.setdefault("compression", "zip")
    return opened.enter_context(archive.open(names[0]))


@contextmanager
def as_text(path: Path, ctx: Context) -> Iterator[TextIO]:
    encoding = ctx.options.encoding or _encoding(first_bytes(path, BLOCK))
    ctx.found["encoding"] = encoding
    if encoding == "cp1252" and not ctx.options.encoding:
        ctx.warn(
            "encoding-guessed",
            "The file was read as Windows-1252. If its letters look wrong, set `encoding`.",
        )
    try:
        # This codec is UTF-8 that drops a byte-order mark.
        with path.open(encoding="utf-8-sig" if encoding in ("utf-8", "utf8") else encoding) as text:
            yield text
    except UnicodeError as error:
        raise InvalidInput(
            "wrong-encoding",
            f"The file is not {encoding} throughout. Set `encoding` (cp1252 is usual on "
            "Windows), or save the file as UTF-8.",
        ) from error


def _encoding(head: bytes) -> str:
    if len(head) == BLOCK:  # so that the sample does not end inside a character
        head = head[: next((end for end in range(BLOCK, 0, -2) if head[end - 1] < 128), 0)]
    matches = charset_normalizer.from_bytes(
        head, cp_isolation=_ENCODINGS, threshold=10.0, preemptive_behaviour=False
    )
    # The library ranks by how much the text resembles prose, which misjudges short tables.
    possible = (name for match in matches for name in match.could_be_from_charset)
    return min(possible, key=_ENCODINGS.index, default="utf_8").replace("_", "-")


def count_lines(text: TextIO) -> tuple[int, int]:
    """The lines and the characters."""
    text.seek(0)
    lines, size = 1, 0
    while block := text.read(BLOCK):
        lines, size = lines + block.count("\n"), size + len(block)
    text.seek(0)
    return lines, size


def refuse_excess_rows(text: TextIO, start: str, spare: int, limits: Limits) -> None:
    """Refuse a file past the limit before any of it is parsed, where its lines prove that it is.

    A line that matches `start` is a row, but for `spare` of them. After a quote nothing is sure.
    """
    rows = -spare
    while (block := next_block(text)) and '"' not in block:
        rows += pl.Series([block]).str.count_matches(f"(?m)^{start}").item()
        limits.check_rows(rows)
    text.seek(0)


def next_block(text: TextIO, size: int = BLOCK) -> str:
    """About so many characters, to the end of a line."""
    return text.read(size) + text.readline()
