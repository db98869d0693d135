import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

from hamnet.pixels import to_uint8
from hamnet.study import datasets

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def fashion():
    return datasets.load("fashion")


@pytest.fixture(scope="session")
def camera():
    return datasets.photographs()["camera"]


@pytest.fixture
def write_folder(fashion):
    """Writes trousers, bags and sandals under the given class names."""

    def write(root, names, each=4, start=0):
        for name, label in zip(names, ["trouser", "bag", "sandal"], strict=False):
            (root / name).mkdir(parents=True, exist_ok=True)
            images = fashion.train_images[fashion.train_labels == label][start : start + each]
            for number, image in enumerate(images):
                Image.fromarray(image).save(root / name / f"{number}.png")
        return root

    return write


@pytest.fixture(scope="session")
def people():
    """Twenty things, each seen four times from far enough aside to be no near-duplicate of itself.

    The labels, A and B, mean nothing.
    """
    rng, photos = np.random.default_rng(0), datasets.load("waste").train_images[:20]
    views = [np.roll(np.rot90(photo[:48, :48], n), 9 * n, 0) for photo in photos for n in range(4)]
    labels = np.concatenate([rng.permutation(list("AABB")) for _ in range(5)])
    return np.array(views), labels.repeat(4), np.arange(20).repeat(4)


@pytest.fixture
def people_folder(people, tmp_path):
    for number, (image, label, person) in enumerate(zip(*people, strict=True)):
        (folder := tmp_path / "people" / label / f"s{person}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{number}.png")
    return tmp_path / "people"


@pytest.fixture
def burst(rng):
    """Shoots each picture so many times, with a changing gain and a little noise."""

    def shoot(pictures, frames):
        scenes = np.repeat(pictures, frames, axis=0)
        return np.array([to_uint8(rng.normal(rng.uniform(0.9, 1.1) * x, 1)) for x in scenes])

    return shoot
