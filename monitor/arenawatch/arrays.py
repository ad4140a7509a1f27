"""Names for the array types in use, and the check that stored arrays fit."""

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
