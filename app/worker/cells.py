"""A model of cells: cut the rows, solve groups of cells, and join them.

The served model takes these steps as tasks, which all workers share. A fold's takes them in turn.
Either way rows are read a band or a group at a time.
"""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from safetensors.numpy import load, save
from scipy import sparse

import solver
from app.features import Recipe, fit_recipe
from app.jobs import parts
from app.jobs.inputs import learned_from, sample, settings_for
from app.jobs.tasks import Work
from app.models.params import Params
from app.quality.outcomes import NO_FOLD
from app.worker.assignment import Assignment, Trained, in_users_terms
from app.worker.messages import Part
from solver.arrays import Ints
from solver.cells.fitting import Cell, join, solve_cell
from solver.cells.layout import Layout
from solver.results import Monitor
from solver.storage import Arrays
from solver.threads import Team

_SAMPLE_ROWS = 200_000  # for the scaling and the cuts; or more, to have 100 for each cell
_BAND_VALUES = 4_000_000
_GROUP_VALUES = 2_000_000
_FEWEST_GROUPS = 16  # so that a few workers end together


@dataclass(frozen=True)
class _Cut:
    """`present` are the selection's classes among the rows."""

    recipe: Recipe
    layout: Layout
    present: Ints | None
    n_rows: int
    values_in_a_row: int


def _cut(job: Assignment, places: Ints, params: Params) -> _Cut:
    table, selection = job.table, job.selection
    places = learned_from(selection, places)
    count, recipe = params.cell_count(len(places)), fit_recipe(table, selection, places)
    inputs = sample(table, selection, params, places, max(_SAMPLE_ROWS, 100 * count), recipe)
    layout = Layout.of(
        inputs.data, settings_for(job.order.request, params, selection, inputs), count
    )
    width = max(8, inputs.data.X.size // len(inputs.rows))
    return _Cut(recipe, layout, inputs.present, len(places), width)


def _groups(job: Assignment, cut: _Cut, places: Ints) -> Iterator[list[Cell]]:
    table, selection, layout, width = job.table, job.selection, cut.layout, cut.values_in_a_row
    places = learned_from(selection, places)
    found: list[list[tuple[Ints, np.ndarray]]] = [[] for _ in range(layout.partition.count)]
    for top in range(0, len(places), height := max(1000, _BAND_VALUES // width)):
        job.report(None)
        band = places[top : top + height]
        for cell, (rows, own) in layout.members(
            cut.recipe.apply(table, selection.rows[band])[0]
        ).items():
            found[cell].append((band[rows].astype(np.int32), own))
    cells = [
        (np.concatenate([rows for rows, _ in each]), np.concatenate([own for _, own in each]))
        for each in found
    ]
    size = int(min(len(cells) / _FEWEST_GROUPS, len(cells) * _GROUP_VALUES / width / len(places)))
    size = max(2, size - size % 2)
    for at in range(0, len(cells), size):
        job.report(None)
        yield [_cell(job, cut, *each) for each in cells[at : at + size]]


def _cell(job: Assignment, cut: _Cut, places: Ints, own: np.ndarray) -> Cell:
    selection, rows = job.selection, job.selection.rows[places]
    y = None if selection.y is None or selection.anomalies else selection.y[places]
    data = solver.Data(
        cut.recipe.apply(job.table, rows)[0],
        y if y is None or cut.present is None else np.searchsorted(cut.present, y),
        None if selection.weights is None else selection.weights[places],
        groups=None if job.splits.together is None else job.splits.together[places],
    )
    return Cell(data, rows, own)


def _solve(
    job: Assignment, layout: Layout, cells: Sequence[Cell], monitor: Monitor
) -> list[Arrays]:
    """A cell on each thread, which is quicker than all threads on each."""
    team = Team.of(job.resources.threads)
    share = solver.Resources(1, job.resources.memory // team.size)
    with in_users_terms(np.arange(0)):
        return team.map(lambda k: solve_cell(cells[k], layout, share, monitor), len(cells))


def _join(job: Assignment, cut: _Cut, solved: list[Arrays], seconds: float) -> Trained:
    fit = join(solved, cut.layout, lambda rows: cut.recipe.apply(job.table, rows)[0], seconds)
    return Trained(cut.recipe, fit, fit.rows, cut.present, cut.n_rows)


def train(job: Assignment, places: Ints, params: Params, monitor: Monitor) -> Trained:
    began, cut, solved = time.monotonic(), _cut(job, places, params), []
    for group in _groups(job, cut, places):
        solved += _solve(job, cut.layout, group, monitor)
    return _join(job, cut, solved, time.monotonic() - began)


def share_out(job: Assignment) -> Part:
    """Other workers begin on a group as soon as it is sent. So a second try keeps the first's cut.

    The last group is returned, and ends the task.
    """
    places, part = job.splits.trained(NO_FOLD), None
    if stored := job.parts(parts.LAYOUT):
        cut = _unpacked_cut(*stored)[0]
    else:
        cut = _cut(job, places, job.params)
        content = _packed_cut(cut, job.seconds_taken)
        job.send(Part(parts.LAYOUT, content, cells=cut.layout.partition.count))
    for number, group in enumerate(_groups(job, cut, places)):
        if part:
            job.send(part)
        content = _packed([*map(_as_arrays, group)])
        part = Part(parts.of_group("cells", number), content, [Work(step="solve", group=number)])
    assert part is not None
    return part


def solve_group(job: Assignment) -> Part:
    name = parts.of_group("cells", job.order.work.group)
    layout = _unpacked_cut(*job.parts(parts.LAYOUT))[0].layout
    cells = [_from_arrays(arrays, layout) for arrays in _unpacked(*job.parts(name))]
    solved = _solve(job, layout, cells, lambda _: job.in_time())
    solved[0]["seconds"] = np.array([job.seconds_taken])
    return Part(name, _packed(solved), cells_done=len(cells))


def gather(job: Assignment) -> Trained:
    cut, seconds = _unpacked_cut(*job.parts(parts.LAYOUT))
    solved = [cell for group in job.parts(parts.of_group("cells")) for cell in _unpacked(group)]
    seconds += sum(float(cell["seconds"][0]) for cell in solved if "seconds" in cell)
    return _join(job, cut, solved, seconds)


def _packed_cut(cut: _Cut, seconds: float) -> bytes:
    facts, arrays = cut.layout.to_parts()
    about = [facts, cut.recipe.model_dump(mode="json"), cut.n_rows, cut.values_in_a_row, seconds]
    arrays["about"] = np.frombuffer(json.dumps(about).encode(), np.uint8)
    return _packed([arrays | ({} if cut.present is None else {"present": cut.present})])


def _unpacked_cut(content: bytes) -> tuple[_Cut, float]:
    (arrays,) = _unpacked(content)
    facts, recipe, n_rows, width, seconds = json.loads(arrays["about"].tobytes())
    layout, present = Layout.from_parts(facts, arrays), arrays.get("present")
    return _Cut(Recipe.model_validate(recipe), layout, present, n_rows, width), seconds


def _as_arrays(cell: Cell) -> Arrays:
    X, arrays = cell.data.X, vars(cell.data) | {"rows": cell.rows, "own": cell.own}
    if sparse.issparse(X):
        arrays |= {"X": X.data, "indices": X.indices, "indptr": X.indptr}
    return {name: array for name, array in arrays.items() if array is not None}


def _from_arrays(arrays: Arrays, layout: Layout) -> Cell:
    rows, own, X = arrays.pop("rows"), arrays.pop("own"), arrays.pop("X")
    if "indptr" in arrays:
        X = sparse.csr_array(
            (X, arrays.pop("indices"), arrays.pop("indptr")),
            (len(rows), layout.partition.normals.shape[1]),
        )
    return Cell(solver.Data(X, **arrays), rows, own)


def _packed(cells: list[Arrays]) -> bytes:
    return save(
        {
            f"{k}/{name}": np.ascontiguousarray(array)
            for k, cell in enumerate(cells)
            for name, array in cell.items()
        }
    )


def _unpacked(content: bytes) -> list[Arrays]:
    cells: dict[int, Arrays] = {}
    for key, array in load(content).items():
        number, _, name = key.partition("/")
        cells.setdefault(int(number), {})[name] = array
    return [cells[number] for number in sorted(cells)]
