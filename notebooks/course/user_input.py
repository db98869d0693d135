"""Paths and settings as people type them, and errors as sentences."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from pathlib import Path

from hamnet.images.folders import FOLDER_ADVICE, printable
from hamnet.study import ROOT, datasets


class CannotGoOn(ValueError):
    def _render_traceback_(self) -> list[str]:  # what Jupyter shows in place of the call stack
        return [f"hamnet: {self}"]


def located(name: object) -> Path:
    """A relative path starts from the notebook's folder or, if it is not there, the project's."""
    path = Path(str(name).strip().strip('"')).expanduser()  # Windows copies a path in quotes
    if found := [place for place in (path, ROOT / path) if place.exists()]:
        return found[0]
    raise CannotGoOn(f"there is nothing at {path.absolute()}. Give the whole path.")


@contextmanager
def errors_as_sentences() -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError) as error:
        raise CannotGoOn(error) from error


def in_range(name: str, value: object, low: float, high: float, whole: bool = False) -> None:
    """For a setting, or each of a list of them."""
    values = list(value) if isinstance(value, list | tuple | range) else [value]
    kind = Integral if whole else Real
    if not values or not all(isinstance(one, kind) and low <= float(one) <= high for one in values):
        number = "a whole number" if whole else "a number"
        raise CannotGoOn(f"{name} takes {number} from {low:,g} to {high:,g}, not {value!r}.")


def read_folder(folder: object, needs_classes: bool = False) -> dict[str, datasets.Dataset]:
    """A user's images under their folder's name; nothing if `folder` is empty."""
    if folder in ("", None):
        return {}
    path = located(folder).resolve()
    with errors_as_sentences():
        if not path.is_dir():
            raise ValueError(f"{path} is not a folder.")
        data = datasets.from_folder(path)
    if needs_classes and not data.has_classes():
        raise CannotGoOn(f"these experiments need two or more classes. {FOLDER_ADVICE}")
    print(f"All that follows is about the {len(data.train_labels):,} images of {path.name}.")
    print("The prose describes the bundled data sets, and may not fit them.")
    return {printable(path.name): data}
