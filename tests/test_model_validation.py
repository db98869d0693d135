"""Model files with oversized arrays or unknown settings."""

import json
import pickle
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest

from hamnet import ImageClassifier, load_model
from hamnet.classifier import model_size

MODELS = Path(__file__).parent / "models"
INFLATED_BYTES = 80_000_000


def read_arrays(name):
    with np.load(MODELS / name) as archive:
        return dict(archive)


@pytest.mark.parametrize(
    ("name", "entry"),
    [
        ("hybrid-format-4.npz", "header"),
        ("hybrid-format-4.npz", "exemplars"),
        ("hybrid-format-4.npz", "exemplar_classes"),
        ("hybrid-format-4.npz", "unused"),
        ("mlp.npz", "parameters"),
    ],
)
def test_load_model_refuses_an_inflating_array_without_allocating_it(tmp_path, name, entry):
    path = tmp_path / "model.npz"
    np.savez_compressed(path, **read_arrays(name) | {entry: np.zeros(INFLATED_BYTES, np.uint8)})
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"model\.npz is damaged.* decompress to 80 MB"):
            load_model(path)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < INFLATED_BYTES / 10


def test_load_model_refuses_a_compression_method_other_than_deflate(tmp_path):
    path = tmp_path / "model.npz"
    with (
        zipfile.ZipFile(MODELS / "hybrid.npz") as source,
        zipfile.ZipFile(path, "w", zipfile.ZIP_BZIP2) as target,
    ):
        for name in source.namelist():
            target.writestr(name, source.read(name))
    with pytest.raises(ValueError, match="compression method"):
        load_model(path)


def test_size_limit_is_capped_whatever_the_header_declares(tmp_path, monkeypatch):
    monkeypatch.setattr(model_size, "MAX_HEAD_BYTES", 1_000_000)
    arrays = read_arrays("mlp.npz")
    arrays["header"] = json.dumps(json.loads(str(arrays["header"])) | {"sizes": [10**4, 10**4]})
    arrays["parameters"] = np.zeros(INFLATED_BYTES, np.uint8)
    np.savez_compressed(tmp_path / "model.npz", **arrays)
    with pytest.raises(ValueError, match="decompress to 80 MB"):
        load_model(tmp_path / "model.npz")


@pytest.mark.parametrize("name", ["hybrid.npz", "mlp.npz"])
def test_head_arrays_do_not_count_against_the_allowance(name, monkeypatch):
    """The real allowance is exceeded only by large heads, so this one is half of the head."""
    arrays = read_arrays(name)
    head_bytes = arrays.get("exemplars", arrays.get("parameters")).nbytes
    monkeypatch.setattr(model_size, "ALLOWANCE_BYTES", head_bytes // 2)
    assert load_model(MODELS / name).classes_.tolist() == arrays["classes"].tolist()


def test_model_with_huge_compressible_labels_is_saved_in_a_file_that_opens(tmp_path, fashion):
    label_length = model_size.ALLOWANCE_BYTES // 7  # two labels at four bytes a character
    labels = ["a" * label_length, "b"]
    ImageClassifier("hamming").fit(fashion.train_images[:2], labels).save(tmp_path / "model.npz")
    assert list(map(len, load_model(tmp_path / "model.npz").classes_)) == [label_length, 1]


def test_load_model_names_an_unknown_setting(tmp_path):
    arrays = read_arrays("hybrid-format-4.npz")
    header = json.loads(str(arrays["header"]))
    header["settings"]["metric"] = "cosine"
    np.savez(tmp_path / "model.npz", **arrays | {"header": json.dumps(header)})
    with pytest.raises(ValueError, match=r"model\.npz has unknown settings \['metric'\]"):
        load_model(tmp_path / "model.npz")


class SubclassWithSetting(ImageClassifier):
    def __init__(self, method="hamming", metric="cosine"):
        super().__init__(method)
        self.metric = metric

    def get_params(self, deep=True):
        return ImageClassifier(self.method).get_params() | {"metric": self.metric}


def test_pickle_of_a_subclass_keeps_its_additional_setting(fashion):
    classifier = SubclassWithSetting().fit(fashion.train_images[:2], ["a", "b"])
    assert pickle.loads(pickle.dumps(classifier)).model_.settings["metric"] == "cosine"
