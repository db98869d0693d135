"""Ridge regression with one unknown per row, which also tells what leaving rows out would do."""

from collections.abc import Iterator

import numpy as np
import scipy  # which loads `linalg` only when it is used

from hamnet.kernels.steps import scaled
from hamnet.kernels.stored_bits import BLOCK, StoredBits, pack_bits
from hamnet.kernels.threads import in_chunks
from hamnet.output.progress import bar

RIDGE = 0.03  # of a typical row's squared length
COLUMNS_AT_ONCE = 4000


class KernelRidge:
    """Solves for the `dual_coefficients`. Overwrites `kernel`, whose upper triangle is enough."""

    def __init__(self, kernel: np.ndarray, targets: np.ndarray, penalty: float) -> None:
        kernel[np.diag_indices(len(kernel))] += penalty
        self.inverse = scipy.linalg.inv(kernel, overwrite_a=True, assume_a="pos", lower=False)
        self.targets, self.dual_coefficients = targets, self.inverse @ targets

    def without(self, rows: np.ndarray) -> np.ndarray:
        """The outputs for a set of `rows`, or for each of a stack, had that set been left out."""
        block = self.inverse[rows[..., None], rows[..., None, :]]
        return self.targets[rows] - np.linalg.solve(block, self.dual_coefficients[rows])


class LinearRidge(KernelRidge):
    """`weights` and `biases` with the least squared error plus `RIDGE` times their squared length.

    The inputs are `(table - shift) * scale`, and the weights a sum of those rows.
    """

    def __init__(
        self, table: np.ndarray, shift: np.ndarray, scale: np.ndarray, targets: np.ndarray
    ) -> None:
        are_bits = table.dtype in (bool, np.uint8) and table.max() <= 1 and np.ptp(scale) == 0
        products = (_products_of_bits if are_bits else _products)(table, shift, scale)
        # One more input is constant, or the centred rows that stay would betray those left out.
        products += len(shift)
        super().__init__(products, targets, RIDGE * len(shift))
        self.weights = np.vstack(
            [
                scipy.linalg.blas.sgemm(1, columns, self.dual_coefficients)
                for columns in _columns(table, shift, scale)
            ]
        )
        self.biases = len(shift) * self.dual_coefficients.sum(axis=0)


def _columns(table: np.ndarray, shift: np.ndarray, scale: np.ndarray) -> Iterator[np.ndarray]:
    """The inputs, transposed. All at once, they would take four times the table's memory."""
    starts = range(0, len(shift), COLUMNS_AT_ONCE)
    with bar("solving", len(starts), "part") as progress:
        for part in (slice(start, start + COLUMNS_AT_ONCE) for start in starts):
            yield scaled(np.ascontiguousarray(table[:, part]), shift[part], scale[part]).T
            progress.update()


def _products(table: np.ndarray, shift: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The upper triangle of X Xᵀ, by SciPy's BLAS, whose threads NumPy's would fight."""
    products = np.zeros((len(table), len(table)), np.float32, order="F")
    for columns in _columns(table, shift, scale):
        products = scipy.linalg.blas.ssyrk(1, columns, 1, products, trans=1, overwrite_c=1)
    return products


def _products_of_bits(bits: np.ndarray, shift: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """X Xᵀ from Hamming distances, which are far quicker: 2 a·b = |a|² + |b|² − |a − b|²."""
    stored = StoredBits(pack_bits(bits), np.arange(len(bits)), len(shift))
    products = np.empty((len(bits), len(bits)), np.float32)
    lengths = np.empty(len(bits), np.float32)

    def measure(rows: slice) -> None:
        inputs = scaled(bits[rows], shift, scale)
        lengths[rows] = np.einsum("ij,ij->i", inputs, inputs)
        products[rows] = (stored.scores(bits[rows]) - len(shift)) * scale[0] ** 2 / 2

    in_chunks(measure, len(bits), BLOCK)
    products += lengths / 2
    products += lengths[:, None] / 2
    return products.T
