"""Explicit SIMD vectors for numba.

LLVM will neither keep a tile of accumulators in registers for us, nor vectorise `exp` or a float
arg-max. With its own vector types it does all three, and maps them to AVX2, AVX-512 or NEON.
A vector supports + - * / with another vector or with a number, and the functions below.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_CPU = binding.get_host_cpu_features()
_REGISTER_BYTES = 64 if _CPU.get("avx512f") else 32 if _CPU.get("avx") else 16

# Eight independent sums hide the latency of two multiply-add units.
PANEL_BYTES = 8 * _REGISTER_BYTES
HALF_BYTES = 4 * _REGISTER_BYTES  # as many as `exp2` can interleave without spilling
STRIP_BYTES = 2 * _REGISTER_BYTES

_FUSABLE = ("contract",)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.lanes))


def _address(context: Any, builder: Any, signature: Any, args: Any, kind: Vector) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    pointer = builder.gep(array.data, [index])
    return builder.bitcast(pointer, context.get_value_type(kind).as_pointer())


def _loader(size: int) -> Any:
    def load(_: Any, array: Any, index: Any) -> Any:
        kind = Vector(array.dtype, 8 * size // array.dtype.bitwidth)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(_address(context, builder, signature, args, kind), align=1)

        return kind(array, index), emit

    return intrinsic(load)


# load_panel(array, index) and its kin read at a flat index, unchecked.
load_panel = _loader(PANEL_BYTES)
load_half = _loader(HALF_BYTES)
load_strip = _loader(STRIP_BYTES)


def _counter(size: int) -> Any:
    def count(_: Any, array: Any) -> Any:
        lanes = 8 * size // array.dtype.bitwidth
        return types.intp(array), lambda context, *_: context.get_constant(types.intp, lanes)

    return intrinsic(count)


# How many of an array's elements each load takes. Unlike `itemsize`, a compile-time constant.
panel_lanes = _counter(PANEL_BYTES)
half_lanes = _counter(HALF_BYTES)
strip_lanes = _counter(STRIP_BYTES)


def _store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, vector), align=1)

    return types.void(array, index, vector), emit


store = intrinsic(_store)


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, Vector(array.dtype, 1))
        byte, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # For reading, into every level of the cache, as data.
        builder.call(function, [builder.bitcast(address, byte), flag(0), flag(3), flag(1)])

    return types.void(array, index), emit


prefetch = intrinsic(_prefetch)  # prefetch(array, index) is harmless past the array's end


def _shuffle(builder: Any, vector: Any, lanes: Any) -> Any:
    order = list(lanes)
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    return builder.shuffle_vector(vector, vector, mask)


def _lanewise(build: Callable[..., Any]) -> Any:
    """An intrinsic from `build(builder, *vectors)`. Numbers among its arguments fill all lanes."""

    def resolve(*kinds: Any) -> Any:
        kind = next(each for each in kinds if isinstance(each, Vector))

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vectors = []
            for value, given in zip(args, kinds, strict=True):
                if not isinstance(given, Vector):
                    number = context.cast(builder, value, given, kind.dtype)
                    empty = context.get_value_type(kind)(ir.Undefined)
                    first = builder.insert_element(empty, number, ir.IntType(32)(0))
                    value = _shuffle(builder, first, [0] * kind.lanes)
                vectors.append(value)
            return build(builder, *vectors)

        return kind(*kinds), emit

    by_arity = {
        1: lambda _, a: resolve(a),
        2: lambda _, a, b: resolve(a, b),
        4: lambda _, a, b, c, d: resolve(a, b, c, d),
    }
    return intrinsic(by_arity[build.__code__.co_argcount - 1])


def _define(symbol: Any, instruction: str) -> None:
    apply = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSABLE))

    def choose(a: Any, b: Any) -> Any:
        if isinstance(a, Vector) or isinstance(b, Vector):
            return lambda a, b: apply(a, b)
        return None

    choose.__annotations__ = {}  # numba wants the same signature as the lambda
    overload(symbol, jit_options={"forceinline": True})(choose)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _if_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return _if_greater(builder, a, b, a, b)


def _minimum(builder: Any, a: Any, b: Any) -> Any:
    return _if_greater(builder, b, a, a, b)


def _exp2(builder: Any, x: Any) -> Any:
    """2 ** x, for x below the exponent's range: a polynomial on [-½, ½], shifted into place."""
    single = isinstance(x.type.element, ir.FloatType)
    bits, mantissa, degree = (32, 23, 5) if single else (64, 52, 10)
    integers = ir.VectorType(ir.IntType(bits), x.type.count)

    def constant(value: float, kind: Any = x.type) -> Any:
        return ir.Constant(kind, [value] * kind.count)

    # The floor keeps results, and their products with alphas, clear of slow subnormal numbers.
    x = _maximum(builder, x, constant(-60.0 if single else -500.0))
    rounder = constant(1.5 * 2.0**mantissa)  # adding it leaves round(x) in the low bits
    rounded = builder.fadd(x, rounder)
    fraction = builder.fsub(x, builder.fsub(rounded, rounder))

    # 1 + f q(f), with q through Chebyshev nodes, so that 2 ** 0 is exactly 1.
    nodes = np.polynomial.chebyshev.chebpts1(degree + degree % 2) / 2
    q = np.polyfit(nodes, np.expm1(nodes * math.log(2)) / nodes, degree - 1)
    terms = [constant(float(term)) for term in [*q, 1.0]]

    def multiply_add(a: Any, b: Any, c: Any) -> Any:
        return builder.fadd(builder.fmul(a, b, flags=_FUSABLE), c, flags=_FUSABLE)

    # Horner's rule in f², two terms at a time: half as long a chain to wait for.
    square = builder.fmul(fraction, fraction)
    power = terms.pop(0) if len(terms) % 2 else multiply_add(terms.pop(0), fraction, terms.pop(0))
    for odd, even in zip(terms[::2], terms[1::2], strict=True):
        power = multiply_add(power, square, multiply_add(odd, fraction, even))

    exponent = builder.shl(builder.bitcast(rounded, integers), constant(mantissa, integers))
    return builder.bitcast(builder.add(builder.bitcast(power, integers), exponent), x.type)


def _absolute(builder: Any, x: Any) -> Any:
    suffix = "f32" if isinstance(x.type.element, ir.FloatType) else "f64"
    name = f"llvm.fabs.v{x.type.count}{suffix}"
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(x.type, [x.type]), name
    )
    return builder.call(function, [x])


def _rough_reciprocal(builder: Any, x: Any) -> Any:
    """1 / x within 5%, for x > 0: a float's bits are nearly its logarithm, so subtract them."""
    single = isinstance(x.type.element, ir.FloatType)
    integers = ir.VectorType(ir.IntType(32 if single else 64), x.type.count)
    one = ir.Constant(integers, [0x7EF311C7 if single else 0x7FDE623822FC16E6] * x.type.count)
    return builder.bitcast(builder.sub(one, builder.bitcast(x, integers)), x.type)


def _reducer(combine: Callable[..., Any]) -> Any:
    def reduce(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value, lanes = args[0], vector.lanes
            while lanes > 1:
                lanes //= 2
                low = _shuffle(builder, value, range(lanes))
                value = combine(builder, low, _shuffle(builder, value, range(lanes, 2 * lanes)))
            return builder.extract_element(value, ir.IntType(32)(0))

        return vector.dtype(vector), emit

    return intrinsic(reduce)


if_greater = _lanewise(_if_greater)  # if_greater(a, b, then, otherwise)
maximum = _lanewise(_maximum)
minimum = _lanewise(_minimum)
absolute = _lanewise(_absolute)
exp2 = _lanewise(_exp2)
rough_reciprocal = _lanewise(_rough_reciprocal)
filled = _lanewise(lambda builder, like, value: value)  # filled(like, number)
lane_numbers = _lanewise(
    lambda builder, like: ir.Constant(like.type, [float(i) for i in range(like.type.count)])
)
total = _reducer(lambda builder, a, b: builder.fadd(a, b))
largest = _reducer(_maximum)
