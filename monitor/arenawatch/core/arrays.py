"""Names for the array types in use, the check that stored arrays fit, and two common operations."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Picture = NDArray[np.uint8]


def require(condition: object) -> None:
    """Check a stored model's part as it is built; loading reports the failure as a damaged file."""
    if not condition:
        raise ValueError("the parts of the model do not fit together")


def run_lengths(holds: Bools, before: int | Ints = 0, counted: Bools | None = None) -> Ints:
    """Count, at each row, for how many (`counted`) rows something has held, starting from `before`."""
    rows = np.cumsum(np.ones_like(holds) if counted is None else counted, axis=0)
    lengths: Ints = rows - np.maximum.accumulate(np.where(holds, -before, rows))
    return lengths


def product(rows: Floats, matrix: Floats) -> Floats:
    """Multiply (…, inputs) by a matrix in one call to BLAS. NumPy's own makes one for each leading row."""
    return (rows.reshape(-1, len(matrix)) @ matrix).reshape(*rows.shape[:-1], matrix.shape[1])
