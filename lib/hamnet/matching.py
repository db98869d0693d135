"""Paper 1's method from end to end: find each input's exemplar, and measure the match."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hamnet.coding import Coded, Coding
from hamnet.competition import maxnet
from hamnet.kernels.stored_bits import StoredBits, pack_bits
from hamnet.similarity import correlation, psnr


class Matcher:
    """A Hamming-Maxnet that stores `(M, H, W)` gray images, each coded with `k` levels.

    Exemplars are kept in the order of their labels, so that a tie goes to the first class.
    """

    def __init__(self, coding: Coding, k: int, exemplars: np.ndarray, labels: np.ndarray) -> None:
        self.order = np.argsort(labels, kind="stable")  #: each exemplar's row as it was given
        self.coding, self.k = coding, k
        self.exemplars, self.labels = exemplars[self.order], labels[self.order]
        self.coded = coding(self.exemplars, k)
        bits = replace(self.coded).bits  # of a copy, so that the unpacked bits are not kept
        self.network = StoredBits(pack_bits(bits), np.arange(len(bits)), bits.shape[1])

    def match(self, images: np.ndarray, coded: Coded | None = None) -> Matches:
        """Match `(n, H, W)` gray images. Pass them `coded` too, if that has been done already."""
        return Matches(self, images, coded or self.coding(images, self.k))


@dataclass(frozen=True)
class Matches:
    """Each attribute has an entry for each input, and is worked out when it is first asked for."""

    net: Matcher
    inputs: np.ndarray
    coded: Coded

    @cached_property
    def scores(self) -> np.ndarray:
        """The Hamming layer's, `(n, M)`."""
        return self.net.network.scores(self.coded.bits)

    @cached_property
    def steps(self) -> np.ndarray:
        """Maxnet's iterations."""
        return maxnet(self.scores).n_iter

    @cached_property
    def winners(self) -> np.ndarray:
        """Rows of `net.exemplars`."""
        return self.net.network.nearest(self.coded.bits)

    @property
    def answers(self) -> np.ndarray:
        return self.net.labels[self.winners]

    @cached_property
    def pairs(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """The inputs and their winners, "coded" and "original". The paper does not say which."""
        return {
            "coded": (self.coded.pictures, self.net.coded.pictures[self.winners]),
            "original": (self.inputs, self.net.exemplars[self.winners]),
        }

    def table(self) -> pd.DataFrame:
        """A row for each input, with the columns of `hamnet.match`."""
        columns = {
            "winner": self.answers,
            "kmeans_iterations": self.coded.n_iter,
            "maxnet_iterations": self.steps,
        }
        for kind, pair in self.pairs.items():
            columns[f"psnr_{kind}"] = np.array(list(map(psnr, *pair, strict=True)))
            columns[f"correlation_{kind}"] = np.array(list(map(correlation, *pair, strict=True)))
        return pd.DataFrame(columns)
