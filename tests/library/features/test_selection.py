import numpy as np
import pytest

from widemargin.errors import InvalidInput
from widemargin.features import fit_recipe, select
from widemargin.tables import Limits, from_json


def test_rows_without_a_target_or_a_weight_are_left_out(read):
    table = read("a,w,y\n1,2,b\n2,,\n3,0,c\n4,1,a\n")
    chosen = select(table, task="classification", weight="w")
    assert (chosen.rows.tolist(), chosen.weights.tolist()) == ([0, 3], [2, 1])
    assert (chosen.classes, chosen.y.tolist()) == (["a", "b"], [1, 0])
    assert [n.code for n in chosen.warnings] == ["rows-without-target", "class-without-weight"]


def test_novelty_never_learns_from_the_labels():
    chosen = select(from_json([[1], [2]], [1, None], Limits()), task="novelty")
    assert (chosen.columns, chosen.rows.tolist(), chosen.y) == (["x1"], [0, 1], None)


@pytest.mark.parametrize(
    ("text", "request_", "message"),
    [
        ("age,y\n1,a\n2,b\n", {"drop": ["Agee"]}, "Did you mean 'age'"),
        ("a,b\n1,2\n3,4\n", {}, "Name the column to predict"),
        ("a,y\n1,1\n2,1\n", {}, "only one class"),
        ("a,y\n1,0.1\n2,0.7\n3,2.5\n", {}, "looks continuous"),
        ("a,y\n1,u\n2,v\n", {"task": "regression"}, "'u' is not a number"),
        ("a,y\n1,1\n2,2\n3,3\n", {"max_classes": 2}, "WIDEMARGIN_MAX_CLASSES"),
        ("a,w,y\n1,1,1\n2,-1,2\n", {"weight": "w"}, "Row 1, column 'w'.*negative"),
        ("a,w,y\n1,1,1\n2,,2\n", {"weight": "w"}, "Row 1, column 'w'.*missing"),
        ("a,y\n1,1\n2,2\n", {"drop": ["a"]}, "No column is left"),
        ("a,y\n1,1\n2,2\n", {"columns": ["a", "y"]}, "is the target"),
        ("age,y\n1,1\n2,2\nforty,1\n", {}, "Row 2, column 'age': 'forty' is not a number. Fix"),
        ("d,y\n01/02/2024,1\n03/04/2024,2\n", {}, "date_order=dmy"),
        ("a,y\n1,1\n2,2\n", {"precomputed": True}, "must be square"),
        ("a,b,y\n1,,1\n2,1,2\n", {"precomputed": True}, "Row 0, column 'b'"),
        ("1 0:2 1:1 2:1\n2 0:1 1:1 2:1\n", {"precomputed": True}, "must number the rows"),
    ],
)
def test_a_request_that_cannot_work_is_refused_with_its_cure(read, text, request_, message):
    with pytest.raises(InvalidInput, match=message):
        select(read(text), **{"task": "classification"} | request_)


def test_libsvm_serial_numbers_are_no_part_of_a_kernel(read):
    table = read("1 0:1 1:4 2:1\n2 0:2 1:1 2:9\n")
    recipe = fit_recipe(table, select(table, task="classification", precomputed=True))
    assert recipe.apply(table)[0].toarray().tolist() == [[4, 1], [1, 9]]


def test_a_weight_counts_as_so_many_copies(read):
    def fitted(text):
        table = read("a,c,w,y\n" + text)
        return fit_recipe(table, select(table, task="regression", weight="w")).inputs

    weighted = fitted("1,v,3,0\n5,u,1,1\n,u,1,1\n9,z,0,1\n")
    assert weighted == fitted("1,v,1,0\n" * 3 + "5,u,1,1\n,u,1,1\n")
    assert [(c.fill, c.categories) for c in (each.describe() for each in weighted)] == [
        (2, ()),
        ("v", ("u", "v")),
    ]


def test_a_fold_learns_only_from_its_own_rows(read):
    table = read("a,c,y\n7,t,\n1,u,0\n3,u,1\n50,v,1\n")
    recipe = fit_recipe(table, select(table, task="classification"), np.array([0, 1]))
    assert [(c.fill, c.categories) for c in (each.describe() for each in recipe.columns)] == [
        (2, ()),
        ("u", ("u",)),
    ]
