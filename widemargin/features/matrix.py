"""The encoders' blocks side by side, as one matrix."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from solver.arrays import Rows
from widemargin.features.encoders.base import Block

_LARGE = 1 << 22  # cells of a dense matrix
_BAND = 1 << 17  # cells that are written together, so that they stay in the cache


def side_by_side(blocks: Sequence[Block], starts: Sequence[int], n_rows: int) -> Rows:
    """A C-contiguous float64 array or, if it would be mostly zeros, a csr_array.

    Block k has the features from `starts[k]` to `starts[k + 1]`.
    """
    width, placed = (
        starts[-1],
        [each for each in zip(blocks, starts, starts[1:], strict=False) if each[1] < each[2]],
    )
    has_text = not all(type(block) is np.ndarray for block in blocks)
    if has_text or (
        n_rows * width > _LARGE and width > 10 * sum(block.size for block in blocks) / n_rows
    ):
        parts = [_as_sparse(block, end - start) for block, start, end in placed]
        return parts[0] if len(parts) == 1 else sparse.hstack(parts, "csr")
    matrix, height = np.zeros((n_rows, width)), max(256, _BAND // max(1, width))
    if n_rows == 1:  # a slice costs NumPy ten times what one number does
        for block, start, end in placed:
            if block.ndim > 1:
                matrix[:, start:end] = block
            elif type(value := block.item()) is float:
                matrix[0, start] = value
            elif value >= 0:
                matrix[0, start + value] = 1
        return matrix
    for top in range(0, n_rows, height):
        band = matrix[top : top + height]
        rows = np.arange(len(band))
        for block, start, end in placed:
            part = block[top : top + height]
            if part.ndim > 1:
                band[:, start:end] = part
            elif part.dtype.kind == "i":  # the place -1 writes a 0
                band[:, start:end][rows, part] = part >= 0
            else:
                band[:, start] = part
    return matrix


def _as_sparse(block: Block, width: int) -> Rows:
    if block.dtype.kind != "i":
        return sparse.csr_array(block.reshape(-1, 1) if block.ndim == 1 else block)
    known = block >= 0
    starts = np.append(0, known.cumsum()).astype(np.int32)
    return sparse.csr_array(
        (np.ones(starts[-1]), block[known].astype(np.int32), starts), (len(block), width)
    )
