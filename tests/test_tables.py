"""Tables of labels, as people save them."""

import re
import unicodedata

import pandas as pd
import pytest

from hamnet import cli, load_model
from hamnet.compare.own_images import read_own_images
from hamnet.compare.table import load_table
from hamnet.output.spreadsheet import write_table

TABLE = 'path,label,group\na/0.png,café,x\na/1.png,café,x\na/2.png,café,\nb/0.png,"b, c",y\n'


@pytest.mark.parametrize(
    "saved",
    [
        TABLE.encode(),
        TABLE.replace("\n", "\r\n").encode("utf-8-sig"),
        TABLE.replace(",", ";").replace("b; c", "b, c").encode(),
        TABLE.replace(",", "\t").replace("b\t c", "b, c").encode("utf-16"),
        ("My labels,,\n,,\n" + TABLE.replace("path,label", " Path , LABEL") + ",,\n").encode(),
        TABLE.replace("/", "\\").encode(),
    ],
)
def test_a_table_as_spreadsheets_save_it(tmp_path, write_folder, saved):
    (write_folder(tmp_path, ["a", "b"]) / "labels.csv").write_bytes(saved)
    table = load_table(tmp_path / "labels.csv")
    assert table.paths == [tmp_path / f"{name}.png" for name in ("a/0", "a/1", "a/2", "b/0")]
    assert (table.labels, table.groups) == (["café"] * 3 + ["b, c"], ["x", "x", "", "y"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("photo;kind\na/0.png;a", r"path and label.*\['photo', 'kind'\]"),
        ("PK\3\4\0\0", "workbook"),
        ("path,label\na/0.png,1\na/1.png,1.0", "spell them alike"),
        ("path,label\na/0.png,a\n./a/0.png,b", "line 3.*keep one of the two"),
        ("path,label\na/0.png,a,b", "line 2, has a stray"),
        ("path,label\na/0.png,cat\na/1.png,Cat", "spell them alike"),
        ("path,label,split\na/0.png,a,holdout", "'holdout'"),
        ("path,label,split\na/0.png,a,test\na/1.png,a,", "has no split"),
        ("path,label\n0.png,a", "table's own folder"),
        ("path,label,label\na/0.png,a,b", "two columns"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(tmp_path, write_folder, text, cause):
    (write_folder(tmp_path, ["a"]) / "labels.csv").write_text(text)
    with pytest.raises(ValueError, match=cause):
        load_table(tmp_path / "labels.csv")


def test_a_table_gives_groups_and_splits(tmp_path, write_folder):
    write_folder(tmp_path, ["a", "b"], each=5)
    rows = [
        f"{c}/{n}.png,{c},g{n // 2},{'Test' if n == 4 else 'train'}" for c in "ab" for n in range(5)
    ]
    (tmp_path / "t.csv").write_text("\n".join(["path,label,group,split", *rows, "a/9.png,,,"]))
    data = read_own_images(tmp_path / "t.csv")
    assert data.files["path"][data.rows("test")].tolist() == ["a/4.png", "b/4.png"]
    assert data.skipped["why"].to_dict() == {"a/9.png": "it has no label"}
    held = [set(data.files["put in"][rows]) for _, rows in data.choosing_splits(5, 0)]
    assert sorted(held, key=min) == [{"g0"}, {"g1"}]


@pytest.fixture
def table_of(tmp_path, write_folder):
    """Saves rows under a header, each with the next of twelve images, and loads them."""
    write_folder(tmp_path, ["a"], each=12)

    def load(header, rows, encoding="utf-8"):
        lines = [header, *(f"a/{number}.png,{row}" for number, row in enumerate(rows))]
        (tmp_path / "t.csv").write_text("\n".join(lines), encoding)
        return load_table(tmp_path / "t.csv")

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("labels", [["猫", "狗"], ["€5", "€10"], ["кошка", "é"]])
def test_unicode_is_always_right(table_of, labels, encoding):
    assert table_of("path,label", labels, encoding).labels == labels


@pytest.mark.parametrize(
    ("labels", "encoding"),
    [
        (["größe", "€5"], "windows-1252"),
        (["kuře", "kůň"], "windows-1250"),
        (["кот", "пёс"], "windows-1251"),
        (["γάτα", "σκύλος"], "cp1253"),
        (["ねこ", "いぬ"], "shift_jis"),
        (["合格", "狗"], "gbk"),
        (["고양이", "개"], "cp949"),
        (["café", "thé"], "mac_roman"),
    ],
)
def test_code_page_is_refused_until_it_is_named(tmp_path, write_folder, capsys, labels, encoding):
    write_folder(tmp_path, ["a", "b"], each=1)
    table_path = tmp_path / "t.csv"
    table_path.write_text(f"path,label\na/0.png,{labels[0]}\nb/0.png,{labels[1]}", encoding)
    arguments = ["train", str(table_path), "--out", str(tmp_path / "m"), "--method", "hamming"]
    assert cli.main(arguments) == 1
    assert re.search(r"line 2, is not in the encoding.*UTF-8.*--encoding", capsys.readouterr().err)
    assert cli.main([*arguments, "--encoding", encoding]) == 0
    assert load_model(tmp_path / "m").classes_.tolist() == sorted(labels)


@pytest.mark.parametrize(
    ("source", "encoding", "cause"),
    [
        ("t.csv", "windows-1250", "only one class, 'kuře'"),
        ("t.csv", "ascii", "line 2, is not in the encoding ascii"),
        ("t.csv", "excel", "'excel' is not the name of a text encoding"),
        ("t.csv", "hex", "'hex' is not the name of a text encoding"),
        ("a", "gbk", "is a directory"),
    ],
)
def test_compare_applies_the_encoding(tmp_path, write_folder, capsys, source, encoding, cause):
    write_folder(tmp_path, ["a"], each=1)
    (tmp_path / "t.csv").write_text("path,label\na/0.png,kuře", "windows-1250")
    options = ["--out", str(tmp_path / "out"), "--encoding", encoding]
    assert cli.main(["compare", str(tmp_path / source), *options]) == 1
    assert cause in capsys.readouterr().err


def test_encoding_overrides_bytes_that_are_also_valid_utf_8(tmp_path, write_folder):
    write_folder(tmp_path, ["a"], each=1)
    (tmp_path / "t.csv").write_text("path,label\na/0.png,猫", "gbk")
    assert load_table(tmp_path / "t.csv", "gbk").labels == ["猫"]


def test_table_with_only_training_rows_has_no_split(table_of):
    assert table_of("path,label,split", ["x,train", "y,Train"]).splits == ["", ""]


def test_rows_without_a_label_are_left_out(table_of):
    table = table_of("path,label", ["None", "Na", "NA", "NaN", "#N/A", "null", ""])
    assert (table.labels, len(table.ignored)) == (["None", "Na"], 5)


def test_spellings_of_one_group(table_of):
    names = ["1", "1.0", "Zoë", unicodedata.normalize("NFD", "zoë"), "10", "NA"]
    table = table_of("path,label,group", [f"x,{name}" for name in names])
    assert table.groups == ["1", "1", "zoë", "zoë", "10", ""]


@pytest.mark.parametrize("header", ["filename,class", "Image,Label", "file_name,category"])
def test_the_usual_other_headers(table_of, header):
    assert table_of(header, ["x", "y"]).labels == ["x", "y"]


@pytest.mark.parametrize(("on_disk", "listed"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_names_are_found_in_either_normal_form(tmp_path, on_disk, listed):
    (tmp_path / unicodedata.normalize(on_disk, "é.png")).touch()
    (tmp_path / "t.csv").write_text(unicodedata.normalize(listed, "path,label\né.png,a"), "utf-8")
    assert load_table(tmp_path / "t.csv").paths[0].exists()


def test_a_missing_file_is_called_missing_and_a_repeated_row_counts_once(tmp_path, table_of):
    table_of("path,label", ["x", "x", "x\na/0.png,x\na/1.png,", "y", "y"])
    (tmp_path / "a" / "2.png").unlink()
    skipped = read_own_images(tmp_path / "t.csv").skipped
    assert skipped["why"].to_dict() == {"a/2.png": "the file is missing"}


def test_excel_is_told_of_utf_8(tmp_path):
    write_table(pd.DataFrame({"n": [1]}, pd.Index(["猫"], name="class")), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes() == "class,n\n猫,1\n".encode("utf-8-sig")
