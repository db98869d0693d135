"""The real backbone. These tests need the extra "pretrained", and the hub or its cache."""

import json
import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from hamnet import ImageClassifier, load_model
from hamnet.classifier import backbone
from hamnet.compare.command import compare
from hamnet.study import datasets

pytestmark = pytest.mark.slow

MODEL = Path(__file__).parent / "models" / "pretrained" / "format-4.npz"
MAX_TIMEOUT_SECONDS = 86_400


@pytest.fixture(scope="module")
def hub_folder():
    if not find_spec("transformers"):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("these tests need the extra: make test EXTRAS=dev,pretrained")
    from huggingface_hub import constants

    # The hub's HTTP client passes this timeout to poll(), which overflows above 24 days.
    timeout = min(constants.HF_HUB_ETAG_TIMEOUT, MAX_TIMEOUT_SECONDS)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", timeout)
        yield backbone.fetch()


@pytest.fixture(scope="module")
def waste():
    return datasets.load("waste").draw(48, 48, np.random.default_rng(0))


@pytest.fixture(scope="module")
def saved(hub_folder, waste, tmp_path_factory):
    path = tmp_path_factory.mktemp("pretrained") / "model.npz"
    ImageClassifier("pretrained-hamming").fit(waste.train_images, waste.train_labels).save(path)
    return path


def test_it_learns_photographs_from_a_few_and_is_saved_small(saved, waste):
    model = load_model(saved)
    answers = model.answers(waste.test_images)
    assert np.mean(answers.label == waste.test_labels) > 0.55 and answers.familiar.mean() > 0.8
    assert not model.familiar([np.zeros((64, 48, 3), np.uint8)])[0]
    assert saved.stat().st_size < 60_000


def test_the_features_are_those_of_the_librarys_own_preprocessing(hub_folder, waste):
    import torch
    from huggingface_hub import hf_hub_download
    from transformers import AutoModel

    file = hf_hub_download(backbone.NAME, "preprocessor_config.json", revision=backbone.REVISION)
    about = json.loads(Path(file).read_text())
    image = waste.train_images[0][:42, :42]
    inputs = torch.tensor((image / 255 - about["image_mean"]) / about["image_std"]).float()
    with torch.no_grad():
        theirs = AutoModel.from_pretrained(hub_folder)(inputs.permute(2, 0, 1)[None]).pooler_output
    ours = backbone.load_backbone()(image[None], 42)[:, :384]
    np.testing.assert_allclose(ours, (128 + 10 * theirs.numpy()).clip(0, 255), atol=1)


def test_a_model_of_format_4_still_opens(hub_folder):
    data = datasets.load("waste")
    model = load_model(MODEL)
    assert model.predict(data.train_images[:12]).tolist() == data.train_labels[:12].tolist()


def test_a_named_folder_serves_but_not_with_other_weights(saved, hub_folder, tmp_path, monkeypatch):
    for name in ("same", "other"):
        shutil.copytree(hub_folder, tmp_path / name)
    with (tmp_path / "other" / backbone.WEIGHTS).open("r+b") as file:
        file.seek(-4, os.SEEK_END)
        file.write(bytes(4))
    monkeypatch.setenv("HAMNET_BACKBONE", str(tmp_path / "same"))
    assert len(load_model(saved).classes_) == 6
    for folder, sentence in [("other", "other weights"), ("nowhere", "could not be loaded")]:
        monkeypatch.setenv("HAMNET_BACKBONE", str(tmp_path / folder))
        with pytest.raises(OSError, match=sentence):
            load_model(saved)


@pytest.mark.parametrize("fault", ["renamed weights", "additional layer"])
def test_backbone_with_missing_weights_is_refused(hub_folder, tmp_path, monkeypatch, fault):
    """transformers would initialise them at random, differently on each load."""
    weights = (hub_folder / backbone.WEIGHTS).read_bytes()
    config = json.loads((hub_folder / "config.json").read_text())
    if fault == "renamed weights":
        weights = weights.replace(b"encoder.layer.3.", b"encoder.other.3.")
    else:
        config["num_hidden_layers"] += 1
    (tmp_path / backbone.WEIGHTS).write_bytes(weights)
    (tmp_path / "config.json").write_text(json.dumps(config))
    monkeypatch.setenv("HAMNET_BACKBONE", str(tmp_path))
    with pytest.raises(OSError, match=r"lacks \d+ weights .* encoder\.layer\.(3|12)\."):
        backbone.load_backbone()


def test_a_model_file_cannot_name_another_backbone(tmp_path, monkeypatch):
    monkeypatch.setattr(backbone, "load_backbone", lambda: pytest.fail("something was fetched"))
    arrays = dict(np.load(MODEL))
    arrays["header"] = str(arrays["header"]).replace(backbone.NAME, "someone/else")
    np.savez(tmp_path / "m.npz", **arrays)
    with pytest.raises(ValueError, match="not a hamnet model"):
        load_model(tmp_path / "m.npz")


def test_without_the_extra_a_sentence_names_it(monkeypatch, tmp_path):
    monkeypatch.setattr(backbone, "find_spec", lambda name: None)
    monkeypatch.setenv("HAMNET_BACKBONE", str(tmp_path))  # not the one that is loaded already
    with pytest.raises(OSError, match=r"pip install .*\[pretrained\]"):
        load_model(MODEL)


def test_compare_encodes_each_image_once(hub_folder, tmp_path, write_folder, monkeypatch):
    counts, describe = [], backbone.Backbone._describe

    def counted(self, squares):
        counts.append(len(squares))
        return describe(self, squares)

    monkeypatch.setattr(backbone.Backbone, "_describe", counted)
    done = compare(write_folder(tmp_path, "ab", each=3, start=40), None, 3, 0, pretrained=True)
    assert sum(counts) == 6 and "pretrained-hamming" in done.tables["scores"].index
