"""A model of cells: cut the rows, solve groups of cells, and join them.

The served model takes these steps as tasks, which workers can share. A fold's takes them in turn.
Either way rows are read a band or a group at a time.
"""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from safetensors.numpy import load, save
from scipy import sparse

import solver
from solver.arrays import Ints
from solver.cells.fitting import Cell, join, solve_cell
from solver.cells.layout import Layout
from solver.results import Monitor
from solver.storage import Arrays
from solver.threads import Team
from widemargin.features import Recipe, fit_recipe
from widemargin.model.params import Params
from widemargin.quality.outcomes import NO_FOLD
from widemargin.tasks import Task, numbered
from widemargin.training.inputs import learned_from, sample, settings_for
from widemargin.training.job import Job, Trained, in_users_terms
from widemargin.training.search import Candidate

_SAMPLE_ROWS = 200_000  # for the scaling and the cuts; or more, to have 100 for each cell
_BAND_VALUES = 4_000_000
_GROUP_VALUES = 2_000_000
_FEWEST_GROUPS = 16  # so that a few workers end together


@dataclass(frozen=True)
class _Cutting:
    """`present` are the selection's classes among the rows."""

    recipe: Recipe
    layout: Layout
    present: Ints | None
    n_rows: int
    values_in_a_row: int


def _cut(job: Job, places: Ints, params: Params) -> _Cutting:
    table, selection = job.table, job.embedded
    places = learned_from(selection, places)
    count, recipe = params.cell_count(len(places)), fit_recipe(table, selection, places)
    inputs = sample(
        table, selection, params, places, max(_SAMPLE_ROWS, 100 * count), recipe, job.groups
    )
    settings = settings_for(job.request, params, selection, inputs)
    layout = Layout.of(inputs.data, settings, count)
    if settings.learns_C:  # for rows of the sample, each of which has the weight of several
        C = layout.settings.C * inputs.stands_for / len(inputs.rows)
        layout = replace(layout, settings=replace(layout.settings, C=C))
    width = max(8, inputs.data.X.size // len(inputs.rows))
    return _Cutting(recipe, layout, inputs.present, len(places), width)


def _groups(job: Job, cut: _Cutting, places: Ints) -> Iterator[list[Cell]]:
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
        yield [_cell(job, cut, k, *each) for k, each in enumerate(cells[at : at + size], at)]


def _cell(job: Job, cut: _Cutting, number: int, places: Ints, own: np.ndarray) -> Cell:
    selection, rows = job.selection, job.selection.rows[places]
    y = None if selection.y is None or selection.anomalies else selection.y[places]
    data = solver.Data(
        cut.recipe.apply(job.table, rows)[0],
        y if y is None or cut.present is None else np.searchsorted(cut.present, y),
        None if selection.weights is None else selection.weights[places],
        groups=None if job.splits.together is None else job.splits.together[places],
    )
    return Cell(number, data, rows, own)


def _solve(job: Job, layout: Layout, cells: Sequence[Cell], monitor: Monitor) -> list[Arrays]:
    """A cell on each thread, which is quicker than all threads on each."""
    team = Team.of(job.config.resources.threads)
    share = solver.Resources(1, job.config.resources.memory // team.size)
    with in_users_terms(np.arange(0)):
        return team.map(lambda k: solve_cell(cells[k], layout, share, monitor), len(cells))


def _join(job: Job, cut: _Cutting, solved: list[Arrays], seconds: float) -> Trained:
    fit = join(solved, cut.layout, lambda rows: cut.recipe.apply(job.table, rows)[0], seconds)
    return Trained(cut.recipe, fit, fit.rows, cut.present, cut.n_rows)


def train(job: Job, places: Ints, params: Params, monitor: Monitor) -> Trained:
    began, cut, solved = time.monotonic(), _cut(job, places, params), []
    for group in _groups(job, cut, places):
        solved += _solve(job, cut.layout, group, monitor)
    return _join(job, cut, solved, time.monotonic() - began)


def rows_part(group: int) -> str:
    return numbered("cells", group)


class Cut(Task[list[int]]):
    stage = "fitting"

    params: Candidate

    def run(self, job: Job) -> list[int]:
        """How many cells each group has."""
        places, sizes = job.splits.trained(NO_FOLD), []
        cut = _cut(job, places, job.request.params.changed(self.params))
        for number, group in enumerate(_groups(job, cut, places)):
            job.parts.write(rows_part(number), _packed([*map(_as_arrays, group)]))
            sizes.append(len(group))
        job.parts.write("layout", _packed_cut(cut, job.seconds_taken))
        return sizes


class Solve(Task[None]):
    stage, is_one_of_many = "fitting", True

    group: int

    def run(self, job: Job) -> None:
        layout = _unpacked_cut(*job.parts.read("layout"))[0].layout
        for rows in job.parts.read(rows_part(self.group)):  # none, if another try has solved them
            cells = [_from_arrays(arrays, layout) for arrays in _unpacked(rows)]
            solved = _solve(job, layout, cells, lambda _: job.in_time(job.deadline))
            solved[0]["seconds"] = np.array([job.seconds_taken])
            job.parts.write(numbered("solved", self.group), _packed(solved))


def gather(job: Job) -> Trained:
    cut, seconds = _unpacked_cut(*job.parts.read("layout"))
    if encoder := job.embedded.encoder:
        cut = replace(cut, recipe=cut.recipe.with_encoder(encoder))
    solved = [cell for group in job.parts.read("solved/") for cell in _unpacked(group)]
    seconds += sum(float(cell["seconds"][0]) for cell in solved if "seconds" in cell)
    return _join(job, cut, solved, seconds)


def _packed_cut(cut: _Cutting, seconds: float) -> bytes:
    facts, arrays = cut.layout.to_parts()
    about = [facts, cut.recipe.model_dump(mode="json"), cut.n_rows, cut.values_in_a_row, seconds]
    arrays["about"] = np.frombuffer(json.dumps(about).encode(), np.uint8)
    return _packed([arrays | ({} if cut.present is None else {"present": cut.present})])


def _unpacked_cut(content: bytes) -> tuple[_Cutting, float]:
    (arrays,) = _unpacked(content)
    facts, recipe, n_rows, width, seconds = json.loads(arrays["about"].tobytes())
    layout, present = Layout.from_parts(facts, arrays), arrays.get("present")
    return _Cutting(Recipe.model_validate(recipe), layout, present, n_rows, width), seconds


def _as_arrays(cell: Cell) -> Arrays:
    X, arrays = cell.data.X, vars(cell.data) | {"rows": cell.rows, "own": cell.own}
    arrays["number"] = np.array([cell.number])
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
    number = int(arrays.pop("number")[0])
    return Cell(number, solver.Data(X, **arrays), rows, own)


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
