"""The memory that an object holds, with all that it refers to."""

import gc
import sys
from types import BuiltinFunctionType, FunctionType, ModuleType

import numpy as np

_SHARED = (type, ModuleType, FunctionType, BuiltinFunctionType, np.dtype)
_SAMPLE = 200  # items, of a container with more, that stand for the others


def footprint(*roots: object) -> int:
    """It knows no kind of model, and so also counts what one has made for itself on first use."""
    total, seen, left = 0.0, set[int](), [(root, 1.0) for root in roots]
    for item, weight in left:
        if id(item) in seen or isinstance(item, _SHARED):
            continue
        seen.add(id(item))
        size = sys.getsizeof(item)  # with an array's or a buffer's own bytes
        total += -(-size // 16) * 16 * weight  # as allocators round it
        parts = [item.base] if isinstance(item, np.ndarray) else gc.get_referents(item)
        sample = parts[:: 1 + len(parts) // _SAMPLE * 2]  # an odd step meets keys and values alike
        left += [(part, weight * len(parts) / len(sample)) for part in sample]
    return int(total)
