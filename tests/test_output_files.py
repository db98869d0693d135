"""Output never replaces a user's file, and each file is replaced in one step."""

import codecs
import errno
import os
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from hamnet import ImageClassifier, cli, load_folder
from hamnet.compare import command
from hamnet.compare.output_directory import OUTPUT_NAMES
from hamnet.output.files import staged
from hamnet.study.datasets import DATA

MODEL = Path(__file__).parent / "models" / "hybrid.npz"
EXEMPLARS = DATA / "exemplars"
#: The start of the files that version 0.6.0 wrote.
RELEASED_REPORT = (
    '<!doctype html><html lang="en"><head><meta charset="utf-8"><meta name="viewport" '
    'content="width=device-width, initial-scale=1"><title>Classifying photos</title><style>\n'
    "body { font: 17px/1.55 system-ui, sans-serif; color: #222; max-width: 62rem;"
)
RELEASED_MATCHES = (
    "input,method,winner,kmeans_iterations,maxnet_iterations,psnr_coded,correlation_coded,"
    "psnr_original,correlation_original,picture\n"
    "cat.bmp,hamming,cat.bmp,0,9,inf,1.0,inf,1.0,1_cat.png\n"
    "dog.bmp,hamming,cat.bmp,0,9,8.1,0.4,9.2,0.5,2_dog.png\n"
)


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_staged_file_replaces_atomically_where_rename_cannot(tmp_path, monkeypatch):
    def rename_as_on_windows(source, target):
        raise FileExistsError(errno.EEXIST, "File exists")

    write_file(tmp_path / "out" / "a", "old")
    os.link(tmp_path / "out" / "a", tmp_path / "old inode")
    monkeypatch.setattr(os, "rename", rename_as_on_windows)
    with staged(tmp_path / "out") as stage:
        write_file(stage / "a", "new")
    assert read_files(tmp_path) == {"out/a": b"new", "old inode": b"old"}


def test_staged_file_does_not_keep_the_scratch_directorys_permissions(tmp_path):
    write_file(tmp_path / "reference", "")
    with staged(tmp_path) as stage:
        (stage / "a").touch(0o600)  # as Windows creates any file in a temporary directory
    assert (tmp_path / "a").stat().st_mode == (tmp_path / "reference").stat().st_mode


def test_staged_files_replace_nothing_if_the_disk_fills(tmp_path, monkeypatch):
    copyfile = shutil.copyfile

    def copy_until_full(source, target):
        copyfile(source, target)
        if source.name == "b":
            raise OSError(errno.ENOSPC, "No space left on device")

    write_file(tmp_path / "a", "old")
    monkeypatch.setattr(shutil, "copyfile", copy_until_full)
    with pytest.raises(OSError, match="No space"), staged(tmp_path) as stage:
        write_file(stage / "a", "new")
        write_file(stage / "b", "new")
    assert read_files(tmp_path) == {"a": b"old"}


def test_staged_compares_contents_and_not_size_and_time(tmp_path):
    write_file(tmp_path / "a", "old")
    with pytest.raises(FileExistsError), staged(tmp_path, replace=False) as stage:
        write_file(stage / "a", "new")
        shutil.copystat(tmp_path / "a", stage / "a")
    assert read_files(tmp_path) == {"a": b"old"}


@pytest.fixture
def run_compare(tmp_path, write_folder):
    source = write_folder(tmp_path / "in", ["a", "b"], each=2)
    return lambda: cli.main(["compare", str(source), "--out", str(tmp_path / "out")])


@pytest.mark.parametrize(
    ("name", "earlier_files"),
    [
        ("report.html", {}),
        ("model.npz", {}),
        ("model.npz", {"report.html": RELEASED_REPORT}),
        ("tables/scores.csv", {}),
        ("figures/confusions.png", {}),
    ],
)
def test_compare_refuses_a_foreign_file_before_it_trains(
    tmp_path, run_compare, capsys, monkeypatch, name, earlier_files
):
    monkeypatch.setattr(command, "compare_methods", lambda *_: pytest.fail("training began"))
    user_text = "<!doctype html><title>Classifying birds</title><style>body { margin: 0 }"
    for file_name, text in (earlier_files | {name: user_text}).items():
        write_file(tmp_path / "out" / file_name, text)
    expected = read_files(tmp_path / "out")
    assert run_compare() == 1
    assert f"{tmp_path / 'out' / name} exists" in capsys.readouterr().err
    assert read_files(tmp_path / "out") == expected


@pytest.mark.slow
def test_compare_replaces_only_its_own_earlier_output(tmp_path, run_compare, monkeypatch):
    output_directory = tmp_path / "out"
    write_file(output_directory / "report.html", RELEASED_REPORT)
    write_file(output_directory / "tables" / "scores.csv", "old")
    shutil.copyfile(MODEL, output_directory / "model.npz")
    assert run_compare() == 0
    files = read_files(output_directory)
    assert files.keys() == set(OUTPUT_NAMES)
    assert files["tables/scores.csv"].startswith(b"method,")

    compare_methods = command.compare_methods

    def compare_while_user_saves(*arguments):
        write_file(output_directory / "model.npz", "mine")
        return compare_methods(*arguments)

    monkeypatch.setattr(command, "compare_methods", compare_while_user_saves)
    assert run_compare() == 1
    assert read_files(output_directory) == files | {"model.npz": b"mine"}


def run_match(output_directory):
    arguments = ["match", EXEMPLARS, EXEMPLARS / "cat.bmp", "--out", output_directory]
    return cli.main(list(map(str, arguments)))


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("matches.csv", {"matches.csv": "home,away\n1,0\n"}),
        ("matches.csv", {"matches.csv": "team,picture\nx,1_x.png\n", "1_x.png": "mine"}),
        ("1_cat.png", {"1_cat.png": "mine"}),
    ],
)
def test_match_refuses_a_foreign_file(tmp_path, capsys, name, files):
    for file_name, text in files.items():
        write_file(tmp_path / file_name, text)
    expected = read_files(tmp_path)
    assert run_match(tmp_path) == 1
    assert f"{tmp_path / name} exists" in capsys.readouterr().err
    assert read_files(tmp_path) == expected


def test_match_replaces_the_released_versions_output(tmp_path):
    write_file(tmp_path / "matches.csv", RELEASED_MATCHES)
    write_file(tmp_path / "1_cat.png", "old")
    write_file(tmp_path / "2_dog.png", "old")
    assert run_match(tmp_path) == 0
    files = read_files(tmp_path)
    assert files.keys() == {"matches.csv", "1_cat.png"}
    assert files["1_cat.png"].startswith(b"\x89PNG")


@pytest.mark.parametrize("subcommand", ["classify", "match"])
@pytest.mark.parametrize(
    ("label", "file_name", "mark_count"), [("b", "x.png", 0), ("b", "é.png", 1), ("猫", "x.png", 1)]
)
def test_redirected_csv_beyond_ascii_starts_with_one_byte_order_mark(
    tmp_path, write_folder, subcommand, label, file_name, mark_count
):
    source = write_folder(tmp_path / "in", ["a", label], each=1)
    image_path = shutil.copy(source / label / "0.png", tmp_path / file_name)
    if subcommand == "classify":
        folder = load_folder(source)
        source = tmp_path / "model.npz"
        ImageClassifier("hamming").fit(folder.paths, folder.labels).save(source)
    for mode in ("w", "a"):  # as with > and then >>
        with (tmp_path / "answers.csv").open(mode) as file, redirect_stdout(file):
            assert cli.main([subcommand, str(source), str(image_path)]) == 0
    data = (tmp_path / "answers.csv").read_bytes()
    assert data.startswith(codecs.BOM_UTF8 * mark_count)
    assert data.count(codecs.BOM_UTF8) == mark_count
    assert label in data.decode()


@pytest.mark.slow
def test_piped_csv_has_no_byte_order_mark(tmp_path):
    image_path = shutil.copy(EXEMPLARS / "cat.bmp", tmp_path / "猫.bmp")
    arguments = [sys.executable, "-m", "hamnet", "classify", MODEL, image_path]
    output = subprocess.run(arguments, capture_output=True, check=True).stdout
    assert output.startswith(b"path,")
    assert "猫.bmp" in output.decode()
