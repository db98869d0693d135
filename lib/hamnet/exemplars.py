"""Which images a Hamming net stores. Paper 1 can be read in three ways."""

import numpy as np

from hamnet.clustering import kmeans


def plain_representative(samples: np.ndarray) -> int:
    """The definition: of a set's `(n, d)` samples, the one that lies nearest to their mean."""
    return int(np.linalg.norm(samples - samples.mean(axis=0), axis=1).argmin())


STORES = ("all", "one", "clusters")


def choose_exemplars(images: np.ndarray, labels: np.ndarray, store: str, k: int) -> np.ndarray:
    """Which of the training images to store.

    Parameters
    ----------
    images, labels
        `(n, H, W)` and `(n,)`.
    store
        "all" keeps every image, and "one" a prototype for each class (section 2-2-1). "clusters"
        runs k-means on each class's images, and keeps a representative of each cluster
        (section 2-1).
    k
        The clusters in each class.

    Returns
    -------
    The rows of `images`, ascending.
    """
    if store == "all":
        return np.arange(len(images))
    return np.unique(representatives(images, labels, k if store == "clusters" else 1))


def representatives(images: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """Cluster each class's images into `k`, and give each image the row of its representative."""
    chosen = np.empty(len(images), int)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        samples = images[rows].reshape(len(rows), -1).astype(np.float32)
        clusters = kmeans(samples, k, init="first").labels if k > 1 else np.zeros(len(rows))
        for cluster in np.unique(clusters):
            members = rows[clusters == cluster]
            chosen[members] = members[plain_representative(samples[clusters == cluster])]
    return chosen
