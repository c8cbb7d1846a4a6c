"""exp, tanh and a small matrix product, written so that they run on eight numbers at a time.

The C library's exp and tanh take one number a call, which stops a loop from vectorising.
"""

import math
from typing import Any

import numba
import numpy as np
import torch.nn.functional as F
from llvmlite import ir
from numba import float32 as f32
from numba.core import cgutils
from torch import Tensor

from pgtutor.fast.launch import helper

intrinsic: Any = numba.extending.intrinsic  # Marks a function that writes its own LLVM code.

TILE_ROWS, TILE_COLUMNS = 4, 16
_LOG2_E, _LN_2 = np.float32(1 / math.log(2)), np.float32(math.log(2))
# The polynomial that meets exp at the Chebyshev points of [-ln 2 / 2, ln 2 / 2].
_C0, _C1, _C2, _C3, _C4, _C5 = (
    np.polynomial.Chebyshev.interpolate(np.exp, 5, domain=[-_LN_2 / 2, _LN_2 / 2])
    .convert(kind=np.polynomial.Polynomial)
    .coef.astype(np.float32)
)
# A minimax fit of tanh(x) / x on [0, 7.9] by a ratio of two quartics in x squared.
_P1, _P2, _P3, _P4 = np.array([0.134528586, 3.58164322e-3, 2.20669418e-5, 1.54896339e-8], "f4")
_Q1, _Q2, _Q3, _Q4 = np.array([0.467861884, 2.62023384e-2, 3.42798416e-4, 8.62371869e-7], "f4")
_TANH_LIMIT = 7.9


@intrinsic
def _power_of_two(_: Any, exponent: Any) -> Any:
    """2 ** n for a whole-numbered float n, built directly from its bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integer = ir.IntType(32)
        biased = builder.add(builder.fptosi(arguments[0], integer), integer(127))
        return builder.bitcast(builder.shl(biased, integer(23)), ir.FloatType())

    return f32(f32), generate


@helper
def exp(x: Any) -> Any:
    """exp for x within +-60, and its value at the nearer end beyond: never a slow denormal."""
    x = f32(-60) if x < f32(-60) else x
    x = f32(60) if x > f32(60) else x
    n = np.rint(x * _LOG2_E)
    r = x - n * _LN_2
    return (_C0 + r * (_C1 + r * (_C2 + r * (_C3 + r * (_C4 + r * _C5))))) * _power_of_two(n)


@helper
def exp_of_twice(values: Any, factors: Any) -> None:
    """Fill `factors` with exp(2x) of as many `values` as it has room for."""
    for i in range(len(factors)):
        factors[i] = exp(f32(2) * values[i])


@helper
def tanh(x: Any) -> Any:
    """Within 1e-6 of the value, near zero too, where a freshly initialised model lives."""
    x = f32(-_TANH_LIMIT) if x < f32(-_TANH_LIMIT) else x
    x = f32(_TANH_LIMIT) if x > f32(_TANH_LIMIT) else x
    s = x * x
    above = f32(1) + s * (_P1 + s * (_P2 + s * (_P3 + s * _P4)))
    below = f32(1) + s * (_Q1 + s * (_Q2 + s * (_Q3 + s * _Q4)))
    return x * above / below


@helper
def copy(source: Any, destination: Any) -> None:
    """Several times quicker than Numba's slice assignment, which allows for broadcasting."""
    for i in range(len(source)):
        destination[i] = source[i]


@intrinsic
def largest(_: Any, a: Any, b: Any) -> Any:
    """max(a, b) in a form that the compiler may vectorise as a reduction."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType()] * 2)
        maximum = cgutils.get_or_insert_function(builder.module, kind, "llvm.maxnum.f32")
        return builder.call(maximum, arguments, fastmath=("nnan", "nsz"))

    return f32(f32, f32), generate


@helper
def exponentiate(values: Any) -> Any:
    """Replace each value by exp(value - peak). Returns the peak and the sum."""
    peak, total = values[0], f32(0)
    for i in range(len(values)):
        peak = largest(peak, values[i])
    for i in range(len(values)):
        values[i] = exp(values[i] - peak)
        total += values[i]
    return peak, total


@helper
def softmax(scores: Any) -> None:
    """Turn scores into probabilities, in place."""
    scale = f32(1) / exponentiate(scores)[1]
    for i in range(len(scores)):
        scores[i] *= scale


def cut_into_panels(matrix: Tensor) -> Tensor:
    """A matrix, or a stack of them, in the strips that `multiply_tile` reads."""
    missing = -matrix.size(-1) % TILE_COLUMNS
    if missing:
        matrix = F.pad(matrix, (0, missing))
    return matrix.unflatten(-1, (-1, TILE_COLUMNS)).transpose(-3, -2).contiguous()


def tile_product(height: int) -> Any:
    """A function that computes one `height` x 16 tile of out = left @ right, summed in registers.

    `panels` is `right` cut into strips of 16 columns, [strips, inner, 16]. A BLAS call would redo
    that cut at every step of a sequence, which costs nearly as much as the product.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b, c = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in range(3)
        )
        first_row, strip = arguments[3:]
        index, lane = first_row.type, ir.IntType(32)
        vector = ir.VectorType(ir.FloatType(), TILE_COLUMNS)
        inner, out_width = builder.extract_value(b.shape, 1), builder.extract_value(c.shape, 1)

        def at(array: Any, major: Any, width: Any, minor: Any) -> Any:
            return builder.gep(array.data, [builder.add(builder.mul(major, width), minor)])

        rows = [builder.add(first_row, index(r)) for r in range(height)]
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in rows]
        everywhere = ir.VectorType(lane, TILE_COLUMNS)(None)
        with cgutils.for_range(builder, inner) as loop:
            line = builder.add(builder.mul(strip, inner), loop.index)
            address = builder.bitcast(
                at(b, line, index(TILE_COLUMNS), index(0)), vector.as_pointer()
            )
            weights = builder.load(address, align=4)
            for r, total in zip(rows, sums, strict=True):
                value = builder.load(at(a, r, builder.extract_value(a.shape, 1), loop.index))
                one = builder.insert_element(vector(None), value, lane(0))
                product = builder.fmul(
                    builder.shuffle_vector(one, one, everywhere), weights, flags=("contract",)
                )
                builder.store(
                    builder.fadd(builder.load(total), product, flags=("contract",)), total
                )
        for r, total in zip(rows, sums, strict=True):
            address = at(c, r, out_width, builder.mul(strip, index(TILE_COLUMNS)))
            builder.store(
                builder.load(total), builder.bitcast(address, vector.as_pointer()), align=4
            )

    @intrinsic
    def multiply(_: Any, left: Any, panels: Any, out: Any, row: Any, panel: Any) -> Any:
        return numba.void(left, panels, out, numba.intp, numba.intp), generate

    return multiply


multiply_tile = tile_product(TILE_ROWS)
