"""Runs the benchmarks, and writes each table between its marks in docs/benchmarks.md."""

import argparse
import re
import shutil
from pathlib import Path

from benchmarks import search, serving, training
from benchmarks.harness import Table

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
PARTS = {
    part.__name__: part
    for part in (
        training.kernel,
        training.kernel_pass,
        training.middling,
        training.linear,
        training.scale,
        search.search,
        serving.serving,
        serving.overheads,
        serving.upload,
    )
}


def markdown(table: Table) -> str:
    names = list(table[0])
    lines = [names, ["---"] * len(names), *([row.get(name, "") for name in names] for row in table)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    names = parser.parse_args().parts or list(PARTS)
    if unknown := set(names) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    if "serving" in names and not shutil.which("wrk"):
        parser.error("the part `serving` needs the load generator wrk on the PATH")
    for name in names:
        for mark, table in PARTS[name]().items():
            text = markdown(table)
            print(text, flush=True)
            between = re.compile(f"(?s)(?<=<!-- {mark} -->\n).*?(?=<!-- end -->)")
            PAGE.write_text(between.sub(lambda _, text=text: text, PAGE.read_text()))


main()
