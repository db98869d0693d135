"""The table of near-duplicates in docs/compare.md.

`python -m benchmarks.near_duplicates FOLDER...` counts both kinds of error: images that are joined
as they stand, and frames of a burst that are not.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from benchmarks.page import markdown

from hamnet import load_folder
from hamnet.compare.own_images import same_pictures
from hamnet.images.batches import Layout
from hamnet.images.distortions import through_jpeg
from hamnet.images.thumbnails import MAX_SIDE, thumbnails
from hamnet.pixels import to_uint8

BURSTS, FRAMES = 40, 12


def frame(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another shot of the scene: a gain of ±10 %, noise, up to 1 % off each edge, and JPEG."""
    top, bottom, left, right = np.rint(rng.uniform(0, 0.01, 4) * np.repeat(image.shape[:2], 2))
    image = image[int(top) : -int(bottom) or None, int(left) : -int(right) or None]
    return through_jpeg(to_uint8(rng.normal(rng.uniform(0.9, 1.1) * image, 2)))


def row(path: str) -> dict:
    folder, rng = load_folder(path), np.random.default_rng(0)
    images, labels = thumbnails(folder.paths, MAX_SIDE), np.array(folder.labels)
    sizes = np.bincount(same_pictures(images, labels))
    scenes = rng.permutation(len(images))[:BURSTS]
    pictures = Layout.of(images).stack([images[scene] for scene in scenes]).pixels.squeeze()
    frames = [frame(picture, rng) for picture in pictures for _ in range(FRAMES)]
    bursts = same_pictures(frames, labels[scenes].repeat(FRAMES)).reshape(-1, FRAMES)
    return {
        "Data": Path(path).name,
        "Images": len(images),
        "Joined": sizes[sizes > 1].sum(),
        "Largest group": sizes.max(),
        "Bursts kept whole (%)": round(100 * np.mean(np.ptp(bursts, axis=1) == 0)),
    }


if __name__ == "__main__":
    print(markdown(pd.DataFrame(map(row, sys.argv[1:]))))
