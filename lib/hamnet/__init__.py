"""K-means, Hamming-Maxnet and MLP image classifiers, small enough to read."""

from importlib import import_module
from typing import Any

__version__ = "0.7.0"

# Each name is imported on first use, because Numba and scikit-learn take a second to load.
_MODULE_OF = {
    "read_image": "images.reading",
    "load_folder": "images.folders",
    "kmeans": "clustering",
    "kmeans_gray": "gray_levels",
    "maxnet": "competition",
    "maxnet_trace": "competition",
    "HammingMaxnet": "hamming",
    "match": "compare.pictures",
    "MLP": "mlp",
    "psnr": "similarity",
    "correlation": "similarity",
    "ImageClassifier": "classifier.estimator",
    "load_model": "classifier.estimator",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'hamnet' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"hamnet.{_MODULE_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
