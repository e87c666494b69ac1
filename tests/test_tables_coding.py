import csv
import json

import numpy as np
import pandas as pd
import pytest

from qjax.tables import Coding, group_codes, recurring_identifier, split_target, write_csv

N = 30
MASS = np.random.default_rng(0).normal(size=N).round(3)
SHUFFLED = np.random.default_rng(1).permutation(N)
TRAINING = pd.DataFrame(
    {
        "mass": [1.0, 2.0, 9.0, None, 2.0, 3.0],
        "site": ["bog", "Fen", "bog", "moor", "Fen", " BOG"],
        "ill": [True, False, False, False, True, False],
        "seen": ["13/01/1970", "02/01/1970", None, "03/01/1970", "03/01/1970", "04/01/1970"],
    }
)


def test_outputs_and_their_sources():
    coding = Coding.learn(TRAINING)
    assert coding.names == ["mass", "site=bog", "site=Fen", "site=moor", "ill=True", "seen"]
    assert coding.sources == ["mass", "site", "site", "site", "ill", "seen"]
    x, notes = coding.apply(TRAINING)
    np.testing.assert_array_equal(
        x[[0, 3, 5]], [[1, 1, 0, 0, 1, 12], [2, 0, 0, 1, 0, 2], [3, 1, 0, 0, 0, 3]]
    )
    assert notes[0].startswith("Filled 2 missing cells in 'mass', 'seen'")


def test_saved_coding_reads_a_new_table_by_name():
    coding = Coding.from_json(json.loads(json.dumps(Coding.learn(TRAINING).to_json())))
    assert coding == Coding.learn(TRAINING)
    new = pd.DataFrame(
        {
            "seen": ["01/02/1970", None],
            "extra": [7, 8],
            "ILL": ["TRUE", "maybe"],
            "site": ["heath", None],
            "mass": [None, 100],
        }
    )
    x, notes = coding.apply(new)
    np.testing.assert_array_equal(x, [[2, 0, 0, 0, 1, 31], [100, 1, 0, 0, 0.5, 2]])
    assert "'heath'" in notes[0]
    np.testing.assert_array_equal(coding.apply(new[1:])[0], x[1:])


def test_restricted_coding_needs_only_its_columns():
    coding = Coding.learn(TRAINING)
    table = pd.DataFrame({"mass": [5], "sites": ["bog"]})
    with pytest.raises(ValueError, match=r"'site', 'ill', 'seen'\. Did you mean 'sites'"):
        coding.apply(table)
    assert coding.restrict(["mass"]).apply(table)[0].tolist() == [[5]]


@pytest.mark.parametrize(
    "data",
    [
        {},
        {"version": 3, "notes": [], "columns": []},
        {"version": 1, "notes": [], "columns": [{"name": "a", "kind": "?"}]},
    ],
)
def test_damaged_coding_is_refused(data):
    with pytest.raises(ValueError, match="cannot be read"):
        Coding.from_json(data)


@pytest.mark.parametrize(
    ("name", "values", "is_identifier"),
    [
        ("protein", [f"P{i}x" for i in range(N)], True),
        ("n", np.arange(1, N + 1), True),
        ("PatientId", SHUFFLED * 37 + 1000, True),
        ("Unnamed: 0", SHUFFLED % 15, True),
        ("index", SHUFFLED * 3, True),
        ("index", MASS, False),
        ("ID", MASS, False),
        ("lipid", SHUFFLED * 37, False),
        ("rank", SHUFFLED, False),
        ("kelvin", np.arange(270, 270 + N), False),
        ("dose", np.arange(N), False),
        ("site_id", SHUFFLED % 3, False),
    ],
)
def test_identifiers(name, values, is_identifier):
    training = pd.DataFrame({name: values, "mass": MASS}).sample(25, random_state=0)
    coding = Coding.learn(training)
    assert (name not in coding.columns) == is_identifier
    assert (f"Left out 1 identifier column: {name!r}." in coding.notes) == is_identifier
    assert name in Coding.learn(training, keep=[name]).columns


def test_rare_categories_are_pooled():
    table = pd.DataFrame({"town": [f"t{i:02}x" for i in range(25)] * 3})
    x, notes = Coding.learn(table).apply(table)
    assert (x.shape, x.sum(), notes) == ((75, 20), 60, [])


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["AABB", "AaBb", "aabb", "A/a", "A/A"], ["A/A", "A/a", "AABB", "AaBb", "aabb"]),
        (["Co", "CO", "AbC", "aBC"], ["AbC", "CO", "Co", "aBC"]),
        (["Male", "Male", "male", "MALE", "no", "no", "No", "x"], ["Male", "no", "x"]),
        (["red", "red", "ｒｅｄ", "tan", "sky"], ["red", "sky", "tan"]),
        (["M", "M", "m", "F", "F", "f"], ["M"]),
    ],
)
def test_spellings_of_a_category(cells, categories):
    table = pd.DataFrame({"a": cells * 3})
    coding = Coding.from_json(Coding.learn(table).to_json())
    x, notes = coding.apply(table)
    assert coding.names == [f"a={category}" for category in categories] and not notes
    assert coding.notes[-1].startswith("In 'a'")
    for at, category in enumerate(categories):
        assert x[cells.index(category)].tolist() == np.eye(len(categories))[at].tolist()


def test_an_unseen_genotype_is_not_another_in_other_case():
    coding = Coding.learn(pd.DataFrame({"a": ["AA", "Bb", "bb"] * 2}))
    x, notes = coding.apply(pd.DataFrame({"a": ["Aa", "BB"]}))
    assert not x.any() and "'Aa', 'BB'" in notes[0]


def test_a_coding_of_version_one_still_ignores_case():
    column = {"name": "a", "kind": "category", "categories": ["AA", "b", "07"], "rare": []}
    coding = Coding.from_json({"version": 1, "columns": [column], "notes": []})
    x, notes = coding.apply(pd.DataFrame({"a": ["aa", "Aa", "B", "7.0"]}))
    assert x.argmax(axis=1).tolist() == [0, 0, 1, 2] and x.sum() == 4 and not notes


@pytest.mark.parametrize(
    ("name", "values", "recurs"),
    [
        ("patient_id", np.arange(90) // 3, True),
        ("Subject", [f"s{row // 3}" for row in range(90)], True),
        ("tube", [f"t{min(row, 88)}" for row in range(90)], True),
        ("patient_id", np.arange(90), False),
        ("site_id", np.arange(90) % 3, False),
        ("Unnamed: 0", np.arange(90) % 45, False),
        ("comment", [f"c{max(row, 30)}" for row in range(90)], False),
    ],
)
def test_recurring_identifiers(name, values, recurs):
    table = pd.DataFrame({"mass": np.tile(MASS, 3), name: values})
    assert recurring_identifier(table) == (name if recurs else None)
    assert recurring_identifier(table, keep=[name]) is None


def test_a_row_without_a_group_stands_alone():
    assert group_codes(pd.Series(["p1", None, "p2", "p1 ", None])).tolist() == [0, 2, 1, 0, 3]


def test_category_codes_match_however_they_were_parsed():
    coding = Coding.learn(pd.DataFrame({"doors": ["02", "4", "5+"] * 4}))
    assert coding.apply(pd.DataFrame({"doors": [2.0, 4.0]}))[0].tolist() == [[1, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize(
    ("cells", "stray"),
    [
        ([str(mass) for mass in MASS], "heavy"),
        (["0", "1"] * 15, "yes"),
        (["1.5", "2.5"], "heavy"),
        ([f"{mass} kg" for mass in MASS], "heavy"),
        ([f"{mass} kg" for mass in MASS], "12 g"),
        (list(MASS), np.inf),
        (["2024-01-05", "2024-03-01"], "soon"),
    ],
)
def test_stray_cell_is_reported(cells, stray):
    with pytest.raises(ValueError, match=f"'a' holds '{stray}' in row {len(cells)}"):
        Coding.learn(pd.DataFrame({"a": [*cells, stray]}))


@pytest.mark.parametrize(
    "cells",
    [
        ["1970-01-02", "1970-01-31 00:00"],
        ["1/2/1970", "1/31/1970"],
        ["02.01.1970", "31.01.1970"],
        ["2 Jan 1970", "31 Jan 1970"],
        pd.to_datetime(["1970-01-02", "1970-01-31"], utc=True),
    ],
)
def test_dates_become_days(cells):
    table = pd.DataFrame({"a": cells})
    assert Coding.learn(table).apply(table)[0].tolist() == [[1], [30]]


def test_ambiguous_dates_are_not_guessed():
    with pytest.raises(ValueError, match=r"'01/02/2024' .* first or second"):
        Coding.learn(pd.DataFrame({"a": ["01/02/2024", "03/04/2024"]}))


def test_table_without_useful_columns():
    with pytest.raises(ValueError, match=r"No column is left.*constant.*'a'.*empty.*'b'"):
        Coding.learn(pd.DataFrame({"a": [1, 1], "b": [None, None]}))


@pytest.mark.parametrize(
    ("name", "cells", "override", "kind", "values"),
    [
        ("y", [0.0, 1.0], None, "classes", [0, 1]),
        ("y", [0, 1, 2], None, "classes", [0, 1, 2]),
        ("y", [3, 4, 8], None, "numbers", [3, 4, 8]),
        ("y", [0.0, 0.5, 1.0], None, "numbers", [0, 0.5, 1]),
        ("Class", [10, 20, 30], None, "classes", [10, 20, 30]),
        ("y", [True, False], None, "classes", ["True", "False"]),
        ("y", ["yes", "yes", "Yes ", "no"], None, "classes", ["yes", "yes", "yes", "no"]),
        ("y", ["a", "A", "b", "B"], None, "classes", ["a", "A", "b", "B"]),
        ("y", [3, 4, 8], "classes", "classes", [3, 4, 8]),
        ("y", [0, 1], "numbers", "numbers", [0, 1]),
    ],
)
def test_target_kind(name, cells, override, kind, values):
    _, target = split_target(pd.DataFrame({name: cells * 3}), name, kind=override)
    assert (target.kind, target.values.tolist()) == (kind, values * 3)
    assert kind in target.notes[-1]


def test_rows_without_a_target_are_dropped():
    rest, target = split_target(pd.DataFrame({"a": [1, 2, 3], "y": ["u", None, "v"]}), "Y")
    assert (rest.to_dict("list"), list(target.values)) == ({"a": [1, 3]}, ["u", "v"])


@pytest.mark.parametrize(
    ("cells", "kind", "message"),
    [
        ([1, 1], None, "only '1'"),
        ([np.nan, np.nan], None, "no values"),
        (["a", "b", "c"], None, "too many for classes"),
        (["a", "b"], "numbers", "'a' in row 0"),
        ([0, 1], "labels", "`kind` must be"),
    ],
)
def test_bad_targets(cells, kind, message):
    with pytest.raises(ValueError, match=message):
        split_target(pd.DataFrame({"y": cells}), "y", kind=kind)


def test_written_text_cannot_run_as_a_formula(tmp_path):
    cells = ["=1+1", "@a", "-2+3", " +x", "a\r=1", "-1.5e3", "é"]
    table = pd.DataFrame({"=name": pd.Categorical(cells), "n": -2, "x": -0.5})
    write_csv(table, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "n", "x"]
    safe = ["'=1+1", "'@a", "'-2+3", "' +x", "a\n=1", "-1.5e3", "é"]
    assert rows == [[cell, "-2", "-0.5"] for cell in safe]
