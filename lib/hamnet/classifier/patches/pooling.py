"""From images to patch features: how much of each pattern lies in each region."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from hamnet.classifier.histograms import HISTOGRAMS, describe_by_histograms
from hamnet.classifier.patches.views import View
from hamnet.images.batches import Batch
from hamnet.kernels.patches import LANES, LATTICE, PATCH, TONES, pooled_responses
from hamnet.kernels.threads import in_chunks_with_bar

PEAK = 0  # as a grid: each filter's strongest response anywhere, which finds a small defect
SMALL_SOURCE = 96  # small views are drawn from images of at most this side, which is quicker
IMAGES_AT_ONCE = 32


@dataclass(frozen=True)
class Block:
    """One view, its filters, and the grids on which their responses are pooled."""

    view: View
    filters: np.ndarray
    grids: tuple[int, ...]

    def widths(self) -> list[int]:
        return [max(grid, 1) ** 2 * (2 * self.filters.shape[1] + TONES) for grid in self.grids]

    def encode(self, batch: Batch) -> np.ndarray:
        images, side = self.view.render(batch), PATCH // self.view.stride
        k = self.filters.shape[1]
        spare = -k % LANES  # the kernel takes whole vectors of filters
        filters = np.pad(self.filters, [(0, 0), (0, spare)]) if spare else self.filters
        pooled = pooled_responses(images, side, filters, windows(self.grids))
        if spare:
            pooled = np.delete(
                pooled, np.r_[k : k + spare, 2 * k + spare : 2 * (k + spare)], axis=2
            )
        return pooled.reshape(len(batch), -1)


@dataclass(frozen=True)
class PatchFeatures:
    """A *part* of its features is one grid of one block, or one histogram."""

    blocks: tuple[Block, ...]
    histograms: tuple[str, ...] = ()  #: of `HISTOGRAMS`

    def widths(self) -> tuple[int, ...]:
        parts = [width for block in self.blocks for width in block.widths()]
        return (*parts, *(HISTOGRAMS[name].width for name in self.histograms))

    def encode(self, batch: Batch) -> np.ndarray:
        """uint8 features of a few images: the root of each pooled response."""
        small = batch.reduced(SMALL_SOURCE)
        features = [b.encode(batch if b.view.side > SMALL_SOURCE else small) for b in self.blocks]
        return np.hstack(features + describe_by_histograms(self.histograms, batch, small))

    def width(self) -> int:
        return sum(self.widths())

    def __call__(self, batch: Batch, out: np.ndarray | None = None) -> np.ndarray:
        features = np.empty((len(batch), self.width()), np.uint8) if out is None else out

        def encode(rows: slice) -> None:
            features[rows] = self.encode(batch[rows])

        in_chunks_with_bar("finding patterns", encode, len(batch), IMAGES_AT_ONCE)
        return features


@cache
def windows(grids: tuple[int, ...]) -> np.ndarray:
    """Each cell's weights on the lattice. Cells overlap, so that a small shift changes little."""
    cells = []
    for grid in grids:
        if grid == PEAK:
            cells.append(np.zeros((1, LATTICE**2)))
            continue
        places = np.clip((np.arange(LATTICE) + 0.5) / LATTICE * grid - 0.5, 0, grid - 1)
        tents = np.maximum(0, 1 - np.abs(places - np.arange(grid)[:, None]))
        tents /= tents.sum(axis=1, keepdims=True)
        cells.append(np.kron(tents, tents))
    return np.vstack(cells).astype(np.float32)
