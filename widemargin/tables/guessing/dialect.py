"""How a file is written: its format, encoding, delimiter and quotes."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO

import chardet
import polars as pl

from widemargin.errors import InvalidInput
from widemargin.tables.formats import FORMATS
from widemargin.tables.formats.grid import SAMPLE_ROWS
from widemargin.tables.formats.source import BLOCK, Source, filled_lines, go_to, next_block
from widemargin.tables.formats.unpacking import first_bytes, refuse_long_lines
from widemargin.tables.limits import LONGEST
from widemargin.tables.names import counted, show
from widemargin.tables.notation import is_number

_TELLING_CELL = re.compile(rb"(?<![^,;\t\n])[^,;\t\n\x80-\xff]*+[\x80-\xff][^,;\t\n]*+")
_NOT_TABLES = {
    r"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook",
    "```": "wrapped in a Markdown fence, whose lines must be removed",
    r"%PDF|<\?xml|<!DOCTYPE|<html": "not a table in a known format",
}
_SEND = "Send CSV or other delimited text, LIBSVM, ARFF, Parquet, xlsx or JSON."
_DELIMITERS = "\t;,| "  # in a tie the earlier wins: commas are often inside values, spaces more so
_SPACED_NUMBERS = re.compile(r"(?:^|\t)(?: *+[-+]?[0-9.]++){2,}+ *+(?=\t|$)")
_ODD_QUOTE = re.compile(r'(?m)(?:^|\t) *+"(?!(?:[^"\n]|"")*+" *+(?:\t|$))')
_LIBSVM_ROW = re.compile(r"([^\s:;]+\s+)?(qid:\S+\s+)?-?\d+:[^\s:,;]*(\s+\S+:|\s*$)")
_NO_TIME = re.compile(r"(?<!\S)(?!\d\d?:[0-5]\d(?!\S))\d+:[-+.\deE]+(?!\S)")
_MOST_TITLES = 10
_DOUBLED_QUOTE = re.compile(r'(?m)(?:^|\t)"[^"\n]*+(?:""[^"\n]*+)++"(?:\t|$)')


def recognise(path: Path, source: Source) -> str:
    """Put the format and the encoding in `source.found`, and return the start of the text."""
    options, found, magic = source.options, source.found, first_bytes(path, 16).decode("latin-1")
    found["format"] = options.format or _by_signature(magic)
    if found["format"] in ("parquet", "xlsx"):
        return ""
    _refuse_if(magic, _NOT_TABLES)
    found["encoding"] = options.encoding or _encoding(path, source)
    with source.text(path) as text:
        head = text.read(1 << 16)
        binary = "binary, or text with NUL bytes (for UTF-16, set `encoding=utf-16-le`)"
        _refuse_if(head, {r"[^\0]*\0": binary} | _NOT_TABLES)
        found["format"] = options.format or _by_signature(head) or _by_lines(head, source)
        if found["format"] == "json" and not options.format and _has_json_lines(text):
            found["format"] = "jsonl"
        if found["format"] != "json":
            refuse_long_lines(text)
    return head


def settle(path: Path, head: str, source: Source) -> None:
    """Add to `source.found` what the format needs to split lines."""
    options, found = source.options, source.found
    if source.format == "libsvm":
        found["skip_rows"] = _libsvm_titles(head, source)
    elif source.format == "csv":
        with source.text(path) as text:
            go_to(text, (options.skip_rows or 0) + 1)
            found["delimiter"] = options.delimiter or _delimiter(next_block(text, 1 << 18))
            quotes = options.quotes
            found["quotes"] = _quotes_wrap(text, source) if quotes is None else quotes


def _by_signature(start: str) -> str | None:
    signed = ((name, each.SIGNATURE) for name, each in FORMATS.items() if each.SIGNATURE)
    return next((name for name, signature in signed if re.match(signature, start)), None)


def _refuse_if(start: str, kinds: dict[str, str]) -> None:
    for pattern, what in kinds.items():
        if re.match(pattern, start):
            raise InvalidInput("unknown-format", f"The file is {what}. {_SEND}")


def _encoding(path: Path, source: Source) -> str:
    """The detector sees the first different cells that are not ASCII, which digits would drown."""
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(1 << 15) + file.readline(BLOCK), b"")
        telling = b"".join(islice((block for block in blocks if not block.isascii()), 8))
    name = chardet.detect(
        b" ".join(dict.fromkeys(_TELLING_CELL.findall(telling))),
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO,
        prefer_superset=True,
        compat_names=False,
    )["encoding"]
    if name is None:
        raise InvalidInput("unknown-format", f"The file is not text. {_SEND} Or set `encoding`.")
    if not name.startswith("utf"):
        detail = f"The file was read as {name}. If its letters look wrong, set `encoding`."
        source.notes.add("encoding-guessed", detail)
    return name.removesuffix("-sig")


def _has_json_lines(text: TextIO) -> bool:
    """JSON Lines has a whole value on its first line, and another line after it."""
    text.seek(0)
    lines = list(islice((line for _, line in filled_lines(text)), 2))
    if len(lines) < 2 or len(lines[0]) > LONGEST:  # which is then cut short
        return False
    return lines[0].rstrip()[-1] in "]}" and lines[1].lstrip()[0] not in ",]}"


def _by_lines(head: str, source: Source) -> str:
    options = source.options
    lines = [line.partition("#")[0].strip() for line in head.split("\n", 1000)[:1000]]
    telling = [line for line in lines[options.skip_rows or 0 :] if re.search(r"[\s:,;]", line)]
    if telling:
        rows = [line for line in telling if _LIBSVM_ROW.match(line)]
        # Under a line with no features, these may be times of day under a header.
        starts_well = ":" in telling[0] or any(map(_NO_TIME.search, rows))
        sparse = starts_well and 2 * len(rows) >= len(telling)
    else:  # labels alone: rows whose features are all 0
        sparse = bool(options.n_features or source.n_sparse > 1)
    return "libsvm" if sparse and not options.delimiter else "csv"


def _libsvm_titles(head: str, source: Source) -> int:
    """Lines of words above the first row."""
    if source.options.skip_rows is not None:
        return source.options.skip_rows
    titles = []
    for line in head.split("\n")[:_MOST_TITLES]:
        line = line.partition("#")[0].strip()
        if line and (_LIBSVM_ROW.match(line) or not re.match(r"[^\W\d][^\s:]*:?\s", line)):
            break
        titles.append(line)
    return warn_of_titles(len(titles), titles, source) if any(titles) else 0


def warn_of_titles(lines: int, texts: Iterable[str], source: Source) -> int:
    source.notes.add(
        "title-skipped",
        f"Skipped {counted(lines, 'line')} above the table, starting with "
        f"{show(next(filter(None, texts)))}. `skip_rows` sets how many.",
    )
    return lines


def usual_width(rows: Iterable[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it. In a tie the earlier wins,
    unless it is a lone cell, which may be a title."""
    widths = Counter(map(len, rows))
    return max(widths.items(), key=lambda item: (item[1], item[0] > 1), default=(0, 0))


def _delimiter(head: str) -> str:
    if declared := re.match(r"sep=([\t;,|])\n", head):
        return declared[1]
    # Quotes are taken out here, so that a broken one is reported with the right delimiter.
    lines = re.sub(r'"[^"]*"', "q", head[:BLOCK]).replace('"', "").split("\n", SAMPLE_ROWS)
    lines, scores = lines[:-1] or lines, {",": 0.0}
    for delimiter in _DELIMITERS:
        split = (line.split(None if delimiter == " " else delimiter) for line in lines)
        rows = [cells for cells in split if "".join(cells).strip()]
        width, count = usual_width(rows)
        if width > 1:
            # Decimal commas can be more regular than the lines with a title.
            trust = (
                _trust_in_spaces(lines, rows, scores)
                if delimiter == " "
                else 1 - (delimiter == ",") / 10
            )
            scores[delimiter] = trust * count / len(rows)
    return max(scores, key=lambda delimiter: scores[delimiter])


def _trust_in_spaces(lines: list[str], rows: list[list[str]], rivals: dict[str, float]) -> float:
    cells, best = [cell for row in rows for cell in row], max(rivals.values())
    if len(rows[0]) == 1 and not any(map(is_number, cells)):
        return 0  # phrases under a name
    if best == rivals.get("\t"):  # spaces between numbers, and a tab before a name
        spaced = (found for line in lines if (found := _SPACED_NUMBERS.search(line)))
        if 2 * sum(not is_number(found[0]) for found in spaced) >= len(rows):
            return 1.01
    decimal_commas = all(is_number(cell) and cell[-1] != "," for cell in cells if "," in cell)
    return 1.01 * (best < 0.5 or (decimal_commas and best == rivals[","]))


def _quotes_wrap(text: TextIO, source: Source) -> bool:
    """Between tabs, a quote that does not end its value on its line is often just a character.

    It is taken to be one if, from there on, each line has the same number of tabs.
    """
    tabs, odd = set[int](), None
    text.seek(0)
    while source.found["delimiter"] == "\t" and len(tabs) < 2 and (block := next_block(text)):
        if '""' in block and _DOUBLED_QUOTE.search(block):  # only a writer that wraps doubles them
            return True
        if odd is None and '"' in block and (odd := _ODD_QUOTE.search(block)):
            block = block[block.rfind("\n", 0, odd.end()) + 1 :]
        if odd and not block.isspace():
            lines = pl.Series([block]).str.split("\n").explode()
            tabs.update(
                lines.filter(lines.str.strip_chars() != "").str.count_matches("\t").unique()
            )
    if odd is None or len(tabs) > 1 or tabs == {0}:
        return True
    detail = "Quotes were read as ordinary characters. If they wrap values, set `quotes=true`."
    source.notes.add("quotes-guessed", detail)
    return False
