"""Runs the benchmarks, and writes each table between its marks in docs/benchmarks.md."""

import argparse
import shutil
from pathlib import Path

from benchmarks import (
    accuracy,
    batches,
    bounds,
    cells,
    idle,
    reasons,
    search,
    serving,
    sharing,
    text,
    training,
    unfamiliar,
    unsure,
)
from benchmarks.harness import Table

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
PARTS = {
    part.__name__: part
    for part in (
        accuracy.accuracy,
        accuracy.searched,
        training.kernel,
        training.threads,
        training.kernel_pass,
        training.middling,
        training.classes,
        training.linear,
        training.scale,
        cells.cells,
        cells.workers,
        cells.race,
        text.text,
        unsure.encoder,
        unsure.coverage,
        unsure.abstaining,
        unsure.labelling,
        search.search,
        serving.serving,
        accuracy.automatic_serving,
        serving.overheads,
        idle.idle,
        serving.upload,
        bounds.bounds,
        sharing.requests,
        sharing.turns,
        batches.batches,
        unfamiliar.unfamiliar,
        reasons.reasons,
    )
}


def markdown(table: Table) -> str:
    names = list(table[0])
    lines = [names, ["---"] * len(names), *([row.get(name, "") for name in names] for row in table)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def write(mark: str, table: str) -> None:
    page, opening = PAGE.read_text(), f"<!-- {mark} -->\n"
    start = page.index(opening) + len(opening)
    PAGE.write_text(page[:start] + table + page[page.index("<!-- end -->", start) :])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    names = parser.parse_args().parts or list(PARTS)
    if unknown := set(names) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    if {"serving", "automatic_serving", "text"} & {*names} and not shutil.which("wrk"):
        parser.error("the parts that serve need the load generator wrk on the PATH")
    for name in names:
        for mark, table in PARTS[name]().items():
            print(markdown(table), flush=True)
            write(mark, markdown(table))


main()
