"""Names for the array types that the whole library passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Float32s = NDArray[np.float32]
Rows = NDArray[np.floating[Any]]  # (n_samples, n_features), float32 or float64
Labels = NDArray[np.int32]
Mask = NDArray[np.bool_]
Uint8s = NDArray[np.uint8]

EXACT_INTEGER_LIMIT = 2**53  # from here up, a float64 skips integers
