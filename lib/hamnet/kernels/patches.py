"""Resampling images, cutting them into patches, pooling responses, and random features."""

import numpy as np

from hamnet.kernels import inline, kernel
from hamnet.kernels.lanes import (
    BYTES,
    add_both,
    add_excess,
    add_product,
    aligned_zeros,
    fill,
    greater_product,
    load,
    negated,
    store,
)

PATCH = 6  # a patch's side in pixels
LATTICE = 12  # responses are first summed on a grid this fine
TONES = 8  # brightness bins, which keep what contrast normalisation removes
NOISE_FLOOR = 0.015  # of an image's range: contrast below it is not blown up
STRONG = 0.15  # of an image's range: a patch of such contrast stands out
THRESHOLD = 0.5  # responses below this many standard deviations count for nothing
LANES = BYTES // 4
f32, u64 = np.float32, np.uint64


@kernel
def samples_per_pixel(covered: float) -> int:
    """Along each axis, if a new pixel covers so many old ones. Too few would alias."""
    return max(1, int(np.sqrt(covered) + 0.6))


@kernel
def resample(
    images: np.ndarray, maps: np.ndarray, outside: np.ndarray, height: int, width: int
) -> np.ndarray:
    """Bilinear samples of `(n, H, W, C)` images, as float32 `(n, C, height, width)`.

    `maps`, `(n, 2, 3)`, take output to input positions, both running from -1 to 1. Beyond its
    border, image `n` is `outside[n]`.
    """
    count, rows, columns, channels = images.shape
    out = np.zeros((count, channels, height, width), f32)
    for n in range(count):
        m, image = maps[n], images[n]
        area = abs(m[0, 0] * m[1, 1] - m[0, 1] * m[1, 0]) * rows * columns
        taps = samples_per_pixel(area / height / width)
        share = 1 / (taps * taps)
        across, targets = (
            (2 * np.arange(width * taps) + 1) / (width * taps) - 1,
            np.arange(width * taps) // taps,
        )
        for i in range(height * taps):
            v, row = (2 * i + 1) / (height * taps) - 1, u64(i // taps)
            for j in range(width * taps):
                u = across[j]
                y, x = m[0, 0] * v + m[0, 1] * u + m[0, 2], m[1, 0] * v + m[1, 1] * u + m[1, 2]
                beyond = max(abs(y), abs(x)) > 1
                y = min(max((y + 1) * rows / 2 - 0.5, 0.0), rows - 1.0)
                x = min(max((x + 1) * columns / 2 - 0.5, 0.0), columns - 1.0)
                dy, dx = y - int(y), x - int(x)
                y0, y1 = u64(int(y)), u64(min(int(y) + 1, rows - 1))  # unsigned indices are quicker
                x0, x1 = u64(int(x)), u64(min(int(x) + 1, columns - 1))
                for c in range(channels):
                    top = (1 - dx) * image[y0, x0, c] + dx * image[y0, x1, c]
                    bottom = (1 - dx) * image[y1, x0, c] + dx * image[y1, x1, c]
                    value = outside[n, c] if beyond else (1 - dy) * top + dy * bottom
                    out[n, c, row, u64(targets[j])] += value * share
    return out


@kernel
def normalized_patches(image: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each patch of a `(C, H, W)` image as a column of mean 0 and variance near 1; the patches'
    means; and how much each stands out, from 0 to 1.

    Column `y * W + x` is the patch at `(y, x)`. Those that wrap round the right edge mean nothing,
    but with them every loop runs along one long row, which vectorises.
    """
    channels, height, width = image.shape
    count, size = (height - side + 1) * width - side + 1, channels * side * side
    pixels, patches = image.ravel(), np.empty((size, count), f32)
    offsets = [
        (c * height + y) * width + x
        for c in range(channels)
        for y in range(side)
        for x in range(side)
    ]
    means, scales = np.zeros(count, f32), np.zeros(count, f32)
    for offset in offsets:
        row = pixels[offset:]
        for p in range(count):
            means[p] += row[p] * f32(1 / size)
            scales[p] += row[p] * row[p] * f32(1 / size)
    low = high = pixels[0]
    for pixel in pixels:  # Numba's `max` method would import SciPy whenever this is loaded
        low, high = min(low, pixel), max(high, pixel)
    span, salience = high - low, np.empty(count, f32)
    noise, strong = f32((NOISE_FLOOR * span) ** 2 + 0.1), f32((STRONG * span) ** 2 + 0.1)
    for p in range(count):
        variance = max(scales[p] - means[p] * means[p], f32(0))
        scales[p] = f32(1) / np.sqrt(variance + noise)
        salience[p] = np.sqrt((variance + noise) / (variance + strong))
    for i, offset in enumerate(offsets):
        row = pixels[offset:]
        for p in range(count):
            patches[i, p] = (row[p] - means[p]) * scales[p]
    return patches, means, salience


@inline
def _respond(patches: np.ndarray, first: int, filters: np.ndarray, out: np.ndarray) -> None:
    """`out = patches[:, first:].T @ filters`, for one row of an image, which stays in the cache."""
    (size, k), last = filters.shape, patches.shape[1] - 1
    for x in range(0, len(out), 4):
        p, q, r, s = (
            u64(first + x),
            u64(min(first + x + 1, last)),
            u64(min(first + x + 2, last)),
            u64(min(first + x + 3, last)),
        )
        for j in range(0, k, LANES):
            a = b = c = d = fill(out, 0)
            for i in range(size):
                weights = load(filters, i * k + j)
                a = add_product(a, weights, fill(out, patches[i, p]))
                b = add_product(b, weights, fill(out, patches[i, q]))
                c = add_product(c, weights, fill(out, patches[i, r]))
                d = add_product(d, weights, fill(out, patches[i, s]))
            four = a, b, c, d
            for step in range(4):
                store(out, (x + step) * k + j, four[step])


@kernel
def pooled_responses(
    images: np.ndarray, side: int, filters: np.ndarray, windows: np.ndarray
) -> np.ndarray:
    """How strongly each filter, its negative and each tone shows in each window, as uint8.

    `filters` is `(patch size, K)`, where K is a multiple of `LANES`, and `windows`
    `(cells, LATTICE²)`. An empty window stands for the strongest response anywhere.
    The result is `(n, cells, 2K + TONES)`.
    """
    count, _, height, width = images.shape
    rows, columns, k = height - side + 1, width - side + 1, filters.shape[1]
    out = np.empty((count, len(windows), 2 * k + TONES), np.uint8)
    depth = 2 * k + TONES
    edges = -(-np.arange(LATTICE + 1) * columns // LATTICE)  # where each lattice column starts
    sums, cell, peaks = (
        np.empty(LATTICE**2 * depth, f32),
        np.empty(depth, f32),
        np.empty(depth, f32),
    )
    responses = aligned_zeros((columns + 3) // 4 * 4 * k, filters).reshape(-1, k)
    lattice, cut = sums.reshape(-1, depth), fill(sums, THRESHOLD)
    covered = [[i for i in range(LATTICE**2) if window[i]] for window in windows]
    for n in range(count):
        patches, means, salience = normalized_patches(images[n], side)
        sums[:], peaks[:] = 0, 0
        for y in range(rows):
            _respond(patches, y * width, filters, responses)
            for column in range(LATTICE):
                first, last = y * width + edges[column], y * width + edges[column + 1]
                place = (y * LATTICE // rows * LATTICE + column) * depth
                for j in range(0, k, LANES):
                    above, below = load(sums, place + j), load(sums, place + k + j)
                    highest, lowest = load(peaks, j), load(peaks, k + j)
                    for at in range(first, last):
                        response, weight = (
                            load(responses, (at - y * width) * k + j),
                            fill(sums, salience[u64(at)]),
                        )
                        above = add_excess(above, response, cut)
                        below = add_excess(below, negated(response), cut)
                        highest = greater_product(highest, response, weight)
                        lowest = greater_product(lowest, negated(response), weight)
                    store(sums, place + j, above)
                    store(sums, place + k + j, below)
                    store(peaks, j, highest)
                    store(peaks, k + j, lowest)
                for mean in means[first:last]:
                    sums[place + 2 * k + min(int(mean * TONES / 256), TONES - 1)] += f32(0.25)
        for c in range(len(windows)):
            cell[:] = 0
            if not len(covered[c]):
                cell[:] = peaks * f32(0.5)
            for i in covered[c]:
                share = f32(windows[c, i] * len(lattice) / (rows * columns))
                for j in range(len(cell)):
                    cell[j] += share * lattice[i, j]
            for j in range(len(cell)):
                out[n, c, j] = np.int32(min(f32(128) * np.sqrt(cell[j]) + f32(0.5), f32(255)))
    return out


@kernel
def sums_of_few(
    panels: np.ndarray, shift: np.ndarray, scale: np.ndarray, sources: np.ndarray, bias: float
) -> np.ndarray:
    """Unit `u` adds the first half of the scaled features `sources[u]`, and subtracts the rest.

    `panels` has an image in each lane, and so has the result: each sum plus `bias`, as uint8.
    """
    half, sums = sources.shape[1] // 2, np.empty(LANES, f32)
    inputs = aligned_zeros(len(shift) * LANES, sums)
    out = np.empty((len(panels), len(sources), LANES), np.uint8)
    for p in range(len(panels)):
        for i in range(len(shift)):
            center, factor = f32(shift[i]), scale[i]
            for lane in range(LANES):
                inputs[u64(i * LANES + lane)] = (f32(panels[p, i, lane]) - center) * factor
        for unit in range(len(sources)):
            total = fill(sums, bias)
            for i in range(half):
                plus, minus = sources[unit, i] * LANES, sources[unit, half + i] * LANES
                total = add_both(total, load(inputs, plus), negated(load(inputs, minus)))
            store(sums, 0, total)
            for lane in range(LANES):
                out[p, unit, lane] = np.int32(min(max(sums[lane], f32(0)), f32(255)))
    return out
