"""The model file: plain arrays and one JSON header in an `.npz`. docs/api.md gives the format."""

import json
import os
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import BinaryIO

import numpy as np

from hamnet.classifier import model_size
from hamnet.classifier.calibration import Calibration
from hamnet.classifier.encoders import Entries, MissingPart
from hamnet.classifier.methods import METHODS
from hamnet.classifier.model import Model
from hamnet.images.batches import Layout
from hamnet.images.scale import Scale
from hamnet.output.files import replacing

VERSION = 6


def write(model: Model, path: Path) -> None:
    with replacing(path) as temporary, temporary.open("wb") as file:
        dump(model, file)
        file.flush()
        os.fsync(file.fileno())


def read(path: Path) -> Model:
    with path.open("rb") as file:
        return load(file, str(path))


def is_model(path: Path) -> bool:
    """Whether it looks like one, and so may be replaced by another."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return {"header.npy", "classes.npy"} <= set(archive.namelist())


def dump(model: Model, file: BinaryIO) -> None:
    header = {"version": VERSION, "settings": model.settings, "layout": asdict(model.layout)}
    arrays: Entries = {"classes": model.classes}
    for stage in (model.encoder, model.head, model.calibration):
        own_header, own_arrays = stage.save() if stage else ({}, {})
        header, arrays = header | own_header, arrays | own_arrays
    text = json.dumps(header, default=np.generic.item)
    arrays = {"header": text} | arrays
    # Uncompressed entries cannot inflate, so `load` accepts them at any size.
    save = np.savez_compressed if model_size.is_within_limits(header, arrays) else np.savez
    save(file, allow_pickle=False, **arrays)


def load(file: BinaryIO, name: str) -> Model:
    try:
        arrays = np.load(file, allow_pickle=False)
        model_size.check_other_entries(arrays.zip)
        header = json.loads(str(arrays["header"]))
        if header["version"] <= VERSION:
            model_size.check_head_entries(arrays.zip, header, arrays)
            return _model(*_upgraded(header, dict(arrays)))
    except MissingPart:
        raise
    except model_size.OversizedArchiveError as error:
        raise ValueError(f"{name} is damaged or is not a hamnet model: {error}") from error
    except Exception as error:  # zip, zlib, JSON and NumPy each have their own
        raise ValueError(f"{name} is damaged or is not a hamnet model") from error
    raise ValueError(
        f"{name} has model format {header['version']}, newer than this hamnet's {VERSION}: "
        "upgrade hamnet"
    )


def _upgraded(header: Entries, arrays: Entries) -> tuple[Entries, Entries]:
    """The content of an earlier format, as today's would have it."""
    if header["version"] == 1:  # it kept only the white of 1, 8, 10, 12, 14 or 16 bits
        white = header["layout"].pop("white")
        kind = "uint16" if white > 255 else "uint8"
        header["layout"]["scale"] = {"white": white, "kind": kind, "usual_white": white}
        header["histograms"] = []  # and its patch methods had no random layer
    if header["version"] == 3 and "sharpness" in header:  # one radius for all images
        radius, arrays["familiar_limits"] = np.split(arrays["familiar_limits"], [1])
        arrays["familiar_radii"] = radius.repeat(len(arrays["familiar_bits"]))
        header["calibrated"] = bool(arrays["familiar_score_weight"])
    return header, arrays


def _model(header: Entries, arrays: Entries) -> Model:
    if not all(np.isfinite(array).all() for array in arrays.values() if array.dtype.kind == "f"):
        raise ValueError("some numbers are not finite")
    settings, scale = header["settings"], Scale(**header["layout"]["scale"])
    layout = Layout(**header["layout"] | {"scale": scale})
    if not -np.inf < scale.black < scale.white < np.inf:
        raise ValueError("the scale is empty")
    method = METHODS[settings["method"]]
    encoder, head = method.encoder.load(header, arrays), method.head.load(header, arrays)
    calibration = Calibration.load(header, arrays) if "sharpness" in header else None
    model = Model(settings, arrays["classes"], layout, encoder, head, calibration)
    scores = model.assess(layout.blank())[1] if calibration else model.scores(layout.blank())
    if scores.shape != (1, len(model.classes)) or not np.isfinite(scores).all():
        raise ValueError("the parts do not fit together")
    return model
