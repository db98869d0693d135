"""Occlusion maps: cover each region in turn, and watch the winner's lead."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from hamnet.classifier.model import Model
from hamnet.images.batches import Batch
from hamnet.images.thumbnails import Thumbnail
from hamnet.pixels import to_uint8
from hamnet.preprocessing import smooth, to_gray

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SPOTS = 9  # covers along each side
MARKED = 0.15  # the share of an image that a check covers


@dataclass(frozen=True)
class Explanation:
    label: Any
    runner_up: Any
    margin: float  #: the winner's lead: bits for a Hamming method, log odds for a perceptron
    image: np.ndarray  #: as the model saw it
    aspect: float
    #: `(H, W)`: the lead that is lost when the region round a pixel is covered
    evidence: np.ndarray

    def plot(self, ax: Axes | None = None) -> Axes:
        """The image, orange where it spoke for the winner and purple where for the runner-up."""
        from matplotlib import pyplot as plt

        ax = ax or plt.subplots(figsize=(3.5, 3.5))[1]
        # Where no one region matters much, the colours stay faint.
        limit = max(np.abs(self.evidence).max(), self.margin / 3) or 1
        extent = 0, self.aspect, 0, 1
        gray = to_gray(self.image) if self.image.ndim == 3 else self.image  # colour is evidence
        ax.imshow(gray, cmap="gray", vmin=0, vmax=255, extent=extent)
        opacity = 0.75 * np.abs(self.evidence) / limit
        ax.imshow(
            self.evidence / limit, cmap="PuOr_r", vmin=-2, vmax=2, alpha=opacity, extent=extent
        )
        ax.set_title(f"{self.label}\nover {self.runner_up}", parse_math=False)
        ax.set_axis_off()
        return ax


def explain(model: Model, image: Thumbnail) -> Explanation:
    seen = model.layout.stack([image]).pixels[0]
    height, width, channels = seen.shape
    centers = (np.arange(SPOTS) + 0.5) / SPOTS
    down, across = (
        np.exp(-0.5 * (((np.arange(n) + 0.5) / n - centers[:, None]) * SPOTS) ** 2)
        for n in (height, width)
    )
    covers = np.einsum("iy,jx->ijyx", down, across).reshape(-1, height, width)
    scores = _occluded_scores(model, seen, image.aspect, covers)
    winner, runner_up = np.argsort(-scores[0], kind="stable")[:2]
    leads = (scores[:, winner] - scores[:, runner_up]).astype(float)
    evidence = np.tensordot(leads[0] - leads[1:], covers, axes=1) / covers.sum(axis=0)
    label, second = model.classes[[winner, runner_up]].tolist()
    picture = seen if channels == 3 else seen[..., 0]
    return Explanation(label, second, float(leads[0]), picture, image.aspect, evidence)


def check_by_occlusion(model: Model, reason: Explanation) -> np.ndarray:
    """The winner's lead once the most orange part is covered, and once the least orange part is."""
    low, high = np.quantile(reason.evidence, [MARKED, 1 - MARKED])
    covers = np.array([reason.evidence > high, reason.evidence < low], float)
    covers = np.array([smooth(cover, len(cover) / SPOTS / 8) for cover in covers])
    scores = _occluded_scores(model, np.atleast_3d(reason.image), reason.aspect, covers)[1:]
    winner, runner_up = np.searchsorted(model.classes, [reason.label, reason.runner_up])
    return scores[:, winner] - scores[:, runner_up]


def _occluded_scores(
    model: Model, seen: np.ndarray, aspect: float, covers: np.ndarray
) -> np.ndarray:
    """Of the image as it is, and then under each cover."""
    # A cover fades into the image's median tone: a hard-edged one would add edges of its own.
    gap = (np.median(seen, axis=(0, 1)) - seen).astype(np.float32)
    trials = [
        seen,
        *(to_uint8(seen + cover[..., None] * gap) for cover in covers.astype(np.float32)),
    ]
    return model.scores(Batch(np.array(trials), np.full(len(trials), aspect)))
