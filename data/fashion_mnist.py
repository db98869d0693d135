"""All 70,000 Fashion-MNIST images, from Debian's package or else from the publisher."""

import gzip
from pathlib import Path

import numpy as np
import pooch

from hamnet.study.datasets import Dataset

DEBIAN = Path("/usr/share/datasets/fashion-mnist")
URL = "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"
# From the data set's README. Debian compresses the files anew, so its copies have other sums.
CHECKSUMS = {
    "train-images-idx3-ubyte.gz": "md5:8d4fb7e6c68d591d4c3dfef9ec88bf0d",
    "train-labels-idx1-ubyte.gz": "md5:25c81989df183df01b3e8a0aad5dffbe",
    "t10k-images-idx3-ubyte.gz": "md5:bef4ecab320f06d8554ea6380940ec79",
    "t10k-labels-idx1-ubyte.gz": "md5:bb300cfdad3c16e7a12a480ee83cd310",
}
CLASSES = np.array(
    [
        *("T-shirt", "trouser", "pullover", "dress", "coat"),
        *("sandal", "shirt", "sneaker", "bag", "ankle boot"),
    ]
)


def load_fashion_mnist(
    installed: Path = DEBIAN,
    url: str = URL,
    checksums: dict[str, str] = CHECKSUMS,
    cache: Path | None = None,
) -> Dataset:
    arrays = []
    for name, checksum in checksums.items():
        path = installed / name
        if not path.exists():
            folder = cache or pooch.os_cache("hamnet")
            path = Path(pooch.retrieve(url + name, checksum, name, folder, progressbar=True))
        content = np.frombuffer(bytearray(gzip.decompress(path.read_bytes())), np.uint8)
        arrays.append(
            content[16:].reshape(-1, 28, 28) if "images" in name else CLASSES[content[8:]]
        )
    return Dataset(*arrays)
