"""Image moments: where an object lies, how it spreads, and Hu's invariants of that."""

import numpy as np


def plain_moment(mass: np.ndarray, p: int, q: int) -> float:
    """The definition: the sum of `mass y^p x^q`, with y and x measured from the centre of mass."""
    y, x = np.indices(mass.shape)
    y, x = y - np.average(y, weights=mass), x - np.average(x, weights=mass)
    return np.sum(mass * y**p * x**q)


HU_DEGREES = np.array([1, 2, 2, 2, 4, 3, 4])


def central_moments(
    mass: np.ndarray, y: np.ndarray, x: np.ndarray
) -> tuple[np.ndarray, tuple[float, float]]:
    """Every `[p, q]` up to 3 at once, and the centre. Rows lie at `y`, and columns at `x`."""
    rows, columns = mass.sum(axis=1), mass.sum(axis=0)
    center = rows @ y / rows.sum(), columns @ x / rows.sum()
    down = np.vander(y - center[0], 4, increasing=True)
    across = np.vander(x - center[1], 4, increasing=True)
    return down.T @ mass @ across, center


def elongation(m: np.ndarray) -> float:
    """0 for an object that spreads alike in all directions, and 1 for a line."""
    return np.hypot(m[2, 0] - m[0, 2], 2 * m[1, 1]) / max(m[2, 0] + m[0, 2], 1e-12)


def hu_moments(central: np.ndarray) -> np.ndarray:
    """Hu's seven invariants from `(n, 4, 4)` central moments, in their compact complex form.

    Each is taken to the root of its degree, keeping its sign, so that all have a like scale.
    """
    order = np.add.outer(np.arange(4), np.arange(4))
    m = np.moveaxis(central / np.maximum(central[:, :1, :1], 1e-12) ** (1 + order / 2), 0, 2)
    c20 = m[2, 0] - m[0, 2] + 2j * m[1, 1]
    c30 = m[3, 0] - 3 * m[1, 2] + 1j * (3 * m[2, 1] - m[0, 3])
    c21 = m[3, 0] + m[1, 2] + 1j * (m[2, 1] + m[0, 3])
    twist, bend = c30 * c21.conj() ** 3, c20 * c21.conj() ** 2
    sizes = [m[2, 0] + m[0, 2], abs(c20) ** 2, abs(c30) ** 2, abs(c21) ** 2]
    hu = np.column_stack([*sizes, twist.real, bend.real, twist.imag])
    return np.sign(hu) * np.abs(hu) ** (1 / HU_DEGREES)
