"""Which rows a model learned from, as plain functions of tables."""

import numpy as np
import pytest
from scipy import sparse

from widemargin.features import Recipe
from widemargin.features.encoders import ENCODERS
from widemargin.quality import fingerprints
from widemargin.quality.fingerprints import Fingerprints
from widemargin.quality.seen import Seen
from widemargin.tables import Limits, ReadOptions, from_json, read_file


def table_of(rows):
    return from_json(list(rows), None, Limits())


def every(table):
    return np.arange(table.n_rows)


def recipe_of(table, **types):
    inputs = [
        ENCODERS[types.get(name, cells.type)].fit(name, cells, None, None)
        for name, cells in table.cells.items()
        if name not in ("id", "y")
    ]
    return Recipe(inputs=inputs, names=tuple(table.cells), target="y")


def trained_on(rows, **types):
    """A function from later rows to which of them were seen."""
    table = table_of(rows)
    recipe = recipe_of(table, **types)
    seen = Seen.from_arrays(Seen.of(recipe, table, every(table)).arrays())

    def among(later):
        later = table_of(later) if isinstance(later, list) else later
        return seen.among(recipe, later, every(later))

    return among


def customers(count, seed):
    random = np.random.default_rng(seed)
    return [
        {
            "id": k,
            "bill": None if k % 7 == 0 else round(random.normal(50, 20), 3),
            "plan": str(random.choice(["basic", "plus"])),
            "since": f"2024-{random.integers(1, 13):02}-{random.integers(1, 29):02}",
            "note": f"called about order {random.integers(10**6)}",
            "y": int(random.integers(2)),
        }
        for k in range(count)
    ]


def survey(count, seed, columns, levels=3):
    random = np.random.default_rng(seed)
    shares = np.arange(1, levels + 1) / sum(range(levels + 1))
    return [
        {f"q{j}": f"a{answer}" for j, answer in enumerate(answers)}
        | {"y": bool(random.random() < 0.2 + 0.2 * answers[0])}
        for answers in random.choice(levels, (count, columns), p=shares)
    ]


def test_rows_are_known_in_another_order_and_format_with_new_ids_among_new_rows(tmp_path):
    old, new = customers(300, 0), customers(200, 1)
    order = np.random.default_rng(2).permutation(500)
    names = ["y", "note", "since", "plan", "bill"]
    lines = [
        ";".join([f"c{k}", *("" if row[n] is None else str(row[n]) for n in names)])
        for k, row in enumerate((old + new)[k] for k in order)
    ]
    text = "\n".join([";".join(["customer", *names]), *lines]).replace(".", ",")
    (path := tmp_path / "rows.csv").write_text(text.replace("called", "Called "))
    found = trained_on(old, note="text")(read_file(path, ReadOptions(), Limits()))
    assert found.tolist() == (order < 300).tolist()


def test_float32_a_last_digit_a_new_label_and_a_sparse_file_hide_no_row(tmp_path):
    X = sparse.random_array((200, 12), density=0.7, rng=0).toarray()

    def rows(X, y):
        return [{f"x{j + 1}": x for j, x in enumerate(row)} | {"y": y} for row in X.tolist()]

    among = trained_on(rows(X, 0))
    assert among(rows(X.astype(np.float32), 1)).all()
    assert among(rows(X * (1 + 2e-16), 0)).all()
    assert not among(rows(X * 1.001, 0)).any()
    lines = (" ".join(f"{j + 1}:{x:.15g}" for j, x in enumerate(row) if x) for row in X)
    (path := tmp_path / "rows.txt").write_text("".join(f"1 {line}\n" for line in lines))
    assert among(read_file(path, ReadOptions(), Limits())).all()


@pytest.mark.parametrize("columns", [1, 2, 4, 6])
def test_a_fresh_sample_of_few_categories_is_judged_and_the_training_file_is_not(columns):
    old = survey(1000, 0, columns)
    among = trained_on(old)
    for seed in range(1, 21):
        assert among(survey((100, 1000, 2000)[seed % 3], seed, columns)).mean() <= 0.01
    assert among(old[::-1]).all()
    assert among(old * 2).all()
    new = survey(500, 99, columns)
    if columns > 2:  # with a handful of kinds, the sum looks like any larger sample
        left = [row for row, seen in zip(old + new, among(old + new), strict=True) if not seen]
        assert len(left) >= 495
        assert all(left.count(row) <= new.count(row) for row in left)


def test_answers_that_go_together_repeat_by_chance():
    def votes(count, seed):
        random = np.random.default_rng(seed)
        party = random.random(count) < 0.5
        ayes = party[:, None] ^ (random.random((count, 18)) < 0.07)
        return [
            {f"q{j}": "aye" if aye else "no" for j, aye in enumerate(row)} | {"y": bool(y)}
            for row, y in zip(ayes, party, strict=True)
        ]

    old, new = votes(300, 0), votes(200, 1)
    among = trained_on(old)
    assert np.mean([row in old for row in new]) > 0.4
    assert among(new).mean() <= 0.02
    assert among(old).all()


def test_a_part_of_a_training_file_is_known_though_its_rows_are_common():
    old = survey(1000, 0, 7)
    assert trained_on(old)(old[:200]).all()


def test_copies_in_a_training_file_are_not_taken_for_chance():
    patients = customers(300, 0)
    rows = [patients[k] for k in np.random.default_rng(0).integers(300, size=1000)]
    found = trained_on(rows[:700], note="text")(rows[700:])
    assert found.tolist() == [row in rows[:700] for row in rows[700:]]


def test_copies_count_once_and_rows_that_are_equal_by_chance_all_count():
    def kept(rows):
        table = table_of(rows)
        return (~Fingerprints.of(recipe_of(table), table, every(table))[1].copies()).sum()

    rows, answers = customers(100, 0), survey(500, 0, 2)
    assert kept(rows + rows[:3] * 40) == 100
    assert kept(answers) == kept(answers * 4) == 500


def test_hashes_never_change_and_take_four_bytes_a_row_whatever_the_bands(monkeypatch):
    table = table_of([{"x": 1.5, "c": "b", "d": "2024-01-31", "t": "Hello there", "y": "no"}] * 2)
    prints = Fingerprints.of(recipe_of(table, t="text"), table, every(table))
    assert [int(each.hashes[0]) for each in prints] == [9386021884897971368, 13968931422928500440]
    table = table_of(customers(1000, 0))
    recipe = recipe_of(table)
    arrays = Seen.of(recipe, table, every(table)).arrays()
    assert sum(each.nbytes for each in arrays.values()) == 4000
    monkeypatch.setattr(fingerprints, "_BAND", 1)
    np.testing.assert_equal(Seen.of(recipe, table, every(table)[::-1]).arrays(), arrays)


@pytest.mark.parametrize(
    "damage",
    [
        {"inputs.steps": np.zeros(0, np.uint32)},
        {"inputs.steps": np.ones(3)},
        {"wholes.steps": np.ones((3, 1), np.uint32)},
        {"inputs.repeated": np.array([0, 1, 3], np.uint32)},
        {"inputs.counts": np.array([2], np.uint32)},
        {"inputs.counts": np.zeros(3, np.uint32)},
    ],
)
def test_damaged_hashes_are_refused(damage):
    table = table_of(survey(100, 0, 1))
    arrays = Seen.of(recipe_of(table), table, every(table)).arrays()
    with pytest.raises(ValueError, match="hashes"):
        Seen.from_arrays(arrays | damage)
