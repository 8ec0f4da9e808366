import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import issparse

from widemargin.errors import InvalidInput
from widemargin.features import Recipe, fit_recipe, select
from widemargin.features.targets import read_targets
from widemargin.prediction.reading import Reader
from widemargin.tables import Limits, from_json
from widemargin.tables.formats.json import from_form

LIMITS = Limits()
TRAINING = "id,age,code,day,y\n1,20,007,13/01/1970,1\n2,40,1,02/01/1970,2\n3,30,1,03/01/1970,1\n"
ROW = {"age": 25, "code": "007", "day": "01/02/1970"}
FEATURES = [[25, 1, 0, 31]]


def train(table, **request):
    return fit_recipe(table, select(table, task="classification", **request))


def from_rows(recipe, X):
    return Reader(recipe, LIMITS).rows(X)[:2]


def plain(result):
    matrix, notices = result
    return (matrix.toarray() if issparse(matrix) else matrix).tolist(), [n.code for n in notices]


@pytest.fixture(scope="module")
def recipe(read):
    return train(read(TRAINING), drop=["id"])


def test_the_recipe_describes_its_features_and_survives_json(recipe):
    assert [recipe.feature(j) for j in range(recipe.width)] == [
        ("age", None),
        ("code", "007"),
        ("code", "1"),
        ("day", None),
    ]
    assert recipe.unscaled.tolist() == [False, True, True, False]
    assert Recipe.model_validate_json(recipe.model_dump_json()) == recipe


@pytest.mark.parametrize(
    ("row", "features", "codes"),
    [
        (ROW, FEATURES, []),
        ({"y": 2, "DAY": "1970-02-01", " code": "007", "id": 9, "Age": 25}, FEATURES, []),
        ([25, "007", "01/02/1970"], FEATURES, []),
        ([9, 25, "007", "01/02/1970"], FEATURES, []),
        ([9, 25, "007", "01/02/1970", 2], FEATURES, []),
        (ROW | {"code": 1}, [[25, 0, 1, 31]], []),
        (ROW | {"age": "25"}, FEATURES, []),
        (ROW | {"age": "２５"}, FEATURES, []),
        (ROW | {"age": "$25.00"}, FEATURES, ["amounts-read"]),
        (ROW | {"day": 25600}, FEATURES, ["date-serials"]),
        (ROW | {"other": 1}, FEATURES, ["unknown-column"]),
        (ROW | {"code": 7}, [[25, 0, 0, 31]], ["unseen-category"]),
        (ROW | {"age": None, "code": "?"}, [[30, 0, 1, 31]], ["gaps-filled"]),
    ],
)
def test_json_rows_are_matched_to_the_training_columns(recipe, row, features, codes):
    assert plain(from_rows(recipe, [row])) == (features, codes)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"aeg": 1, "code": "1", "day": None}, "needs 'age'.*Is 'aeg'"),
        ([1, 2], "have 2 values, but the model takes 3"),
        (ROW | {"age": "old"}, "Row 0, column 'age': 'old' is not a number"),
        (ROW | {"age": True}, "true is not a number"),
        (ROW | {"day": "01/13/1970"}, "the model.s order, `dmy`"),
        (ROW | {"day": 31}, "31 is not a date"),
    ],
)
def test_rows_that_do_not_fit_are_refused(recipe, row, message):
    with pytest.raises(InvalidInput, match=message):
        from_rows(recipe, [row])


@pytest.mark.parametrize("told", [True, False])
@pytest.mark.parametrize("text", ["day;Code;age\n01/02/1970;1;025\n", "025,1,01/02/1970\n"])
def test_a_later_file_is_read_as_the_model_reads_it(read, recipe, text, told):
    table = read(text, expected=recipe.expected if told else None)
    assert plain(recipe.apply(table)) == ([[25, 0, 1, 31]], [])


def test_a_training_files_own_missing_mark_holds_later(read):
    recipe = train(read("a,y\n2,0\n-999,1\n4,1\n", missing=["-999"]))
    assert plain(from_rows(recipe, [[-999]])) == ([[3, 1]], [])
    assert plain(recipe.apply(read("a\n-999.0\n"))) == ([[3, 1]], [])


def test_unnamed_values_with_two_possible_orders_are_refused(read):
    recipe = train(read("a,b,y\n1,2,0\n3,4,1\n"), columns=["b", "a"])
    with pytest.raises(InvalidInput, match="Name the columns"):
        from_rows(recipe, [[1, 2]])


@pytest.mark.parametrize("n_rows", [1, 300])
@pytest.mark.parametrize("row", [[1, True], [1, "one"], [1, float("inf")], [1], [1, 2, 3]])
def test_number_arrays_hide_no_other_value(row, n_rows):
    recipe = train(from_json([[1, 2], [3, 4]], [0, 1], LIMITS))
    with pytest.raises(InvalidInput):
        from_rows(recipe, [[2.5, 3]] * (n_rows - 1) + [row])


def test_many_categories_stay_sparse():
    table = from_json([[f"c{i % 1500}", i] for i in range(3000)], [0, 1] * 1500, LIMITS)
    recipe = train(table)
    matrix, _ = recipe.apply(table)
    assert (matrix.nnz, matrix.has_sorted_indices) == (5999, True)
    assert matrix[[7]].toarray().tolist() == from_rows(recipe, [["c7", 7]])[0].tolist()


def test_a_libsvm_model_takes_dense_rows_objects_and_wider_files(read):
    recipe = Recipe.numeric(3)
    assert [column.name for column in recipe.columns] == ["x1", "x2", "x3"]
    assert plain(from_rows(recipe, [[0, 5, 0]])) == ([[0, 5, 0]], [])
    assert plain(from_rows(recipe, [{"x2": 5}, {}])) == ([[0, 5, 0], [0, 0, 0]], [])
    assert plain(recipe.apply(read("1 2:5\n"))) == ([[0, 5, 0]], [])
    assert plain(recipe.apply(read("1 4:5\n"))) == ([[0, 0, 0, 5]], ["extra-features"])
    with pytest.raises(InvalidInput, match="x1 to x3"):
        from_rows(recipe, [{"age": 1}])


@pytest.mark.parametrize("told", [True, False])
def test_the_index_base_belongs_to_the_model(read, told):
    from_zero, from_one = train(read("1 0:1\n2 2:1\n")), Recipe.numeric(3)
    table = read("1 1:5\n", expected=from_zero.expected if told else None)
    assert plain(from_zero.apply(table)) == ([[0, 5, 0]], [])
    with pytest.raises(InvalidInput, match="index_base=0"):
        from_one.apply(read("1 0:5\n", expected=from_one.expected if told else None))


def test_a_model_that_dropped_a_feature_refuses_new_ones(read):
    recipe = train(read("1 1:1 2:2\n2 3:1\n"), drop=["x2"])
    assert recipe.feature(1) == ("x3", None)
    assert plain(recipe.apply(read("1 1:7 2:8 3:9\n"))) == ([[7, 9]], [])
    assert plain(from_rows(recipe, [[7, 8, 9]])) == ([[7, 9]], [])
    with pytest.raises(InvalidInput, match="'x4', beyond"):
        recipe.apply(read("1 4:1\n"))


def test_only_a_model_of_unnamed_numbers_takes_a_libsvm_file(read, recipe):
    assert plain(train(read("1,2,0\n3,5,1\n")).apply(read("1 2:5\n"))) == ([[0, 5]], [])
    with pytest.raises(InvalidInput, match="LIBSVM file cannot"):
        recipe.apply(read("1 2:5\n"))


def test_labels_match_across_types_and_unseen_ones_are_named(recipe):
    table = from_json([ROW] * 4, ["1", "2.0", None, "3"], LIMITS)
    found = read_targets(table, recipe, [1, 2])
    assert (found.rows.tolist(), [found.labels[k] for k in found.values]) == (
        [0, 1, 3],
        [1, 2, "3"],
    )
    assert [n.code for n in found.warnings] == ["rows-without-target", "unseen-label"]


CELLS = st.sampled_from([0, 1, 2.5, 2**60, None, True, "", "?", "1", "007", "1970-01-05", [1]])
KEYS = st.sampled_from(["age", "code", "id", "y", "x1", "x2", "x3", "X1"])
CHANGES = st.dictionaries(KEYS, CELLS, max_size=2)
ROWS = CHANGES | CHANGES.map(ROW.__or__) | st.lists(CELLS, min_size=2, max_size=4)


@settings(derandomize=True, deadline=None, database=None, max_examples=250)
@given(X=st.lists(ROWS, min_size=1, max_size=2))
def test_a_plain_matrix_is_read_as_its_columns_are(recipe, X):
    def outcome(function, *arguments):
        try:
            return plain(function(*arguments))
        except InvalidInput as refusal:
            return refusal.detail

    def by_columns(model):
        return model.apply(from_form(X, None, Reader(model, LIMITS).source()))

    numbers = train(from_json([[1, 2], [3, 4]], [0, 1], LIMITS))
    for model in (recipe, numbers, Recipe.numeric(2)):
        assert outcome(from_rows, model, X) == outcome(by_columns, model)


def test_a_value_in_another_case_or_spacing_is_the_one_known_value_like_it(read):
    recipe = train(read("city,y\nZürich,Yes\nNew York,no\nrome,Yes\nROME,no\n"))
    later = read("city,y\nZu\u0308rich,YES\nnewyork,No\nRome,no\n")
    features = [[0, 0, 1, 0], [1, 0, 0, 0], [0, 0, 0, 0]]
    assert plain(recipe.apply(later)) == (features, ["respelled", "unseen-category"])
    found = read_targets(later, recipe, ["Yes", "no"])
    assert (found.values.tolist(), [n.code for n in found.warnings]) == ([0, 1, 1], ["respelled"])
