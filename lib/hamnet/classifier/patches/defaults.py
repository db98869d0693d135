"""Which views, grids and histograms a set of images gets. It follows from their size and colour."""

from dataclasses import replace

import numpy as np

from hamnet.classifier.patches.filters import draw_filters
from hamnet.classifier.patches.pooling import PEAK, SMALL_SOURCE, Block, PatchFeatures
from hamnet.classifier.patches.views import MARGIN, View
from hamnet.images.batches import Batch
from hamnet.kernels.patches import PATCH
from hamnet.kernels.threads import serial_blas

SMALL_SIDES = (24, 36)  # the smallest view has about the images' own side, within these
LEAST_NATIVE = 0.75  # of a view's side: a smaller image would only be blown up
MAX_STRETCH = 4  # of a view's long side over its short one
GRIDS, FINE_GRID = (PEAK, 1, 3), 8  # the fine one is for gray views up to `SMALL_SOURCE`
FILTERS = 64  # of each view
FILTER_IMAGES = 100


def default_features(batch: Batch, rng: np.random.Generator) -> PatchFeatures:
    """Every view that the images are large and colourful enough for, and the histograms."""
    height, width = batch.pixels.shape[1:3]
    native = np.sqrt(height * width)
    aspect = float(np.clip(np.median(batch.aspects), 1 / MAX_STRETCH, MAX_STRETCH))
    smallest = View(int(np.clip(round(native * MARGIN), *SMALL_SIDES)), aspect, despeckle=True)
    has_color = batch.pixels.shape[3] == 3

    def larger(side: int, stride: int, color: bool = False) -> list[View]:
        # In the batch's own proportions, so that the largest needs no resizing.
        view = View(side, width / height, color=color, margin=False, stride=stride)
        return [view] if native >= LEAST_NATIVE * side else []

    views = [smallest, *larger(64, stride=1), *(larger(192, stride=3) or larger(128, stride=2))]
    if has_color:  # the gray views have the detail, so these can be coarser
        views += [replace(smallest, color=True, stride=2), *larger(64, stride=2, color=True)]
    blocks = [block(view, batch, rng) for view in views]
    histograms = ["colours", "central colours"] * has_color + ["grain"]
    return PatchFeatures(tuple(blocks), tuple(histograms))


@serial_blas()
def block(view: View, batch: Batch, rng: np.random.Generator) -> Block:
    images = view.render(batch[rng.permutation(len(batch))[:FILTER_IMAGES]])
    grids = (*GRIDS, FINE_GRID) if view.side <= SMALL_SOURCE and not view.color else GRIDS
    return Block(view, draw_filters(images, PATCH // view.stride, FILTERS, rng), grids)
