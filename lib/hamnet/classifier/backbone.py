"""The pretrained network that "pretrained-hamming" looks through. It needs the optional extra."""

import hashlib
import os
import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from hamnet.classifier.encoders import MissingPart
from hamnet.pixels import to_uint8
from hamnet.preprocessing import resize_stack

NAME, REVISION = "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
WEIGHTS = "model.safetensors"
FOLDER_VARIABLE = "HAMNET_BACKBONE"
#: Of red, green and blue in its training images.
MEAN, SPREAD = np.array([[123.7, 116.3, 103.5], [58.4, 57.1, 57.4]], np.float32)
LEVELS_PER_UNIT = 10  # its outputs lie within about ±12, and are kept as bytes
REMEMBERED = 100_000  # images, so that folds and methods encode each only once


class Backbone:
    def __init__(self, folder: Path) -> None:
        from transformers import Dinov2Model, logging

        with (folder / WEIGHTS).open("rb") as file:
            self.checksum = hashlib.file_digest(file, "sha256").hexdigest()
        logging.disable_progress_bar()
        # Annotated as returning the model alone, though `output_loading_info` makes it a pair.
        loaded: Any = Dinov2Model.from_pretrained(
            folder, use_safetensors=True, output_loading_info=True
        )
        self._network, loading_info = loaded
        if missing_keys := loading_info["missing_keys"]:  # transformers fills them at random
            raise MissingPart(
                f"{folder / WEIGHTS} lacks {len(missing_keys)} weights that its config.json "
                f"requires, such as {min(missing_keys)}: replace both files with those of {NAME}"
            )
        self._known: dict[bytes, np.ndarray] = {}
        self._lock = threading.Lock()  # PyTorch uses all the cores by itself

    def __call__(self, pixels: np.ndarray, side: int) -> np.ndarray:
        """A uint8 row for each of `(n, H, W, C)` images, seen as a square of that `side`."""
        squares = resize_stack(pixels, (side, side))
        keys = [hashlib.sha256(square.tobytes()).digest() for square in squares]
        with self._lock:
            if len(self._known) > REMEMBERED:
                self._known.clear()
            if new := [n for n, key in enumerate(keys) if key not in self._known]:
                rows = self._describe(squares[new])
                self._known.update(zip((keys[n] for n in new), rows, strict=True))
            return np.array([self._known[key] for key in keys])

    def _describe(self, squares: np.ndarray) -> np.ndarray:
        """The class token, which sums up the image, and the mean of the patches' tokens."""
        import torch

        inputs = torch.from_numpy((squares - MEAN) / SPREAD).permute(0, 3, 1, 2)
        with torch.inference_mode():
            tokens = self._network(inputs).last_hidden_state.numpy()
        return to_uint8(
            128 + LEVELS_PER_UNIT * np.hstack([tokens[:, 0], tokens[:, 1:].mean(axis=1)])
        )


def load_backbone() -> Backbone:
    """From the folder that `FOLDER_VARIABLE` names, or else from the Hugging Face hub."""
    return _load(os.environ.get(FOLDER_VARIABLE, ""))


def fetch() -> Path:
    """The folder in the hub's cache that holds the backbone, downloaded if need be."""
    from huggingface_hub import hf_hub_download

    hf_hub_download(NAME, "config.json", revision=REVISION)
    return Path(hf_hub_download(NAME, WEIGHTS, revision=REVISION)).parent


@cache
def _load(folder: str) -> Backbone:
    if not all(map(find_spec, ["torch", "transformers"])):
        raise MissingPart('the pretrained method needs its extra: pip install ".[pretrained]"')
    try:
        return Backbone(Path(folder).expanduser() if folder else fetch())
    except MissingPart:
        raise
    except Exception as error:  # the hub, its HTTP client and safetensors each have their own
        raise MissingPart(
            f"{NAME} could not be loaded from {folder or 'the Hugging Face hub'}: go online once, "
            f"or set {FOLDER_VARIABLE} to a folder with its config.json and {WEIGHTS}"
        ) from error
