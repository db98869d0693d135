"""From images to labels, by any of the methods."""

from collections.abc import Callable, Iterable
from io import BytesIO
from itertools import islice
from numbers import Integral
from operator import length_hint
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from hamnet.checks import check_count
from hamnet.classifier import model_file
from hamnet.classifier.explanation import Explanation, explain
from hamnet.classifier.limits import MAX_IMAGES
from hamnet.classifier.methods import check_method
from hamnet.classifier.model import Answers, Model
from hamnet.classifier.trainer import Trainer
from hamnet.classifier.training_set import many
from hamnet.coding import check_levels
from hamnet.exemplars import STORES
from hamnet.images.batches import Batch
from hamnet.images.reading import FilePath
from hamnet.images.thumbnails import Source, thumbnail, thumbnails
from hamnet.output.progress import bar, showing_progress

IMAGES_AT_ONCE = 1024  # bounds the memory of a prediction


class ImageClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Learns from labelled images: paths, arrays or Pillow images, gray or colour, of any sizes.

    Parameters
    ----------
    method
        "hamming" or "hybrid" (paper 1), "mlp" (paper 2), "patch-hamming" or "patch-mlp" (ours), or
        "pretrained-hamming", which needs the extra "pretrained".
    k
        The gray levels of paper 1's methods.
    store
        What those keep: "all" training images, "one" prototype per class, or the representatives
        of `k` "clusters" per class.
    n_probe
        With `store="clusters"`, go on to search all the images of so many best clusters.
    normalize_first
        Makes "mlp" measure colour after normalising, as paper 2 does. It then stands dull images,
        but cannot tell classes apart by brightness.
    progress
        By default, long work shows a bar on a terminal. True is for always, and False for never.
    random_state
        The seed of all that is random in `fit`.
    """

    __module__ = "hamnet"  # the name in pickles, which must outlast any move of this file
    model_: Model

    # scikit-learn takes every parameter that is not named X or y for metadata.
    __metadata_request__fit: ClassVar = {"images": UNUSED, "labels": UNUSED}
    __metadata_request__score: ClassVar = {"images": UNUSED, "labels": UNUSED}
    __metadata_request__predict: ClassVar = {"images": UNUSED}
    __metadata_request__predict_proba: ClassVar = {"images": UNUSED}
    __metadata_request__decision_function: ClassVar = {"images": UNUSED}
    __metadata_request__transform: ClassVar = {"images": UNUSED}

    def __init__(
        self,
        method: str = "patch-mlp",
        *,
        k: int = 4,
        store: str = "all",
        n_probe: int = 0,
        normalize_first: bool = False,
        progress: bool | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.method = method
        self.k = k
        self.store = store
        self.n_probe = n_probe
        self.normalize_first = normalize_first
        self.progress = progress
        self.random_state = random_state

    def fit(
        self, images: Iterable[Source], labels: ArrayLike, groups: ArrayLike | None = None
    ) -> Self:
        """Train, and calibrate the probabilities on held-out images. Returns `self`.

        Parameters
        ----------
        images, labels
            n images, each a path or an `(H, W)` or RGB `(H, W, 3)` array; and n strings or numbers.
        groups
            n names. Images of one group, such as views of one object, are held out together.
            By default a class's subfolders are its groups. Near-duplicates stay together too,
            unless they make up nearly a whole class.
        """
        check_method(self.method)
        if self.store not in STORES:
            raise ValueError(f"store must be one of {STORES}, not {self.store!r}")
        check_levels(self.k)
        if self.n_probe != 0:
            check_count(self.n_probe, "n_probe")
            if self.store != "clusters":
                raise ValueError('n_probe searches within clusters, so it needs store="clusters"')
        if not isinstance(self.random_state, Integral | None):
            raise ValueError("random_state must be a whole number or None")
        with showing_progress(self.progress):
            self.model_ = Trainer(images, labels, groups, self.get_params()).fit(self.method)
        return self

    @property
    def classes_(self) -> np.ndarray:
        return self.model_.classes

    def class_scores(self, images: Iterable[Source]) -> np.ndarray:
        """`(n, classes)`: matching bits for a Hamming method, log odds for a perceptron."""
        return self._by_batch(images, lambda batch: self.model_.scores(batch))

    def decision_function(self, images: Iterable[Source]) -> np.ndarray:
        """`class_scores`; with two classes, the second's lead over the first."""
        scores = self.class_scores(images).astype(float)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, images: Iterable[Source]) -> np.ndarray:
        """`(n, classes)`, calibrated on held-out images, and nearly even for an unfamiliar one."""
        return self._by_batch(images, lambda batch: self.model_.assess(batch)[1])

    def familiar(self, images: Iterable[Source]) -> np.ndarray:
        """Whether each image is like the training images. About 95 % of new ones of a class are."""
        return self._by_batch(images, lambda batch: self.model_.assess(batch)[2])

    # `images` is positional-only here and in `fit_transform`: `set_output`'s wrapper renames it.
    def transform(self, images: Iterable[Source], /) -> np.ndarray:
        """The features on which the last stage decides, as float32: bits, or of order 1."""
        return self._transform(images)

    def _transform(self, images: Iterable[Source]) -> np.ndarray:
        """Always an array, which `set_output` then gives the index of the caller's table."""

        def features(batch: Batch) -> np.ndarray:
            return self.model_.head.inputs(self.model_.encoder(batch))

        return self._by_batch(images, features).astype(np.float32, copy=False)

    def fit_transform(
        self, images: Iterable[Source], /, labels: ArrayLike, groups: ArrayLike | None = None
    ) -> np.ndarray:
        """`fit`, and then `transform`, even of an iterator that gives each image only once."""
        sources = list(islice(many(images), MAX_IMAGES + 1))
        return self.fit(sources, labels, groups)._transform(sources)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Names for the columns of `transform`, which `set_output` needs."""
        check_is_fitted(self)
        model = self.model_
        count = model.head.inputs(model.encoder(model.layout.blank())).shape[1]
        return np.array([f"imageclassifier{n}" for n in range(count)], object)

    def predict(self, images: Iterable[Source]) -> np.ndarray:
        """Each image's label; of classes that tie, the first in `classes_`."""
        winners = self.class_scores(images).argmax(axis=1)
        return self.classes_[winners]

    def score(
        self, images: Iterable[Source], labels: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the accuracy of `predict(images)` on `labels`, weighted by `sample_weight`."""
        return super().score(images, labels, sample_weight)

    def rank(self, images: Iterable[Source]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each image's label, its runner-up, and the margin between their scores."""
        scores = self.class_scores(images)
        return self.model_.rank(scores)

    def answers(self, images: Iterable[Source]) -> Answers:
        """All that `hamnet classify` prints, from one pass over the images.

        Returns a named tuple of `(n,)` arrays: `label`, `runner_up`, `margin`, the label's
        `probability`, and `familiar`.
        """
        parts = self._by_batch(images, lambda batch: np.rec.fromarrays(self.model_.answers(batch)))
        return Answers(*(parts[name] for name in parts.dtype.fields or ()))

    def explain(self, image: Source) -> Explanation:
        """One image's label, runner-up and margin, and the regions that spoke for the winner."""
        check_is_fitted(self)
        small = thumbnail(image, self.model_.layout.side)
        self.model_.layout.scale.check_batch([small])
        return explain(self.model_, small)

    def save(self, path: FilePath) -> None:
        """Write an `.npz` file under exactly this name; an older one stays until this is whole."""
        check_is_fitted(self)
        model_file.write(self.model_, Path(path))

    def _by_batch(
        self, images: Iterable[Source], work: Callable[[Batch], np.ndarray]
    ) -> np.ndarray:
        check_is_fitted(self)
        layout = self.model_.layout
        waiting, parts = iter(many(images, layout)), list[np.ndarray]()
        with (
            showing_progress(self.progress and None),
            bar("classifying", length_hint(images) or None) as progress,
        ):
            while sources := list(islice(waiting, IMAGES_AT_ONCE)):
                small = thumbnails(sources, layout.side)
                if not parts:  # a short last batch could be all dark frames
                    layout.scale.check_batch(small)
                parts.append(work(layout.stack(small)))
                progress.update(len(sources))
        return np.concatenate(parts or [work(layout.blank())[:0]])

    def __getstate__(self) -> dict:
        """A pickle holds the model file's bytes, which every later release can open."""
        state = dict(super().__getstate__())
        if "model_" in state:
            model_file.dump(self.model_, file := BytesIO())
            state["model_"] = file.getvalue()
        return state

    def __setstate__(self, state: dict) -> None:
        super().__setstate__(state)
        if "model_" in state:
            self.model_ = model_file.load(BytesIO(state["model_"]), "the pickle")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.input_tags.string, tags.transformer_tags.preserves_dtype = True, []
        return tags


def fit_methods(
    methods: Iterable[str], images: Iterable[Source], labels: ArrayLike, random_state: int = 0
) -> dict[str, ImageClassifier]:
    """What `fit` gives for each of the methods. Those with the same encoder share its work."""
    trainer = Trainer(images, labels, None, ImageClassifier(random_state=random_state).get_params())
    return {method: from_model(trainer.fit(method)) for method in methods}


def load_model(path: FilePath) -> ImageClassifier:
    """The fitted `ImageClassifier` that `save` wrote to `path`. No code in the file is run."""
    model = model_file.read(Path(path))
    if unknown_settings := model.settings.keys() - ImageClassifier().get_params().keys():
        raise ValueError(
            f"{path} has unknown settings {sorted(unknown_settings)}: "
            "upgrade hamnet, or train the model again"
        )
    return from_model(model)


def from_model(model: Model) -> ImageClassifier:
    classifier = ImageClassifier(**model.settings)
    classifier.model_ = model
    return classifier
