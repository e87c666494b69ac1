import subprocess
import sys

import numpy as np
import pytest

from qjax.tables import Coding, _limits, find_column, read_table, split_target

CLEAN = "site,mass,gain\nred oak,1200.5,-1.25\npine,980.0,0.5\nélm,3100.25,2.0\npine,15.5,-3.5\n"
BODY = CLEAN.partition("\n")[2]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
EXPECTED = {
    "site": ["red oak", "pine", "élm", "pine"],
    "mass": [1200.5, 980.0, 3100.25, 15.5],
    "gain": [-1.25, 0.5, 2.0, -3.5],
}


@pytest.fixture
def read(tmp_path):
    def read_text(text, /, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, **options)

    return read_text


SAME_TABLE = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "carriage returns": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "  ").replace("red oak", '"red oak"').replace("\np", "\n \np"),
    "padding": CLEAN.replace(",", " , "),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "typographic minus": CLEAN.replace("-", "−"),
    "accountants' minus": CLEAN.replace("-1.25", "(1.25)"),
    "units in cells": "site,mass,gain\n" + BODY.replace("\n", " kg\n"),
    "title": "Trees, by site\n\n" + CLEAN,
    "padded title": "Trees,,\nExported,2024,\n,,\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "group names": "place,size,size\n" + CLEAN,
    "units row": "site,mass,gain\n,kg,%\n" + BODY,
    "empty rows": CLEAN.replace("\npine", "\n\n,,\n  \npine"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in the data": "site,mass,gain\n" + BODY.replace("\n", ",\n"),
    "totals": CLEAN + "Total,5296.25,-2.25\n",
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_form_gives_the_clean_table(read, form):
    assert read(SAME_TABLE[form]).to_dict("list") == EXPECTED


def test_rows_keep_their_lines_and_skipped_ones_are_noted(read):
    table = read("Trees\n" + CLEAN.replace("\nélm", "\n\nélm"))
    assert list(table.index) == [3, 4, 6, 7]
    assert table.attrs["notes"] == ["Skipped 1 line above the table: 'Trees'."]


@pytest.mark.parametrize(
    ("text", "names", "n_rows"),
    [
        (BODY, ["x0", "x1", "x2"], 4),
        ("fir,NA,NA\n" + BODY, ["x0", "x1", "x2"], 5),
        ("1,5;2,5\n3,5;4,5\n", ["x0", "x1"], 2),
        ("1,5 2,5\n3,5 4,5\n", ["x0", "x1"], 2),
        ("a,u\nb,u\na,v\n", ["x0", "x1"], 3),
        ("size,hue\nbig,red\nbig,tan\n", ["size", "hue"], 2),
        ("0,1,2\n.5,.1,.3\n.2,.9,.4\n", ["0", "1", "2"], 2),
        ("site,2020,2021,2022\na,5,1,3\nb,2,9,4\n", ["site", "2020", "2021", "2022"], 2),
        ("400,450,yield\n.5,.1,.3\n.2,.9,.4\n", ["400", "450", "yield"], 2),
        (",a,b\n0,.1,.3\n1,.9,.4\n", ["Unnamed: 0", "a", "b"], 2),
        ('"a" "b"\n"1" .1 .3\n"2" .9 .4\n', ["Unnamed: 0", "a", "b"], 2),
        ("# a b\n.1 .3\n.9 .4\n", ["a", "b"], 2),
        ("a,a,b\n5,1,3\n2,9,4\n", ["a", "a.1", "b"], 2),
        ("a,b,c\n5,,\n2,9,4\n3,1,4\n", ["a", "b", "c"], 3),
        ("a,b,c\n5,,\n", ["a", "b", "c"], 1),
        ("a,b,c\n5,1,u\n", ["a", "b", "c"], 1),
        ("a,b,c,d\n1,,,\n,2,,\n,,3,\n,,,4\n", ["a", "b", "c", "d"], 4),
        ("7nm,8nm,9nm\n.5,.1,.3\n.2,.9,.4\n", ["7nm", "8nm", "9nm"], 2),
        ('n,say\n1,"a,\nb"\n2,"c" \n', ["n", "say"], 2),
        ("1 12:30\n2 13:45\n", ["x0", "x1"], 2),
        ("mass\n1.5\n2.5\n", ["mass"], 2),
    ],
)
def test_header_is_found(read, text, names, n_rows):
    table = read(text)
    assert (list(table.columns), len(table)) == (names, n_rows)


def test_header_can_be_stated(read):
    assert list(read("7,3\n1,2\n", header=True).columns) == ["7", "3"]
    assert len(read("0,1,2\n5,1,3\n", header=False)) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("site,mass\n", "no rows of data"),
        (CLEAN.encode("cp1252"), "not UTF-8.*`encoding=` or --encoding"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("é", "e").encode("utf-16-le"), "NUL.*--encoding"),
        ('{"a": 1, "b": 2}', "JSON"),
        (CLEAN + "fir,1.5\n", "Line 6, .* 2 fields"),
        (CLEAN + "fir,1,5,2\n", "Line 6, .* 4 fields"),
        (CLEAN + 'fir,1.5,"2\n', "quote"),
        ("mass,gain\n1,5,2,5\n3,5,4,5\n", "Line 1 has 2 names"),
        ('a,b\n1,"x\n2,y\n3,"z\n4,w\n', "quote opens in line 2"),
        ("mass\n1,5\n3,5\n", "Line 1 has 1 name"),
    ],
)
def test_bad_text_names_its_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_thousands_or_decimals_is_not_guessed(read):
    with pytest.raises(ValueError, match="'a' holds '1,234' in line 2, and no cell shows"):
        Coding.learn(read("a;b\n1,234;1\n2,500;2\n"))
    assert list(read("a;b\n1,234;1,5\n2,500;2\n")["a"]) == [1.234, 2.5]
    assert list(read('a,b\n1.234,"1,5"\n2.500,2\n')["a"]) == [1234, 2500]
    assert list(read("a;b\n1,234;1.5\n2,500;2\n")["a"]) == [1234, 2500]


def test_none_is_a_label_among_words_and_a_gap_among_numbers(read):
    table = read("drug,dose\nNone,None\naspirin,2\nNA,3\n")
    assert list(table["drug"].fillna("gap")) == ["None", "aspirin", "gap"]
    np.testing.assert_array_equal(table["dose"], [np.nan, 2, 3])


def test_stray_word_beyond_the_first_chunk_is_found(read):
    row = ";".join(["0,5"] * 300) + "\n"
    table = read(row * 2500 + row.replace("0,5", "oops", 1))
    with pytest.raises(ValueError, match="'oops' in line 2501"):
        split_target(table, 0)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_a_named_encoding_is_read(read, encoding):
    table = read(CLEAN.encode(encoding), encoding=encoding.removesuffix("-sig"))
    assert table.to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    ("options", "message"),
    [({"encoding": "klingon"}, "'klingon' is no encoding"), ({"sheet": "Data"}, "does not apply")],
)
def test_a_wrong_option_is_not_ignored(read, options, message):
    with pytest.raises(ValueError, match=message):
        read(CLEAN, **options)


def test_spaces_and_tabs_may_be_mixed(read):
    table = read('18.0   8   307.0\t"blue car"\n15.0   6   ?\t"red van"\n9.5  4  98.5\t"bus"\n')
    assert table.shape == (3, 4) and table.iloc[0].tolist() == [18, 8, 307, "blue car"]
    assert read("1 200.5\t3\n2 100.5\t4\n").to_numpy().tolist() == [[1200.5, 3], [2100.5, 4]]
    assert read("size\tn\n10 20\t3\n30 40\t4\n50 60\t4\n").shape == (3, 2)


@pytest.mark.parametrize(
    ("text", "lines", "with_empty"),
    [
        ("a,b\n1,2\nNA,NA\n3,4\n", [2, 3, 4], [2, 3, 4]),
        ("a,b\nNA,NA\n1,2\n?,?\n", [2, 3, 4], [2, 3, 4]),
        ("a,b\n,\n1,2\n\n,\n3,4\n,\n\n", [3, 6], [2, 3, 5, 6, 7]),
        (",\n1,2\n3,5\n", [2, 3], [1, 2, 3]),
        ("a b\n1 2\n  \nNA NA\n\n3 4\n", [2, 4, 6], [2, 4, 6]),
        ('a\n1\n\n3\n""\n\n', [2, 4], [2, 3, 4, 5]),
        ("a,b\nNA,NA\n", [2], [2]),
        ("a,b\n1,2\n3,4\n,\nTotal,6\n", [2, 3], [2, 3]),
    ],
)
def test_rows_of_missing_values_are_rows(read, text, lines, with_empty):
    assert list(read(text).index) == lines
    assert list(read(text, keep_empty=True).index) == with_empty


def test_data_is_not_taken_for_a_summary_or_for_units(read):
    rated = "grade,a,b\ngood,1,10\npoor,2,30\n"
    assert len(read(rated + "average,7,2\n")) == 3
    assert len(read(rated + "average,1.5,20\n")) == 2
    assert len(read("grade,a,b\ngood,unknown,unknown\ngood,1,10\npoor,2,30\n")) == 3


def test_a_column_can_be_kept_as_written(read):
    assert read("v,n\n1.10,007\n2,8\n", text="v").to_dict("list") == {
        "v": ["1.10", "2"],
        "n": [7, 8],
    }


def test_a_footnote_mark_is_not_a_digit(read):
    with pytest.raises(ValueError, match="'12²' in line 5"):
        Coding.learn(read("a,b\n1,2\n5,3\n7,1\n12²,4\n"))


LONG = ["1234567890123456789", "1234567890123456788"]


@pytest.mark.parametrize("labels", [["1.1", "1.10"], ["1.1", "1.10", "2.5"], LONG, [*LONG, ""]])
def test_classes_that_are_one_float_stay_apart(read, labels):
    table = read("a,y\n" + "".join(f"{row},{y}\n" for row, y in enumerate(labels * 4)))
    with pytest.raises(ValueError, match=f"'{labels[0]}', '{labels[1]}'.*--target-kind"):
        split_target(table, "y")
    target = split_target(table, "y", kind="classes")[1]
    assert target.values.tolist() == [label for label in labels * 4 if label]


def test_long_codes_stay_apart_as_features(read):
    table = read("batch\n" + "".join(f"{code}\n" for code in LONG * 2))
    assert Coding.learn(table).apply(table)[0].ravel().tolist() == [1, 0, 1, 0]


def test_measurements_may_have_trailing_zeros(read):
    table = read("y,a\n" + "".join(f"{y},1.5\n{y}0,2.50\n" for y in np.arange(20) + 0.5))
    assert split_target(table, "y")[1].values.tolist() == np.repeat(np.arange(20) + 0.5, 2).tolist()


def test_oversized_input_is_refused(read):
    with pytest.raises(ValueError, match="too large"):
        read("1," * _limits.MAX_COLUMNS + "1\n")


def test_built_in_tables():
    table = read_table("Breast_Cancer")
    assert table.shape == (569, 31)
    assert table["target"].value_counts().to_dict() == {"benign": 357, "malignant": 212}
    kinds = [split_target(read_table(name), -1)[1].kind for name in ("digits", "diabetes")]
    assert kinds == ["classes", "numbers"]
    with pytest.raises(FileNotFoundError, match="breast-cancer"):
        read_table("brest-cancer")


@pytest.mark.parametrize(
    ("name", "column", "kind", "shape", "corner"),
    [
        ("yeast.data", -1, "classes", (1484, 8), 0.58),
        ("HTRU_2.csv", "class", "classes", (17898, 8), 140.5625),
        ("winequality-red.csv", "quality", "numbers", (1599, 11), 7.4),
        ("penguins.csv", "species", "classes", (344, 9), 0),
    ],
)
def test_public_tables(shared_data, name, column, kind, shape, corner):
    table, target = split_target(read_table(shared_data / name), column)
    x, _ = Coding.learn(table).apply(table)
    assert (target.kind, x.shape, x[0, 0]) == (kind, shape, corner)
    assert np.isfinite(x).all()


def test_find_column():
    names = ["Body mass", "1", "k", "K"]
    assert [find_column(names, c) for c in (" body MASS", "1", "0", -1, "k")] == [
        "Body mass",
        "1",
        "Body mass",
        "K",
        "k",
    ]
    for wanted, message in [("body mas", "mean 'Body mass'"), (4, "0 to 3"), ("k ", "exact")]:
        with pytest.raises(ValueError, match=message):
            find_column(names, wanted)


def test_jax_is_not_imported():
    code = "import sys, qjax.tables; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
