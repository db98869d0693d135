"""Groups: images that show the same object, and so must stay on one side of a split.

Groups are integers, one per image. An ungrouped image has an integer of its own.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path

import numpy as np
import scipy  # which loads its parts only when they are used

from hamnet.images.folders import printable

#: Holding out more of a class would measure a much weaker model than the one that is deployed.
MAX_HELD_OUT_FRACTION = 2 / 3
#: An inferred group with more of a class is the class itself, not one of its objects.
WHOLE_CLASS_FRACTION = 0.9
PathParts = tuple[str, ...]


def numbered(names: Iterable[Hashable]) -> np.ndarray:
    """Groups from their names. An image whose group is None, NaN or "" is alone."""
    import pandas as pd  # slow to import, and prediction does not need it

    firsts: dict[Hashable, int] = {}
    return np.array(
        [
            row if pd.isna(name) or name == "" else firsts.setdefault(name, row)
            for row, name in enumerate(names)
        ],
        int,
    )


def can_be_held_out(
    groups: np.ndarray, labels: Sequence | np.ndarray, max_fraction: float = MAX_HELD_OUT_FRACTION
) -> np.ndarray:
    """Return, for each image, whether its group has at most `max_fraction` of every class."""
    classes = np.unique(labels, return_inverse=True)[1]
    (pair_classes, pair_groups), counts = np.unique([classes, groups], axis=1, return_counts=True)
    is_too_large = counts > max_fraction * np.bincount(classes)[pair_classes]
    return ~np.isin(groups, pair_groups[is_too_large])


def joined(groups: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Groups in which images are together if either grouping has them so."""
    return merge_linked_groups(groups, np.arange(len(groups)), numbered(others))


def merge_linked_groups(groups: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Merge the group of each image index in `first` with that of its partner in `second`."""
    ends = groups[first], groups[second]
    links = scipy.sparse.coo_array((np.ones(len(first)), ends), [groups.max() + 1] * 2)
    return scipy.sparse.csgraph.connected_components(links, directed=False)[1][groups]


def infer_directory_groups(
    sources: Sequence[object], labels: Sequence | np.ndarray
) -> list[str | None]:
    """Return each file's subdirectory within its class, such as "A/s12", or None if it has none.

    A level such as `CLASS/2024/` or `CLASS/images/` wraps the classes rather than dividing them.
    It is skipped if nearly all its files lie in subdirectories that are too large to be held out.
    """
    locations = _locate_within_classes(sources, labels)
    names: list[str | None] = [None] * len(sources)
    depth = 1
    while locations := {row: pair for row, pair in locations.items() if len(pair[1]) >= depth}:
        for row, (class_directory, parts) in locations.items():
            names[row] = "/".join(class_directory + parts[:depth])
        is_divider = can_be_held_out(numbered(names), labels)
        wrapped = {row: pair for row, pair in locations.items() if not is_divider[row]}
        if len(wrapped) <= WHOLE_CLASS_FRACTION * len(locations):
            break
        for row in wrapped:
            names[row] = None
        locations = wrapped
        depth += 1
    return names


def _locate_within_classes(
    sources: Sequence[object], labels: Sequence | np.ndarray
) -> dict[int, tuple[PathParts, PathParts]]:
    """Split each file's directory into the class's own directory, if any, and the parts below it.

    The class's own is the name in all of its paths that the fewest classes share. It need not come
    first: `train/cat/` and `val/cat/` are both `cat`.
    """
    directories = {
        row: os.path.dirname(source)  # noqa: PTH120 (Path is slow)
        for row, source in enumerate(sources)
        if isinstance(source, str | os.PathLike)
    }
    paths = _strip_common_root(set(directories.values()))
    paths_by_class = defaultdict(set)
    for row, directory in directories.items():
        paths_by_class[labels[row]].add(paths[directory])
    class_counts = Counter(name for own in paths_by_class.values() for name in set().union(*own))
    universal_names = {name for name in class_counts if all(name in p for p in paths.values())}
    locations: dict[tuple, tuple[PathParts, PathParts]] = {}
    for label, own in paths_by_class.items():
        shared_names = set.intersection(*map(set, own)) - universal_names
        for path in own:
            candidates = [name for name in path if name in shared_names]
            if candidates:
                name = min(candidates, key=class_counts.__getitem__)
                locations[label, path] = (name,), path[path.index(name) + 1 :]
            else:
                locations[label, path] = (), path
    return {row: locations[labels[row], paths[directory]] for row, directory in directories.items()}


def _strip_common_root(directories: set[str]) -> dict[str, PathParts]:
    paths = {directory: Path(printable(directory)).absolute().parts for directory in directories}
    root_depth = len(os.path.commonprefix(list(paths.values())))  # noqa: RUF071 (parts, not text)
    return {directory: parts[root_depth:] for directory, parts in paths.items()}
