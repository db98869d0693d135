"""The everyday loop: train, classify into folders, and train again."""

import csv
import errno
import io
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.compose import make_column_transformer

from hamnet import ImageClassifier, cli, load_folder, load_model
from hamnet.output.sorting import Sorter

AWKWARD = [
    "..",
    "../x",
    "/tmp",
    "a/b",
    "a_b",
    "A",
    "a",
    "CON",
    ".hidden",
    "_review",
    "",
    "猫" * 200,
]


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@given(labels=st.lists(st.sampled_from(AWKWARD) | st.text(), unique=True, max_size=8))
def test_each_label_gets_a_folder_of_its_own_inside_the_output(tmp_path_factory, labels):
    root = tmp_path_factory.mktemp("sorted")
    (file := root / "x.png").write_bytes(b"x")
    sorter = Sorter(root / "out", labels)
    for label in [*labels, None]:
        sorter.copy(file, label)
    copies = contents(root).keys() - {Path("x.png")}
    assert all(len(path.parts) == 3 and path.parts[0] == "out" for path in copies)
    assert len({path.parts[1].casefold() for path in copies}) == len(labels) + 1
    assert not any(path.parts[1].startswith(".") for path in copies)


def test_no_file_is_replaced_or_copied_twice_and_no_link_is_followed_out(tmp_path):
    name = "x" * 251 + ".png"
    for folder in ("1", "2", "elsewhere", "out/cat"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / name).write_text(folder)
    (tmp_path / "out" / "dog").symlink_to(tmp_path / "elsewhere")
    sorter = Sorter(tmp_path / "out", ["cat", "dog"])
    for folder in "1212":
        sorter.copy(tmp_path / folder / name, "cat")
    assert sorted(contents(tmp_path / "out" / "cat").values()) == [b"1", b"2", b"out/cat"]
    with pytest.raises(OSError, match="leads out"):
        sorter.copy(tmp_path / "1" / name, "dog")


@pytest.mark.slow
def test_train_sort_and_train_again(tmp_path, write_folder, capsys):
    photos, inbox, model = tmp_path / "photos", tmp_path / "inbox", tmp_path / "new" / "model.npz"
    write_folder(photos, ["trouser", "bag"], each=20)
    write_folder(inbox, ["trouser", "bag"], each=5, start=20)
    Image.fromarray(np.zeros((28, 28), np.uint8)).save(inbox / "dead.png")
    for folder in (photos / "bag", inbox):
        for name in ("a.txt", "b.txt", "cut.jpg"):
            (folder / name).write_text("?")
    before = contents(inbox)

    def hamnet(*arguments):
        return cli.main(list(map(str, arguments))), capsys.readouterr().err

    status, said = hamnet("train", photos, "--out", model)
    assert status == 0 and "left out 2 file" in said and "a.txt" not in said
    status, said = hamnet("classify", model, inbox, "--sort", tmp_path / "sorted")
    assert status == 1 and "passed over 2" in said and "b.txt" not in said
    copies, origin = contents(tmp_path / "sorted"), {v: k for k, v in before.items()}
    assert contents(inbox) == before and len(copies) == 12
    assert {Path("_review/dead.png"), Path("_review/cut.jpg")} <= copies.keys()
    sure = {path: data for path, data in copies.items() if path.parent.name != "_review"}
    assert len(sure) >= 7 and all(origin[data].parent == path.parent for path, data in sure.items())

    write_folder(photos, ["trouser", "bag", "sandal"], each=1)
    assert hamnet("train", photos, "--out", model, "--method", "hybrid")[0] == 0
    assert load_model(model).classes_.tolist() == ["bag", "sandal", "trouser"]
    for arguments, cause in [
        (("train", photos, "--out", inbox / "a.txt"), "no hamnet model"),
        (("train", photos, "--out", model, "--method", "magic"), "must be one of"),
        (("classify", model, inbox, "--sort", inbox / "sorted"), "outside"),
    ]:
        status, said = hamnet(*arguments)
        assert status == 1 and cause in said


def test_a_table_of_paths_goes_through_a_pipeline_as_a_table(tmp_path, write_folder):
    folder = load_folder(write_folder(tmp_path, "ab"))
    table = pd.DataFrame({"path": map(str, folder.paths), "other": 1}, index=range(10, 18))
    model = ImageClassifier("mlp").fit(table[["path"]], folder.labels)
    assert model.predict(table[["path"]]).tolist() == folder.labels
    step = make_column_transformer((ImageClassifier("mlp"), ["path"])).set_output(
        transform="pandas"
    )
    features = step.fit_transform(table, folder.labels)
    np.testing.assert_array_equal(features, model.transform(folder.paths))
    assert features.index.equals(table.index)


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize("labels", [["Cat", "cat"], ["cat", "Cat"], ["_Review"], ["ß", "SS"]])
def test_label_directories_differ_in_more_than_case(tmp_path, labels):
    file = write_file(tmp_path / "x.png", "x")
    sorter = Sorter(tmp_path / "out", labels)
    names = {sorter.copy(file, label).path.parent.name.casefold() for label in [*labels, None]}
    assert len(names) == len(labels) + 1


def test_files_of_equal_name_size_and_time_are_told_apart(tmp_path):
    for text in ("1", "2"):
        file = write_file(tmp_path / text / "x.png", text)
        os.utime(file, (1e9, 1e9))
        Sorter(tmp_path / "out", ["cat"]).copy(file, "cat")
    assert contents(tmp_path / "out") == {Path("cat/x.png"): b"1", Path("cat/x (2).png"): b"2"}


@pytest.mark.parametrize("name", ["x.png", "x (2).png", "x" * 251 + ".png", "no suffix"], ids=len)
def test_second_run_finds_every_numbered_copy(tmp_path, name):
    files = [write_file(tmp_path / text / name, text) for text in "123"]
    first_sorter = Sorter(tmp_path / "out", ["cat"])
    expected = [first_sorter.copy(file, "cat") for file in files]
    second_sorter = Sorter(tmp_path / "out", ["cat"])
    assert [second_sorter.copy(file, "cat") for file in files] == expected
    assert len(contents(tmp_path / "out")) == 3


def test_work_is_linear_in_the_number_of_files_with_one_name(tmp_path, monkeypatch):
    calls = []

    def count_calls(module, name):
        function = getattr(module, name)

        def call(*arguments, **options):
            calls.append(name)
            return function(*arguments, **options)

        monkeypatch.setattr(module, name, call)

    def count_operations(file_count):
        root = tmp_path / str(file_count)
        files = [write_file(root / str(n) / "image.png", f"{n:4}") for n in range(file_count)]
        calls.clear()
        for _ in range(2):
            sorter = Sorter(root / "out", ["cat"])
            for file in files:
                sorter.copy(file, "cat")
        return len(calls)

    for module, name in [(os, "stat"), (os, "lstat"), (os, "open"), (os, "link"), (io, "open")]:
        count_calls(module, name)
    assert 0 < count_operations(120) < 4.1 * count_operations(30)


@pytest.mark.parametrize("refused_calls", [["chmod"], ["chmod", "utime", "link"]], ids=str)
def test_copies_are_kept_on_a_disk_without_modes_or_links(tmp_path, monkeypatch, refused_calls):
    def refuse(*arguments, **options):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    for name in refused_calls:
        monkeypatch.setattr(os, name, refuse)
    sorter = Sorter(tmp_path / "out", ["cat"])
    for text in ("1", "2"):
        sorter.copy(write_file(tmp_path / text / "x.png", text), "cat")
    assert contents(tmp_path / "out") == {Path("cat/x.png"): b"1", Path("cat/x (2).png"): b"2"}


def test_copy_keeps_the_modification_time(tmp_path):
    file = write_file(tmp_path / "x.png", "x")
    os.utime(file, (1e9, 1e9))
    assert Sorter(tmp_path / "out", []).copy(file, None).path.stat().st_mtime == 1e9


@pytest.fixture
def run_sort(tmp_path, write_folder, capsys):
    """Trains a model with `labels` on `in/`, and sorts `paths` into `out/`."""

    def run(paths, *options, labels=("cat", "dog")):
        images = load_folder(tmp_path / "in").paths
        model = ImageClassifier("hamming").fit(images, np.repeat(labels, len(images) // 2))
        model.save(tmp_path / "model.npz")
        arguments = ["classify", tmp_path / "model.npz", *paths, "--sort", tmp_path / "out"]
        status = cli.main(list(map(str, [*arguments, *options])))
        output, errors = capsys.readouterr()
        return status, list(csv.DictReader(io.StringIO(output))), errors

    write_folder(tmp_path / "in", ["a", "b"], each=8)
    return run


def test_unfamiliar_image_goes_to_review_at_any_probability(tmp_path, run_sort):
    Image.new("L", (28, 28)).save(tmp_path / "blank.png")
    _, rows, _ = run_sort([tmp_path / "blank.png", tmp_path / "in"], "--sure", 0)
    assert {row["familiar"] for row in rows} == {"True", "False"}
    for row in rows:
        expected = row["label"] if row["familiar"] == "True" else "_review"
        assert Path(row["copy"]).parent == tmp_path / "out" / expected


def test_csv_ends_with_the_path_of_every_copy(tmp_path, run_sort):
    write_file(tmp_path / "damaged.jpg", "?")
    paths = [tmp_path / "in", tmp_path / "damaged.jpg", tmp_path / "missing.jpg"]
    _, rows, errors = run_sort(paths, "--sure", 1)
    assert list(rows[0])[-1] == "copy"
    assert [Path(row["path"]).name for row in rows if not row["label"]] == ["damaged.jpg"]
    expected = {Path(row["copy"]): Path(row["path"]).read_bytes() for row in rows}
    assert {tmp_path / "out" / k: v for k, v in contents(tmp_path / "out").items()} == expected
    assert len(expected) == 17
    assert "stale" not in errors


def test_stale_copies_of_another_model_are_named_and_kept(tmp_path, run_sort):
    _, first_rows, _ = run_sort([tmp_path / "in"], "--sure", 0)
    status, rows, errors = run_sort([tmp_path / "in"], "--sure", 0, labels=("dog", "fox"))
    pairs = [(first["copy"], row["copy"]) for first, row in zip(first_rows, rows, strict=True)]
    moved = [(old, new) for old, new in pairs if old != new]
    assert status == 0
    assert errors.count("stale copy") == len(moved) > 0
    for old, new in moved:
        assert any(f"{old} is a stale" in line and new in line for line in errors.splitlines())
        assert Path(old).read_bytes() == Path(new).read_bytes()


def test_input_below_the_output_directory_is_not_a_stale_copy(tmp_path):
    file = write_file(tmp_path / "inbox" / "x.png", "x")
    assert Sorter(tmp_path, ["cat"]).copy(file, "cat").stale_paths == []


def test_failed_copy_is_removed_and_reported(tmp_path, run_sort, monkeypatch):
    def copy_until_full(source, target, **options):
        Path(target).write_bytes(b"partial")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "copyfile", copy_until_full)
    status, rows, errors = run_sort([tmp_path / "in" / "a" / "0.png"])
    assert (status, rows[0]["copy"]) == (1, "")
    assert "0.png was not copied" in errors
    assert contents(tmp_path / "out") == {}


def test_leftover_link_to_a_finished_copy_is_not_written_through(tmp_path, monkeypatch):
    file = write_file(tmp_path / "x.png", "1")
    with monkeypatch.context() as patch:  # as if killed before the temporary name was removed
        patch.setattr(os, "unlink", lambda path: None)
        Sorter(tmp_path / "out", ["cat"]).copy(file, "cat")
    assert len(contents(tmp_path / "out")) == 2
    file.write_text("2")
    Sorter(tmp_path / "out", ["cat"]).copy(file, "cat")
    assert contents(tmp_path / "out") == {Path("cat/x.png"): b"1", Path("cat/x (2).png"): b"2"}


SIGNAL_DURING_COPY = """
import pathlib, shutil, signal, sys
from hamnet import cli
def copy_until_signal(source, target, **options):
    pathlib.Path(target).write_bytes(b"partial")
    signal.raise_signal(signal.Signals[sys.argv[1]])
shutil.copyfile = copy_until_signal
signal.signal(signal.SIGHUP, signal.SIG_DFL)
sys.exit(cli.main(sys.argv[2:]))
"""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="this system lacks these signals")
@pytest.mark.parametrize(
    ("name", "status", "leftover_count"), [("SIGKILL", -9, 1), ("SIGHUP", 130, 0)]
)
def test_run_after_a_signal_leaves_one_whole_file(tmp_path, run_sort, name, status, leftover_count):
    file = tmp_path / "in" / "a" / "0.png"
    run_sort([file])
    expected = contents(tmp_path / "out")
    shutil.rmtree(tmp_path / "out")
    arguments = ["classify", tmp_path / "model.npz", file, "--sort", tmp_path / "out"]
    process = subprocess.run([sys.executable, "-c", SIGNAL_DURING_COPY, name, *arguments])
    assert process.returncode == status
    assert [path.name[0] for path in contents(tmp_path / "out")] == ["."] * leftover_count
    run_sort([file])
    assert contents(tmp_path / "out") == expected
    assert list(expected.values()) == [file.read_bytes()]
