"""Each fast path beside its peers: the same inputs, the same cores, and results that must agree."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import cv2
import faiss
import numpy as np
from benchmarks.notebook_code import definitions
from benchmarks.plain_features import plain_features
from benchmarks.timing import Race
from data.fashion_mnist import load_fashion_mnist
from PIL import Image
from skimage import data
from skimage.metrics import peak_signal_noise_ratio
from sklearn.cluster import KMeans
from sklearn.neural_network import MLPClassifier

import hamnet
from hamnet.kernels.threads import get_thread_count
from hamnet.study import datasets

rng = np.random.default_rng(0)


def photograph(width: int, height: int, source=data.camera) -> np.ndarray:
    """Enlarged, with a sensor's noise so that it is no smoother than a real one."""
    pixels = np.array(Image.fromarray(source()).resize((width, height)))
    return np.clip(pixels + rng.integers(-4, 5, pixels.shape, np.int16), 0, 255).astype(np.uint8)


def hamming() -> Iterator[Race]:
    def race(exemplars: int, bits: int, queries: int) -> Race:
        stored, asked = (rng.integers(0, 2, (n, bits), np.uint8) for n in (exemplars, queries))
        labels = np.arange(exemplars)
        net, index = hamnet.HammingMaxnet().fit(stored, labels), faiss.IndexBinaryFlat(bits)
        index.add(np.packbits(stored, axis=1))
        peers = {"Faiss": lambda: labels[index.search(np.packbits(asked, axis=1), 1)[1][:, 0]]}
        size = f"{exemplars:,} exemplars × {bits:,} bits, {queries:,} asked"
        return Race(
            "HammingMaxnet.predict", size, 3, lambda: net.predict(asked), peers, np.array_equal
        )

    for exemplars, queries in [(10, 10_000), (1000, 2000), (60_000, 1000)]:
        for bits in (64, 784, 10_000):
            yield race(exemplars, bits, queries)
    yield race(60_000, 784, 1)


def maxnet() -> Iterator[Race]:
    def recurrence(a: np.ndarray) -> tuple[int, int]:
        epsilon, steps = 1 / (len(a) + 1), 0
        while np.count_nonzero(a) > 1:
            a, steps = np.maximum(0, a - epsilon * (a.sum() - a)), steps + 1
        return int(a.argmax()), steps

    for nodes in (200, 5000):
        scores = rng.random(nodes)
        peers = {"NumPy recurrence": partial(recurrence, scores)}
        ours = partial(hamnet.maxnet, scores)
        yield Race("maxnet", f"{nodes:,} nodes", 50, ours, peers, lambda a, b: a[:2] == b)


def lloyd(samples: np.ndarray, start: np.ndarray, steps: int, algorithm: str = "lloyd") -> float:
    peer = KMeans(len(start), init=start, n_init=1, max_iter=steps, tol=0, algorithm=algorithm)
    return peer.fit(samples).inertia_


def same_inertia(ours, inertia: float) -> bool:
    """Not closer, because whole gray levels tie between centres and each breaks ties its way."""
    return bool(np.isclose(ours.inertia, inertia, rtol=0.01))


def kmeans_gray() -> Iterator[Race]:
    def race(image: np.ndarray, size: str) -> Race:
        found = hamnet.kmeans_gray(image, 4)
        start, steps = found.history[0][:, None], found.n_iter
        samples = image.reshape(-1, 1).astype(np.float32)
        labels = np.abs(samples - start.T.astype(np.float32)).argmin(axis=1).astype(np.int32)

        def opencv() -> float:
            stop = cv2.TERM_CRITERIA_MAX_ITER, steps, 0
            return cv2.kmeans(
                samples, 4, labels[:, None].copy(), stop, 1, cv2.KMEANS_USE_INITIAL_LABELS
            )[0]

        peers = {
            "scikit-learn": partial(lloyd, samples.astype(float), start, steps),
            "OpenCV": opencv,
        }
        return Race(
            "kmeans_gray", size, 50, partial(hamnet.kmeans_gray, image, 4), peers, same_inertia
        )

    yield race(data.camera(), "512 × 512, K = 4")
    yield race(photograph(4000, 3000), "12 megapixels, K = 4")


def kmeans() -> Iterator[Race]:
    """To convergence. Faiss cannot tell when that is, so it is told how many passes we made."""
    clothes = load_fashion_mnist().train_images
    patches = definitions("07").cut_patches(np.array([data.camera()[::2, ::2]])).reshape(-1, 36)
    colors = data.astronaut().reshape(-1, 3).astype(np.float32)
    cases = [
        ("262,144 colours, K = 16", colors, 16),
        ("30,000 patches of 36, K = 64", patches[:60_000:2].copy(), 64),
        ("30,000 patches of 36, K = 256", patches[:60_000:2].copy(), 256),
        ("10,000 images of 784, K = 10", datasets.pixel_rows(clothes[:10_000]), 10),
        ("10,000 images of 784, K = 50", datasets.pixel_rows(clothes[:10_000]), 50),
    ]

    def by_faiss(samples: np.ndarray, start: np.ndarray, steps: int) -> float:
        sizes = {"max_points_per_centroid": len(samples), "min_points_per_centroid": 1}
        run = faiss.Kmeans(samples.shape[1], len(start), niter=steps, **sizes)
        return run.train(samples, init_centroids=start)

    for size, samples, k in cases:
        start = hamnet.kmeans(samples, k, init="random", max_iter=1).centers
        ours = partial(hamnet.kmeans, samples, k, init=start)
        peers = {
            "scikit-learn, Lloyd": partial(lloyd, samples, start, 1000),
            "scikit-learn, Elkan": partial(lloyd, samples, start, 1000, "elkan"),
            "Faiss": partial(by_faiss, samples, start, ours().n_iter),
        }
        yield Race("kmeans", size, 3, ours, peers, same_inertia)


def by_torch(x: np.ndarray, labels: np.ndarray, hidden: tuple, epochs: int) -> SimpleNamespace:
    import torch

    torch.manual_seed(0)
    classes, targets = np.unique(labels, return_inverse=True)
    layers = [torch.nn.Linear(*pair) for pair in pairwise([x.shape[1], *hidden, len(classes)])]
    net = torch.nn.Sequential(*[part for one in layers for part in (one, torch.nn.ReLU())][:-1])
    optimizer = torch.optim.Adam(net.parameters(), fused=True)
    inputs, wanted = torch.from_numpy(x), torch.from_numpy(targets)
    for _ in range(epochs):
        for rows in torch.randperm(len(x)).split(200):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(net(inputs[rows]), wanted[rows]).backward()
            optimizer.step()
    return SimpleNamespace(predict=lambda test: classes[net(torch.from_numpy(test)).argmax(1)])


def mlp() -> Iterator[Race]:
    full = load_fashion_mnist()
    training = datasets.pixel_rows(full.train_images[:20_000]), full.train_labels[:20_000]
    test = datasets.pixel_rows(full.test_images)

    def no_less_accurate(*models) -> bool:
        ours, theirs = (np.mean(model.predict(test) == full.test_labels) for model in models)
        return ours >= theirs

    for hidden in [(100,), (300,), (512, 256)]:
        ours = hamnet.MLP(hidden, epochs=3, batch_size=200)
        theirs = MLPClassifier(hidden, max_iter=3, batch_size=200, random_state=0)
        peers = {"scikit-learn": partial(theirs.fit, *training)}
        if find_spec("torch"):
            peers["PyTorch"] = partial(by_torch, *training, hidden, 3)
        size = f"784-{'-'.join(map(str, hidden))}-10, 20,000 samples, 3 epochs"
        yield Race("MLP.fit", size, 2, partial(ours.fit, *training), peers, no_less_accurate)


def similarity() -> Iterator[Race]:
    def corrcoef(a: np.ndarray, b: np.ndarray) -> float:
        return np.corrcoef(a.ravel(), b.ravel())[0, 1]

    for width, height in [(128, 128), (512, 512), (4000, 3000)]:
        pair, size = (photograph(width, height), photograph(width, height)), f"{width} × {height}"
        peers = {"scikit-image": partial(peak_signal_noise_ratio, *pair)}
        yield Race("psnr", size, 5, partial(hamnet.psnr, *pair), peers, np.isclose)
        peers = {"numpy.corrcoef": partial(corrcoef, *pair)}
        yield Race("correlation", size, 5, partial(hamnet.correlation, *pair), peers, np.isclose)


def features() -> Iterator[Race]:
    def agree(ours: np.ndarray, theirs: np.ndarray) -> bool:
        """Colours round to 8 bits here and not there, so a few values differ."""
        return np.isclose(ours, theirs, rtol=0.02, atol=0.02).mean() > 0.97

    large = np.array([photograph(960, 960, data.astronaut)]).reshape(10, 96, 10, 96, 3)
    sets = {
        "1,000 gray, 28 × 28": datasets.load("fashion").train_images[:1000],
        "100 colour, 96 × 96": large.swapaxes(1, 2).reshape(100, 96, 96, 3),
    }
    for size, images in sets.items():
        peers = {"scikit-image loop": partial(plain_features, images)}
        yield Race("features", size, 2, partial(datasets.feature_rows, images), peers, agree)


def predict() -> Iterator[Race]:
    clothes = datasets.load("fashion")
    training, test = (clothes.train_images, clothes.train_labels), clothes.test_images
    hybrid, plain = (hamnet.ImageClassifier(m).fit(*training) for m in ("hybrid", "hamming"))

    def no_less_accurate(ours: np.ndarray, theirs: np.ndarray) -> bool:
        return np.mean(ours == clothes.test_labels) >= np.mean(theirs == clothes.test_labels)

    peers, size = {'our "hamming"': partial(plain.predict, test)}, f"{len(test):,} images"
    yield Race("hybrid predict", size, 0.5, partial(hybrid.predict, test), peers, no_less_accurate)
    with TemporaryDirectory() as folder:
        sources = [data.astronaut, data.coffee, data.chelsea, data.rocket] * 2
        paths = [Path(folder, f"{number}.jpg") for number in range(len(sources))]
        for path, source in zip(paths, sources, strict=True):
            Image.fromarray(photograph(4000, 3000, source)).save(path, quality=90)
        model = hamnet.ImageClassifier().fit(paths, [source.__name__ for source in sources])

        def decode(path: Path) -> np.ndarray:
            return np.array(Image.open(path).resize((96, 72)))

        def agree(labels: np.ndarray, images: list) -> bool:
            return np.array_equal(labels, model.predict(images))

        with ThreadPoolExecutor(get_thread_count()) as pool:
            for count in (1, 8):
                peers = {"Pillow": lambda count=count: list(pool.map(decode, paths[:count]))}
                size = f"{count} × 12-megapixel JPEG"
                yield Race(
                    "ImageClassifier.predict",
                    size,
                    2,
                    partial(model.predict, paths[:count]),
                    peers,
                    agree,
                )


GROUPS = [hamming, maxnet, kmeans_gray, kmeans, mlp, similarity, features, predict]
