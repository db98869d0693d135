"""Counting pairs of neighbours, and walking round a region."""

import numpy as np

from hamnet.kernels import kernel


@kernel
def count_pairs(images: np.ndarray, down: int, right: int, levels: int) -> np.ndarray:
    """How often level `j` lies at that offset from level `i`: `(n, levels, levels)`."""
    counts = np.zeros((len(images), levels, levels), np.int32)
    for n, image in enumerate(images):
        height, width = image.shape
        for y in range(height - down):
            here, there = image[y, max(0, -right) :], image[y + down, max(0, right) :]
            for x in range(width - abs(right)):
                counts[n, here[x], there[x]] += 1
    return counts


@kernel
def trace_outline(mask: np.ndarray) -> np.ndarray:
    """The midpoints `(y, x)` of the pixel edges round a 4-connected region with an empty margin."""
    points = np.empty((2 * mask.size, 2))
    first = divmod(mask.argmax(), mask.shape[1])
    (y, x), dy, dx, count = first, 0, 1, 0
    while count == 0 or (y, x) != first or dx != 1:
        left_y, left_x = -dx, dy  # the background stays on the walker's left
        points[count, 0], points[count, 1] = y + left_y / 2, x + left_x / 2
        count += 1
        if not mask[y + dy, x + dx]:
            dy, dx = -left_y, -left_x
        elif mask[y + dy + left_y, x + dx + left_x]:
            y, x, dy, dx = y + dy + left_y, x + dx + left_x, left_y, left_x
        else:
            y, x = y + dy, x + dx
    return points[:count]


@kernel
def corners(path: np.ndarray, tolerance: float) -> np.ndarray:
    """Douglas and Peucker's simplification: which points keep `path` within `tolerance`."""
    keep = np.zeros(len(path), np.bool_)
    keep[0] = keep[-1] = True
    spans = [(0, len(path) - 1)]
    while spans:
        start, end = spans.pop()
        dy, dx = path[end, 0] - path[start, 0], path[end, 1] - path[start, 1]
        farthest, most = start, tolerance**2
        for i in range(start + 1, end):
            y, x = path[i, 0] - path[start, 0], path[i, 1] - path[start, 1]
            along = min(max((y * dy + x * dx) / max(dy * dy + dx * dx, 1e-12), 0), 1)
            distance = (y - along * dy) ** 2 + (x - along * dx) ** 2
            if distance > most + 1e-9:
                farthest, most = i, distance
        if farthest != start:
            keep[farthest] = True
            spans.append((start, farthest))
            spans.append((farthest, end))
    return keep
