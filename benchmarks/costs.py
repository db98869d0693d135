"""What a user waits for: starting up, growing tenfold, and each classifier's predictions."""

import json
import sys
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from benchmarks.sliders import sliders
from benchmarks.timing import best_time
from benchmarks.waits import python, study, waits
from PIL import Image

from hamnet import ImageClassifier, load_folder, load_model, match
from hamnet.preprocessing import resize
from hamnet.study import datasets

PHOTO = str(datasets.DATA / "exemplars" / "camera.bmp")


def startup() -> pd.DataFrame:
    """Whole processes, with Numba's cache warm."""
    commands = {
        "import hamnet": "import hamnet",
        "first kmeans_gray": f"import hamnet as h; h.kmeans_gray(h.read_image({PHOTO!r}), 4)",
    }
    times = [round(best_time(partial(python, "-c", code))[0], 2) for code in commands.values()]
    return pd.DataFrame({"what": list(commands), "seconds": times})


def calls() -> pd.DataFrame:
    """The calls that have no peer, at a usual size and at ten times that."""
    photos, rows = datasets.load("waste").train_images, []
    small = datasets.load("fashion")
    models = {
        c: ImageClassifier().fit(small.train_images[:100], np.arange(100) % c) for c in (5, 50)
    }

    def add(what: str, usual: Callable[[], object], tenfold: Callable[[], object]) -> None:
        rows.append((what, *(float(f"{best_time(w, 0)[0]:.2g}") for w in (usual, tenfold))))

    with TemporaryDirectory() as scratch:
        root = Path(scratch)
        for number in range(100_000):
            (folder := root / "files" / f"{number % 10}" / f"{number % 7}").mkdir(
                parents=True, exist_ok=True
            )
            (folder / f"{number}.jpg").touch()
        add(
            "load_folder: 10,000 files",
            *(partial(load_folder, root / f) for f in ("files/0", "files")),
        )
        for classes, model in models.items():
            model.save(root / f"{classes}.npz")
        add("load_model: 5 classes", *(partial(load_model, root / f"{c}.npz") for c in models))
        add(
            "explain: 5 classes",
            *(partial(m.explain, small.test_images[0]) for m in models.values()),
        )
        for name in ("predict", "familiar", "transform"):
            ask = getattr(models[5], name)
            add(
                f"{name}: 200 images of 28 × 28",
                *(partial(ask, small.train_images[:n]) for n in (200, 2000)),
            )
        for count in (10, 100):
            (root / f"{count}").mkdir()
            for number, photo in enumerate(photos[:count]):
                Image.fromarray(resize(photo, (512, 512))).save(root / f"{count}" / f"{number}.jpg")
        add(
            "match: 10 inputs to 10 exemplars of 512 × 512",
            *(partial(match, root / f, root / "10") for f in ("10", "100")),
        )
    return pd.DataFrame(
        rows, columns=["what", "seconds", "with ten times the files, classes, images or exemplars"]
    )


def scaling() -> pd.DataFrame:
    """Each case runs in a process of its own, so that its peak memory is its own."""
    cases = [(m, n) for m in ("hybrid", "mlp") for n in (600, 6000)]
    cases += [("patch-mlp", n) for n in (600, 6000)]  # `cnn` has the 60,000
    rows = (json.loads(python("-m", "benchmarks.one_fit", *map(str, case))) for case in cases)
    return pd.DataFrame(rows).drop(columns="accuracy")


def cnn() -> pd.DataFrame:
    """The default on all of Fashion-MNIST, beside a small CNN that may train for as long."""
    if not find_spec("torch"):
        print("The cnn group needs PyTorch; its last results are kept.", file=sys.stderr)
        return pd.read_csv(Path(__file__).parent / "results" / "cnn.csv")
    ours = json.loads(python("-m", "benchmarks.one_fit", ImageClassifier().method, "60000"))
    theirs = json.loads(python("-m", "benchmarks.cnn", str(ours["fit s"])))
    return pd.DataFrame([ours, theirs])[list(theirs)]


TABLES = [waits, study, sliders, startup, calls, scaling, cnn]
