"""Fits that differ only in C share their kernel values, and no others do."""

from dataclasses import replace

import numpy as np
import pytest

from solver import Data, Kernel, Settings
from solver.kernels.cache import KernelCache
from solver.kernels.columns import ProductColumns
from solver.train import train
from tests.solver.reference import blobs

WIDE = Settings(kernel=Kernel("rbf", 0.005), scaling="none", tol=1e-7)


def wide(seed=0, classes=2):
    return Data(*blobs(seed, 600, features=130, classes=classes, apart=0.1))


@pytest.fixture
def computed(monkeypatch):
    """Trains, checks that the shelf gave the same model, and returns the kernel values computed."""
    fill, counts = ProductColumns.fill, []

    def counting(columns, points, rows, out):
        counts.append(len(rows) * columns.count)
        fill(columns, points, rows, out)

    def run(data, settings, kernel_cache):
        alone = train(data, settings)
        counts.clear()
        shared = train(data, settings, kernel_cache=kernel_cache)
        count, scores = sum(counts), [fit.model.pair_scores(data.X) for fit in (shared, alone)]
        assert shared.certificate.status == "optimal"
        np.testing.assert_allclose(*scores, atol=1e-5)
        return count

    monkeypatch.setattr(ProductColumns, "fill", counting)
    return run


@pytest.mark.parametrize(("classes", "scheme"), [(2, "ovo"), (6, "ovo"), (3, "ovr")])
def test_another_c_or_nu_computes_no_kernel_value(computed, classes, scheme):
    folds, kernel_cache = [wide(0, classes), wide(1, classes)], KernelCache()
    settings = replace(WIDE, multiclass=scheme)
    assert all(computed(data, settings, kernel_cache) >= 600**2 / 2 for data in folds)
    for change in ({"C": 10.0}, {"nu": 0.3}):
        assert [computed(data, replace(settings, **change), kernel_cache) for data in folds] == [
            0,
            0,
        ]


@pytest.mark.parametrize("change", [{"kernel": Kernel("rbf", 0.02)}, {"scaling": "standard"}])
def test_another_kernel_or_scaling_is_computed_anew(computed, change):
    data, kernel_cache = wide(), KernelCache()
    assert (
        computed(data, WIDE, kernel_cache)
        == computed(data, replace(WIDE, **change), kernel_cache)
        > 0
    )


def test_the_values_of_other_folds_take_at_most_half_of_the_room():
    folds, kernel_cache = [wide(seed) for seed in range(4)], KernelCache()
    rooms = []
    for data in folds:
        kept, room = kernel_cache.open(data, WIDE, 4000)
        kept.matrix = np.empty((10, 10))
        rooms.append(room)
    assert rooms == [4000, 3200, 2400, 2400]
    assert [kernel_cache.open(data, WIDE, 10**6)[0].bytes for data in folds] == [800, 800, 0, 800]
