"""What calibration's and the blind control's ridge regressions share."""

import numpy as np
from numpy.typing import NDArray

_NEGLIGIBLE = 1e-9  # No penalty in use keeps any of a direction with less than this.


def components(design: NDArray) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The left singular vectors of `design`, and their squared singular values.

    By way of its Gram matrix, since LAPACK's usual SVD now and then fails to converge.
    """
    squares, directions = np.linalg.eigh(design.T @ design)
    kept = squares > _NEGLIGIBLE * max(1, squares[-1])
    return design @ directions[:, kept] / np.sqrt(squares[kept]), squares[kept]
