import re
from functools import cache

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from tests.shared import shared
from widemargin.features import fit_recipe, select
from widemargin.features.targets import read_targets
from widemargin.tables import Limits, ReadOptions, read_file

LISTED = re.findall(
    r"^\| `((?:tables|libsvm)/.+?)` \| ([\d,]+) \| ([\d,]+) \|",
    shared("data/README.md").read_text().replace(",", ""),
    re.MULTILINE,
)


@cache
def public(name):
    return read_file(shared(f"data/{name}"), ReadOptions(), Limits())


def prepared(name, target=None):
    table = public(f"tables/{name}")
    chosen = select(table, task="classification", target=target)
    recipe = fit_recipe(table, chosen)
    return recipe, chosen, recipe.apply(table, chosen.rows)[0]


@pytest.mark.parametrize(("name", "rows", "features"), LISTED)
def test_each_file_reads_with_no_options(name, rows, features):
    table = public(name)
    assert (table.n_rows, table.n_columns - 1) == (int(rows), int(features))


@pytest.mark.parametrize("name", ["libsvm/svmguide2", "libsvm/w8a.gz"])
def test_libsvm_values_agree_with_scikit_learn(name):
    X, y = load_svmlight_file(shared(f"data/{name}"))
    assert (public(name).sparse != X).nnz == 0
    assert public(name).values("y") == y.tolist()


@pytest.mark.parametrize(
    ("name", "target", "accuracy"),
    [("titanic_train.csv", "Survived", 0.81), ("penguins.csv", "species", 0.98)],
)
def test_default_preparation_gives_a_good_model(name, target, accuracy):
    recipe, chosen, X = prepared(name, target)
    X[:, ~recipe.unscaled] = scale(X[:, ~recipe.unscaled])
    assert SVC().fit(X, chosen.y).score(X, chosen.y) >= accuracy


def test_titanic_gives_one_matrix_from_csv_and_parquet():
    X, other = (prepared(name, "Survived")[2] for name in ("titanic_train.csv", "titanic.parquet"))
    assert np.array_equal(X, other)


def test_the_full_stops_of_adult_test_are_named():
    recipe, chosen, _ = prepared("adult.data.gz")
    table = public("tables/adult.test.gz")
    (notice,) = read_targets(table, recipe, chosen.classes).warnings
    assert "'<=50K.' is '<=50K' with a full stop" in notice.detail
    assert recipe.apply(table)[0].shape == (16_281, recipe.width)
