"""Paper 1's iterations, PSNR and correlation, on a user's images."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hamnet.classifier.estimator import ImageClassifier
from hamnet.coding import CODINGS
from hamnet.compare.own_images import OwnImages, Split
from hamnet.images.batches import Layout
from hamnet.images.thumbnails import PAPER_SIDE, thumbnails
from hamnet.matching import Matcher
from hamnet.similarity import correlation, psnr

PAIRS_AT_FULL_SIZE, MATCHED_AT_ONCE = 100, 256
CODED_MEASURES = {
    "kmeans_iterations": "k-means iterations",
    "maxnet_iterations": "Maxnet iterations",
    "psnr_coded": "PSNR, coded",
    "correlation_coded": "correlation, coded",
}
ORIGINAL_MEASURES = ("PSNR, original", "correlation, original")


def paper_measures(data: OwnImages, splits: list[Split]) -> pd.DataFrame:
    """Paper 1's measures for its two methods: medians over the held-out images.

    The nets work on reduced images, as in the classifier. The original pixels are then read from
    the files, for up to `PAIRS_AT_FULL_SIZE` pairs, and measured at the winner's size.
    """
    small = thumbnails(data.images, PAPER_SIDE)
    layout = Layout.of(small).for_measuring()
    gray, k, rows = layout.stack(small).gray(), ImageClassifier().k, {}

    def at_full_size(pair: np.ndarray) -> tuple[float, float]:
        image, winner = thumbnails([data.paths[row] for row in pair], side=None)
        height, width = winner.pixels.shape[:2]
        both = replace(layout, height=height, width=width).stack([image, winner]).gray()
        return psnr(*both), correlation(*both)

    for method, coding in CODINGS.items():
        tables = []
        for train, test in splits:
            net = Matcher(coding, k, gray[train], data.labels(train))
            for some in np.array_split(test, len(test) // MATCHED_AT_ONCE + 1):
                found = net.match(gray[some])
                winners = train[net.order[found.winners]]
                tables.append(found.table().assign(input=some, exemplar=winners))
        matches = pd.concat(tables)
        pairs = matches[["input", "exemplar"]].to_numpy()[:: -(-len(matches) // PAIRS_AT_FULL_SIZE)]
        originals = pd.DataFrame(map(at_full_size, pairs), columns=list(ORIGINAL_MEASURES))
        medians = matches[list(CODED_MEASURES)].agg(_median).rename(CODED_MEASURES)
        rows[method] = pd.concat([medians, originals.agg(_median)])
    return pd.DataFrame(rows).T.rename_axis("method")


def _median(values: pd.Series) -> float:
    defined = values.dropna()
    return np.quantile(defined, 0.5, method="lower") if len(defined) else np.nan
