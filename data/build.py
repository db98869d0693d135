"""Rebuild this folder from scikit-image, scikit-learn, Fashion-MNIST and TrashNet: `make data`."""

import sys
from pathlib import Path

import numpy as np
from data.fashion_mnist import load_fashion_mnist
from PIL import Image, ImageDraw, ImageOps
from skimage import data
from sklearn.datasets import load_digits

from hamnet import load_folder
from hamnet.study.datasets import class_turns

HERE = Path(__file__).parent
SEED = 0
EXEMPLARS = {
    "astronaut": data.astronaut,
    "camera": data.camera,
    "cat": data.chelsea,
    "cell": data.cell,
    "clock": data.clock,
    "coffee": data.coffee,
    "galaxies": data.hubble_deep_field,
    "retina": data.retina,
    "rocket": data.rocket,
    "text": data.text,
}
TEXTURES = {"brick": data.brick, "grass": data.grass, "gravel": data.gravel}
# Each shape's corners lie at equal angles, at these distances from its centre.
SHAPES = {
    "circle": [1] * 48,
    "triangle": [1] * 3,
    "square": [1] * 4,
    "diamond": [1, 0.5] * 2,
    "star": [1, 0.45] * 5,
}


def save(name: str, train: list[tuple], test: list[tuple]) -> None:
    """Each side is a list of (image, label)."""
    arrays = {}
    for side, pairs in {"train": train, "test": test}.items():
        arrays[f"{side}_images"], arrays[f"{side}_labels"] = map(np.array, zip(*pairs, strict=True))
    np.savez_compressed(HERE / f"{name}.npz", allow_pickle=False, **arrays)


def photographs() -> None:
    (HERE / "exemplars").mkdir(exist_ok=True)
    for name, load in EXEMPLARS.items():
        image = ImageOps.fit(Image.fromarray(load()).convert("L"), (128, 128))
        image.save(HERE / "exemplars" / f"{name}.bmp")


def tiles(name: str, sources: dict, side: int) -> None:
    """Tiles of 32 × 32 that do not overlap: the left half trains, and the right half tests."""
    train: list[tuple] = []
    test: list[tuple] = []
    for label, load in sources.items():
        pixels = np.array(ImageOps.fit(Image.fromarray(load()), (side, side)))
        for y in range(0, side, 32):
            for x in range(0, side, 32):
                (train if x < side / 2 else test).append((pixels[y : y + 32, x : x + 32], label))
    save(name, train, test)


def shapes(rng: np.random.Generator) -> None:
    def draw(radii: list) -> np.ndarray:
        angles = rng.uniform(0, 2 * np.pi) + np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
        size = rng.uniform(50, 85)
        center = 96 + rng.uniform(-1, 1, 2) * (92 - size)
        points = center + size * np.array(radii)[:, None] * np.c_[np.cos(angles), np.sin(angles)]
        paper, ink = rng.permutation([rng.integers(0, 90), rng.integers(165, 256)]).tolist()
        image = Image.new("L", (192, 192), paper)
        ImageDraw.Draw(image).polygon(points.ravel().tolist(), fill=ink)
        return np.array(image.reduce(4))

    train, test = ([(draw(SHAPES[s]), s) for _ in range(40) for s in SHAPES] for _ in range(2))
    save("shapes", train, test)


def digits() -> None:
    bunch = load_digits()
    images = np.rint(bunch.images * 255 / 16).astype(np.uint8)
    pairs = list(zip(images, bunch.target.astype(str).tolist(), strict=True))
    save("digits", pairs[:900], pairs[900:])


def fashion(rng: np.random.Generator) -> None:
    full = load_fashion_mnist()

    def pick(images: np.ndarray, labels: np.ndarray, each: int) -> list[tuple]:
        """The classes take turns, so that any first part of the sample is balanced."""
        rows = [rng.permutation(np.flatnonzero(labels == c))[:each] for c in np.unique(labels)]
        return [(images[row], labels[row]) for row in np.ravel(rows, order="F")]

    train = pick(full.train_images, full.train_labels, 400)
    save("fashion", train, pick(full.test_images, full.test_labels, 200))
    for number, (image, label) in enumerate(train[:200]):
        if label in ("ankle boot", "coat", "pullover", "sandal", "sneaker"):
            (HERE / "example" / label).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(HERE / "example" / label / f"{number // 10:02}.png")


def waste(trashnet: str) -> None:
    """From a folder of TrashNet's photographs, divided into `train/` and `test/`."""
    folder, sides = load_folder(trashnet), {"train": [], "test": []}
    for path, label, side in zip(folder.paths, folder.labels, folder.splits, strict=True):
        sides[side].append(
            (np.array(Image.open(path).resize((48, 64), Image.Resampling.BOX)), label)
        )
    # The classes take turns, so that any first part of a side is balanced.
    turns = {side: class_turns([label for _, label in pairs]) for side, pairs in sides.items()}
    save("waste", *([sides[side][row] for row in turns[side]] for side in sides))


if __name__ == "__main__":
    for trashnet in sys.argv[1:]:
        waste(trashnet)
    photographs()
    tiles("textures", TEXTURES, 512)
    shapes(np.random.default_rng(SEED))
    digits()
    fashion(np.random.default_rng(SEED))
