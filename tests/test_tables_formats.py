import bz2
import gzip
import lzma
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from qjax.tables import Coding, read_table, split_target
from tests.test_tables_read import CLEAN, EXPECTED, LONG

ARFF = """% trees
@RELATION trees
@attribute 'trunk mass' numeric
@attribute site {'red oak',pine}
@attribute class {1.1,1.10}
@data
1.5,'red oak',1.1
?, pine, 1.10
2.5,?,1.1
"""


@pytest.fixture
def read_book(tmp_path):
    def read(rows, change=lambda book: None, **options):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        change(book)
        book.save(tmp_path / "book.xlsx")
        return read_table(tmp_path / "book.xlsx", **options)

    return read


@pytest.mark.parametrize(("suffix", "codec"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_compressed_text(tmp_path, suffix, codec):
    path, packed = tmp_path / f"t.csv.{suffix}", codec.compress(CLEAN.encode())
    path.write_bytes(packed)
    assert read_table(path).to_dict("list") == EXPECTED
    path.write_bytes(packed[:-12])
    with pytest.raises(ValueError, match="cut short"):
        read_table(path)


def test_arff(tmp_path):
    (path := tmp_path / "t.arff").write_text(ARFF)
    table, target = split_target(read_table(path), -1)
    assert target.values.tolist() == ["1.1", "1.10", "1.1"]
    np.testing.assert_array_equal(table["trunk mass"], [1.5, np.nan, 2.5])
    assert table["site"].astype("str").fillna("gap").tolist() == ["red oak", "pine", "gap"]


@pytest.mark.parametrize(
    "text",
    [
        ARFF + "1.5,pine\n",
        ARFF + "1.5,pine,1.1,9\n",
        ARFF + "{0 1.5}\n",
        ARFF.replace("numeric", "string"),
        ARFF[:40],
    ],
)
def test_arff_that_cannot_be_read_says_so(tmp_path, text):
    (path := tmp_path / "t.arff").write_text(text)
    with pytest.raises(ValueError, match=r"This ARFF file|4 values for 3"):
        read_table(path)


def test_libsvm_columns_keep_their_index_in_every_file(tmp_path):
    (path := tmp_path / "a9a").write_text("+1 1:0.5 3:2\n-1 2:1e-1 # note\n-1\n")
    table = read_table(path)
    expected = {"x1": [0.5, 0, 0], "x2": [0, 0.1, 0], "x3": [2, 0, 0], "target": [1, -1, -1]}
    assert table.to_dict("list") == expected
    path.write_text("1 2:7\n")
    coding = Coding.learn(table.drop(columns="target"))
    assert coding.apply(read_table(path))[0].tolist() == [[0, 7, 0]]


def test_workbook_is_read_from_its_fullest_sheet(tmp_path):
    path = tmp_path / "book.XLSX"
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame({"about": ["trees"]}).to_excel(book, sheet_name="Cover", index=False)
        pd.DataFrame(EXPECTED).to_excel(
            book, sheet_name="Data", index=False, startrow=2, startcol=1
        )
        book.sheets["Cover"]["Z1000"].number_format = "0.00"
        book.sheets["Data"]["H1048576"].number_format = "0.00"
    table = read_table(path)
    assert table.to_dict("list") == EXPECTED
    assert list(table.index) == [4, 5, 6, 7]
    assert read_table(path, sheet="Cover").to_dict("list") == {"about": ["trees"]}


def test_a_formula_with_no_stored_value_is_named(read_book):
    with pytest.raises(ValueError, match=r"Cell B3 .* formula with no stored value"):
        read_book([["a", "b"], [1, 2], [3, "=A3*2"]])


def test_a_workbook_keeps_its_own_numbers_and_its_rows(read_book):
    rows = [["a", "b"], [1.234, "1,5"], ["NA", "NA"], [], [2.345, 2.125]]
    expected = [[1.234, 1.5], [np.nan] * 2, [np.nan] * 2, [2.345, 2.125]]
    np.testing.assert_array_equal(read_book(rows, keep_empty=True), expected)
    assert list(read_book(rows).index) == [2, 3, 5]


def test_parquet_keeps_a_named_index(tmp_path):
    pd.DataFrame(EXPECTED).astype({"site": "category"}).set_index("site").to_parquet(
        tmp_path / "t.parquet"
    )
    assert read_table(tmp_path / "t.parquet").to_dict("list") == EXPECTED


def test_parquet_types_are_trusted(tmp_path):
    columns = {
        "price": [Decimal("1.360"), Decimal("2.125"), None] * 2,
        "version": ["1.10", "1.1", None] * 2,
        "region": ["NA", "007", "7"] * 2,
        "code": [*map(int, LONG), None] * 2,
    }
    parquet.write_table(pa.table(columns), tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    coding = Coding.learn(table.drop(columns="code"))
    assert coding.names == ["price", "version=1.10", "region=007", "region=7", "region=NA"]
    assert coding.apply(table)[0][:2].tolist() == [[1.36, 1, 0, 0, 1], [2.125, 0, 1, 0, 0]]
    assert split_target(table, "version")[1].values.tolist() == ["1.10", "1.1"] * 2
    assert split_target(table, "code", kind="classes")[1].values.tolist() == LONG * 2
    with pytest.raises(ValueError, match="does not apply"):
        read_table(tmp_path / "t.parquet", header=False)


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (np.array([[1, 2], [3, 4]], ">f4"), {"x0": [1, 3], "x1": [2, 4]}),
        (np.array([1, 2]), {"x0": [1, 2]}),
        (np.array([(1, "u"), (2, "v")], [("a", int), ("b", "S1")]), {"a": [1, 2], "b": ["u", "v"]}),
    ],
)
def test_arrays(tmp_path, array, expected):
    np.save(tmp_path / "t.npy", array)
    assert read_table(tmp_path / "t.npy").to_dict("list") == expected


@pytest.mark.parametrize(
    ("array", "message"), [(np.array([{}]), "pickles"), (np.zeros((2, 2, 2)), "shape")]
)
def test_bad_arrays(tmp_path, array, message):
    np.save(tmp_path / "t.npy", array)
    with pytest.raises(ValueError, match=message):
        read_table(tmp_path / "t.npy")


@pytest.mark.parametrize("name", ["t.npy", "t.parquet", "t.xlsx", "t.csv.gz"])
def test_damaged_file_is_named(tmp_path, name):
    (tmp_path / name).write_text(CLEAN)
    with pytest.raises(ValueError, match=name):
        read_table(tmp_path / name)
