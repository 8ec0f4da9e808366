"""Names for the array types that the solver passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Reals: TypeAlias = NDArray[Any]  # float32 or float64
Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]

# A float64 matrix with a row for each example: a NumPy array or a scipy.sparse.csr_array.
Rows: TypeAlias = Any
