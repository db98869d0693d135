"""Which directories become classes, and what is reported of the others."""

import errno
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile

from hamnet import cli, load_folder, load_model
from hamnet.compare.own_images import read_own_images
from hamnet.compare.table import load_table

MODEL = Path(__file__).parent / "models" / "hybrid.npz"


def create_images(root, *directories):
    """One empty image file in each directory, which is enough for a listing."""
    for directory in directories:
        (root / directory).mkdir(parents=True)
        (root / directory / "0.png").touch()
    return root


def run_train(source, model_path):
    return cli.main(["train", str(source), "--out", str(model_path), "--method", "hamming"])


@pytest.mark.parametrize(
    ("split", "others"),
    [
        ("train", ["eval/cat", "eval/dog"]),
        ("train", ["dev/cat", "dev/dog"]),
        ("train", ["unlabeled"]),
        ("train", []),
        ("seg_train/seg_train", ["seg_pred"]),
        ("TrainImages", ["holdout/cat"]),
        ("test", ["cat", "dog"]),
        ("val", ["test/cat", "test/dog"]),
    ],
)
def test_ambiguous_layout_is_refused_with_its_directories(tmp_path, capsys, split, others):
    root = create_images(tmp_path / "in", f"{split}/cat", f"{split}/dog", *others)
    assert run_train(root, tmp_path / "model.npz") == 1
    message = capsys.readouterr().err
    assert "either a split or a class" in message
    assert all(f"{child.name}/" in message.split("; ")[0] for child in root.iterdir())


def test_class_named_train_is_accepted_without_subdirectories(tmp_path):
    assert load_folder(create_images(tmp_path, "bus", "train")).labels == ["bus", "train"]


@pytest.mark.parametrize("splits", [[""], ["train", "test"]])
@pytest.mark.parametrize(
    "name", ["_review", "#recycle", "$RECYCLE.BIN", "@Recycle", "#snapshot", "lost+found"]
)
def test_review_and_system_directories_are_not_classes(tmp_path, name, splits):
    for split in splits:
        create_images(tmp_path / split, "#1", "$5", "_other", name)
    assert set(load_folder(tmp_path).labels) == {"#1", "$5", "_other"}


def test_review_directory_is_still_classified(tmp_path, write_folder, capsys):
    write_folder(tmp_path, ["_review", "#recycle"], each=1)
    assert cli.main(["classify", str(MODEL), str(tmp_path)]) == 0
    output = capsys.readouterr().out
    assert str(tmp_path / "_review" / "0.png") in output
    assert "#recycle" not in output


@pytest.fixture(params=["directories", "table"])
def load_labels(request, tmp_path):
    """Loads one image for each label, from class directories or from a table."""

    def load(labels):
        create_images(tmp_path, *labels)
        if request.param == "directories":
            return load_folder(tmp_path).labels
        rows = [f"{label}/0.png,{label}" for label in labels]
        (tmp_path / "labels.csv").write_text("\n".join(["path,label", *rows]))
        return load_table(tmp_path / "labels.csv").labels

    return load


@pytest.mark.parametrize("labels", [["Cat", "cat"], ["1", "1.0"], ["a  b", "a b"]])
def test_label_with_two_spellings_is_refused(load_labels, labels):
    with pytest.raises(ValueError, match="spell them alike") as error:
        load_labels(labels)
    assert all(repr(label) in str(error.value) for label in labels)


def test_single_letter_labels_may_differ_in_case(load_labels):
    assert load_labels(["A", "a"]) == ["A", "a"]


@pytest.mark.parametrize(
    "directories", [["dog", "dog "], ["A", "A "], ["train/cat", "test/Cat"]], ids=str
)
def test_directories_with_two_spellings_are_both_named(tmp_path, directories):
    with pytest.raises(ValueError, match="spell them alike") as error:
        load_folder(create_images(tmp_path, *directories))
    assert all(f"{directory}/" in str(error.value) for directory in directories)


def test_missing_value_directory_is_left_out_and_named(tmp_path, write_folder):
    write_folder(tmp_path, ["a", "NA", "None"], each=2)
    with pytest.warns(UserWarning, match="'NA' denotes a missing label"):
        assert set(load_folder(tmp_path).labels) == {"a", "None"}
    assert "left out NA: 'NA' denotes a missing label" in read_own_images(tmp_path).left_out()


@pytest.fixture
def unreadable_root(tmp_path, write_folder, monkeypatch):
    """Two classes beside `lost+found/`. The error is injected, since root ignores file modes."""
    root = write_folder(tmp_path / "in", ["a", "z"], each=2)
    (root / "lost+found").mkdir()
    scandir = os.scandir

    def scan_unless_denied(path):
        if path == root / "lost+found":
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", scan_unless_denied)
    return root


def test_classify_names_an_unreadable_directory_and_continues(unreadable_root, capsys):
    assert cli.main(["classify", str(MODEL), str(unreadable_root)]) == 1
    output, errors = capsys.readouterr()
    assert output.count(".png,") == 4
    assert "lost+found: the directory cannot be read: Permission denied" in errors


def test_train_names_an_unreadable_directory_and_continues(unreadable_root, tmp_path, capsys):
    assert run_train(unreadable_root, tmp_path / "model.npz") == 0
    assert "left out lost+found: the directory cannot be read" in capsys.readouterr().err
    assert load_model(tmp_path / "model.npz").classes_.tolist() == ["a", "z"]


def test_load_folder_warns_of_an_unreadable_directory(unreadable_root):
    with pytest.warns(UserWarning, match=r"lost\+found: the directory cannot be read"):
        assert load_folder(unreadable_root).ignored == [unreadable_root / "lost+found"]


@pytest.mark.parametrize("name", ["IMG_1.DNG", "IMG_1.nef", "IMG_1.CR2", "IMG_1.ARW"])
def test_raw_file_is_ignored(tmp_path, name):
    create_images(tmp_path, "cat")
    with tifffile.TiffWriter(tmp_path / "cat" / name) as tiff:
        tiff.write(np.zeros((8, 8, 3), np.uint8), subfiletype=1, subifds=1)
        tiff.write(np.zeros((64, 64), np.uint16), photometric="cfa")
    folder = load_folder(tmp_path)
    assert folder.paths == [tmp_path / "cat" / "0.png"]
    assert folder.ignored == [tmp_path / "cat" / name]


@pytest.mark.filterwarnings("ignore:.*two labels")
def test_image_with_two_labels_is_left_out_of_both_classes(tmp_path, write_folder, capsys):
    root = write_folder(tmp_path / "in", ["cat", "dog"])
    for name in ("cat/copy.png", "dog/stray.png"):
        shutil.copy(root / "cat" / "0.png", root / name)
    assert run_train(root, tmp_path / "model.npz") == 0
    errors = capsys.readouterr().err
    for name in ("cat/0.png", "cat/copy.png", "dog/stray.png"):
        assert re.search(f"left out {name}: .* which has another label", errors)
    assert "from 7 images" in errors


def test_train_prints_each_class_with_its_training_image_count(tmp_path, write_folder, capsys):
    write_folder(tmp_path / "in" / "train", ["cat", "dog"], each=3)
    write_folder(tmp_path / "in" / "test", ["cat", "dog"], each=1, start=3)
    (tmp_path / "in" / "train" / "dog" / "0.png").write_bytes(b"")
    assert run_train(tmp_path / "in", tmp_path / "model.npz") == 0
    assert "class 'cat': 3 image(s)\nclass 'dog': 2 image(s)\n" in capsys.readouterr().err
