"""What users wait for longest. Each job is a process of its own, with Numba's cache warm."""

import json
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from benchmarks.timing import best_time
from data.fashion_mnist import load_fashion_mnist
from PIL import Image
from skimage import data

from hamnet.study import ROOT, datasets

PHOTO_SIZE = (384, 512)
SCENES = (data.astronaut, data.chelsea, data.coffee, data.rocket)
ANSWERED = 10_000  # small images


def python(*arguments: object) -> str:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def seconds(*command: object) -> float:
    started = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True, cwd=ROOT)
    return round(time.perf_counter() - started, 1)


def crops(count: int, width: int, height: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Random parts of four scenes, labelled by scene. No setting was chosen on these."""
    rng, scenes, parts = np.random.default_rng(0), [scene() for scene in SCENES], []
    labels = np.arange(count) % len(scenes)
    for label in labels:
        top, left = rng.integers(np.subtract(scenes[label].shape[:2], (height, width)))
        parts.append(scenes[label][top : top + height, left : left + width])
    return parts, labels


def write_photographs(folder: Path, images: Iterable[np.ndarray], labels: Iterable) -> Path:
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).resize(PHOTO_SIZE).save(folder / f"{label}/{number}.jpg", quality=90)
    return folder


def waits() -> pd.DataFrame:
    waste, full, rows = datasets.load("waste"), load_fashion_mnist(), []
    hamnet = sys.executable, "-m", "hamnet"

    def photographs(kind: str, count: int) -> Path:
        drawn = waste.draw(0, count, np.random.default_rng(0))
        source = (
            (drawn.test_images, drawn.test_labels) if kind == "waste" else crops(count, 96, 128)
        )
        return write_photographs(root / f"{kind}{count}", *source)

    def add_fit(source: Path, learned: str, asked: str) -> None:
        times = json.loads(python("-m", "benchmarks.fit_and_predict", source, root / "model.npz"))
        rows.extend([("fit", learned, times["fit"]), ("predict", asked, times["predict"])])

    with TemporaryDirectory() as scratch:
        root = Path(scratch)
        seconds(*hamnet, "compare", photographs("waste", 36), "--out", root / "warm")
        for kind, count in [("waste", 160), ("waste", 720), ("scenes", 160)]:
            took = seconds(*hamnet, "compare", photographs(kind, count), "--out", root / "report")
            rows.append(("hamnet compare", f"{count} photographs of {kind}", took))
        for kind in ("waste", "scenes"):
            add_fit(folder := photographs(kind, 360), *[f"360 photographs of {kind}"] * 2)
        one = root / "model.npz", next(folder.rglob("*.jpg"))
        took = best_time(lambda: python("-m", "hamnet", "classify", *one))[0]
        rows.append(("hamnet classify", "one photograph", round(took, 2)))
        small = {
            "gray garments, 28 × 28": (full.train_images, full.train_labels),
            "colour scenes, 32 × 32": crops(6000 + ANSWERED, 32, 32),
        }
        for kind, (images, labels) in small.items():
            parts = {"images": images[:6000], "labels": labels[:6000], "asked": images[-ANSWERED:]}
            np.savez(root / "small.npz", **parts)
            add_fit(root / "small.npz", f"6,000 {kind}", f"{ANSWERED:,} {kind}")
    return pd.DataFrame(rows, columns=["what", "on", "seconds"])


def study() -> pd.DataFrame:
    with TemporaryDirectory() as scratch:
        rows = {
            "make reproduce": seconds(
                sys.executable, "-m", "hamnet", "reproduce", "--out", scratch
            ),
            "make test": seconds("make", "test"),
        }
    return pd.DataFrame(rows.items(), columns=["what", "seconds"])
