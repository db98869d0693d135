"""Single passes over 8-bit and 16-bit pixels."""

import numpy as np

from hamnet.kernels import kernel


@kernel
def luma(colors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Gray levels from a flat array of red, green and blue, whose `weights` add up to 2¹⁶."""
    gray, (red, green, blue) = np.empty(len(colors) // 3, np.uint8), weights
    for i in range(len(gray)):
        total = red * colors[3 * i] + green * colors[3 * i + 1] + blue * colors[3 * i + 2]
        gray[i] = np.uint32(total + 2**15) >> 16
    return gray


@kernel
def count_levels(pixels: np.ndarray, levels: int) -> np.ndarray:
    """The histogram of a flat array."""
    # Neighbours are often equal, and would wait for each other to update a single counter.
    counts = np.zeros((4, levels), np.int64)
    for i in range(len(pixels) // 4):
        for lane in range(4):
            counts[lane, pixels[4 * i + lane]] += 1
    for i in range(len(pixels) // 4 * 4, len(pixels)):
        counts[0, pixels[i]] += 1
    return counts[0] + counts[1] + counts[2] + counts[3]


@kernel
def count_by_channel(pixels: np.ndarray) -> np.ndarray:
    """Histograms, `(n, C, 256)`, of uint8 `(n, pixels, C)`."""
    counts = np.empty((len(pixels), pixels.shape[2], 256), np.int32)
    for n in range(len(pixels)):
        for c in range(pixels.shape[2]):
            counts[n, c] = count_levels(pixels[n, :, c], 256)
    return counts


@kernel
def count_exceeded(pixels: np.ndarray, thresholds: np.ndarray, out: np.ndarray) -> None:
    """Add to `out` how many thresholds each pixel exceeds."""
    for start in range(0, len(pixels), 8192):
        block, counts = pixels[start : start + 8192], out[start : start + 8192]
        for threshold in thresholds:
            for i in range(len(block)):
                counts[i] += block[i] > threshold


@kernel
def product_sums(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Σa, Σb, Σa², Σb² and Σab of flat uint8 arrays, exactly."""
    sums, i32 = np.zeros(5, np.int64), np.int32
    for start in range(0, len(a), 32768):  # short enough for 32-bit sums, which vectorise best
        left, right = a[start : start + 32768], b[start : start + 32768]
        sx = sy = xx = yy = xy = i32(0)
        for i in range(len(left)):
            x, y = i32(left[i]), i32(right[i])
            sx, sy = i32(sx + x), i32(sy + y)
            xx, yy, xy = i32(xx + x * x), i32(yy + y * y), i32(xy + x * y)
        for place, total in enumerate((sx, sy, xx, yy, xy)):
            sums[place] += total
    return sums


@kernel
def spread_and_roughness(images: np.ndarray, step: int) -> np.ndarray:
    """`(2, n)`, from every `step`th pixel of gray images: their standard deviation, and the mean
    squared difference between neighbours over what independent pixels would give."""
    out = np.empty((2, len(images)))
    for n in range(len(images)):
        image = images[n, ::step, ::step]
        total = squares = steps = 0
        for y in range(image.shape[0]):
            for x in range(image.shape[1]):
                level = int(np.int64(image[y, x]))
                total, squares = total + level, squares + level * level
                steps += (level - image[max(y - 1, 0), x]) ** 2
                steps += (level - image[y, max(x - 1, 0)]) ** 2
        variance = max(squares / image.size - (total / image.size) ** 2, 0.0)
        out[0, n], out[1, n] = np.sqrt(variance), steps / (4 * image.size * variance + 1e-6)
    return out


@kernel
def cluster_levels(images: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """K-means on each row of uint8 pixels, from its first `k` distinct: labels, centres and passes.

    With too few levels or an empty cluster it gives 0 passes, and leaves those to `kmeans_gray`.
    """
    labels, centers = np.zeros(images.shape, np.uint8), np.zeros((len(images), k))
    passes = np.zeros(len(images), np.int64)
    for n in range(len(images)):
        passes[n] = _cluster_one(images[n], labels[n], centers[n])
    return labels, centers, passes


@kernel
def _cluster_one(pixels: np.ndarray, labels: np.ndarray, centers: np.ndarray) -> int:
    """In one dimension clusters are intervals, so a pass need only move the cuts between them."""
    k, counts = len(centers), count_levels(pixels, 256)
    below, sums = np.zeros(257, np.int64), np.zeros(257, np.int64)
    for level in range(256):
        below[level + 1] = below[level] + counts[level]
        sums[level + 1] = sums[level] + level * counts[level]
    turns, found = np.zeros(256, np.int64), 0
    for pixel in pixels:
        if not turns[pixel]:
            turns[pixel] = found = found + 1
            if found == k:
                break
    firsts = np.flatnonzero(turns)
    centers[:found], cuts = firsts, np.full(k + 1, 256)
    cuts[0] = 0
    for passes in range(1, 1000 if found == k else 0):
        for j in range(1, k):
            level = int((centers[j - 1] + centers[j]) / 2 + 0.5)
            down, up = (level - centers[j - 1]) ** 2, (level - centers[j]) ** 2
            # A tie goes to the centre that came first.
            cuts[j] = level + (
                down < up or (down == up and turns[firsts[j - 1]] < turns[firsts[j]])
            )
        moved = False
        for j in range(k):
            size = below[cuts[j + 1]] - below[cuts[j]]
            if not size:
                return 0
            mean = (sums[cuts[j + 1]] - sums[cuts[j]]) / size
            moved, centers[j] = moved or mean != centers[j], mean
        if not moved:
            count_exceeded(pixels, (cuts[1:k] - 1).astype(np.uint8), labels)
            return passes
    return 0
