"""Each kernel, described once. `solver.compiled.kernel` says what a formula means."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from solver.compiled.kernel import EXP2, OVERLAP, PRODUCT, TANH, Formula
from solver.settings import Kernel, KernelName

LOG2_E = math.log2(math.e)


@dataclass(frozen=True)
class Description:
    """formula       from gamma and the degree
    is_valid      whether these parameters make every matrix positive semidefinite
    distance      p, for exp(-gamma Σ |x - z|ᵖ). Such a kernel separates any distinct rows.
    adds_coef0    to the curve's argument
    """

    formula: Callable[[float, int], Formula]
    is_valid: Callable[[Kernel], bool] = lambda _: True
    distance: int | None = None
    adds_coef0: bool = False


_KERNELS: dict[KernelName, Description] = {
    "linear": Description(lambda *_: Formula(PRODUCT, 1.0, 1)),
    # A model's vectors pick their columns out of a row, by a plain product.
    "precomputed": Description(lambda *_: Formula(PRODUCT, 1.0, 1), is_valid=lambda _: False),
    "rbf": Description(lambda gamma, _: Formula(PRODUCT, 2 * gamma * LOG2_E, EXP2), distance=2),
    "laplacian": Description(
        lambda gamma, _: Formula(OVERLAP, 2 * gamma * LOG2_E, EXP2), distance=1
    ),
    "poly": Description(
        lambda gamma, degree: Formula(PRODUCT, gamma, degree),
        is_valid=lambda kernel: kernel.coef0 >= 0 or kernel.degree == 0,
        adds_coef0=True,
    ),
    "sigmoid": Description(
        lambda gamma, _: Formula(PRODUCT, gamma, TANH), is_valid=lambda _: False, adds_coef0=True
    ),
}


def describe(kernel: Kernel) -> Description:
    if kernel.name not in _KERNELS:
        raise ValueError(f"Unknown kernel {kernel.name!r}. Use one of: {', '.join(_KERNELS)}.")
    return _KERNELS[kernel.name]
