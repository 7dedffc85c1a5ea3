"""Vectors of float32 for numba kernels, as LLVM vectors, which compile for any processor.

numba's own vectoriser leaves loops as short as a row of neurons scalar, and keeps no tile of sums in registers.
Arrays must be C-contiguous float32 or, to be read only, bytes. Indices count elements from the array's start.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic as typed_intrinsic
from numba.extending import models, overload, register_model

_HAS_AVX512 = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
LANES = 16 if _HAS_AVX512 else 8
TILE_VECTORS = 2 if _HAS_AVX512 else 1
"""Eleven rows of this many vectors fit the registers of AVX-512, of AVX2 and of NEON."""

intrinsic: Any = typed_intrinsic  # Its stubs count the typing context among the arguments of a call.
_IR_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FAST = ("fast",)


def padded(values: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """Pad the last axis with zeros to whole vectors, and align the rows with cache lines."""
    shape = (*values.shape[:-1], -(-values.shape[-1] // LANES) * LANES)
    memory = np.zeros(math.prod(shape) + 64, dtype)
    aligned = memory[-memory.ctypes.data % 64 // memory.itemsize :][: math.prod(shape)].reshape(shape)
    aligned[..., : values.shape[-1]] = values
    return aligned


class _Vector(types.Type):
    pass


_vector = _Vector(f"float32x{LANES}")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _IR_VECTOR))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    assert kind.layout == "C" and kind.dtype in {types.float32, types.int8, types.uint8}
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def _load(builder: Any, kind: Any, address: Any) -> Any:
    stored = _IR_VECTOR if kind.dtype == types.float32 else ir.VectorType(ir.IntType(8), LANES)
    vector = builder.load(builder.bitcast(address, stored.as_pointer()), align=1, typ=stored)
    if stored is _IR_VECTOR:
        return vector
    return (builder.sitofp if kind.dtype.signed else builder.uitofp)(vector, _IR_VECTOR)


def _store(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(address, _IR_VECTOR.as_pointer()), align=4)


def _splat(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_IR_VECTOR(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    return _vector(array, types.intp), lambda context, builder, _, values: _load(
        builder, array, _address(context, builder, array, *values)
    )


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    return types.void(array, types.intp, _vector), lambda context, builder, _, values: _store(
        builder, _address(context, builder, array, *values[:2]), values[2]
    )


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    return _vector(types.float32), lambda _, builder, __, values: _splat(builder, values[0])


@intrinsic
def total(_: Any, value: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _IR_VECTOR])
        reduce = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f32")
        return builder.call(reduce, [ir.FloatType()(0), values[0]], fastmath=_FAST)

    return types.float32(_vector), generate


def _binary(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    return intrinsic(lambda _, a, b: (_vector(a, b), lambda _, builder, __, values: instruction(builder, *values)))


def _chosen(relation: str) -> Any:
    return _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(relation, a, b, _FAST), a, b))


def _define(operation: Callable[..., Any], instruction: str) -> None:
    compiled = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FAST))
    overload(operation)(lambda a, b: (lambda a, b: compiled(a, b)) if a == b == _vector else None)


smaller, larger = _chosen("<"), _chosen(">")
_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@intrinsic
def root(_: Any, value: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        kind = ir.FunctionType(_IR_VECTOR, [_IR_VECTOR])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32"), values)

    return _vector(_vector), generate


@intrinsic
def exp(_: Any, value: Any) -> Any:
    """The series of exp(x/256), squared eight times: within 0.01% for |x| ≤ 30."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        result = one = _IR_VECTOR(1.0)
        for order in (4, 3, 2, 1):
            term = builder.fmul(values[0], _IR_VECTOR(1 / 256 / order))
            result = builder.fadd(builder.fmul(result, term, flags=("contract",)), one, flags=("contract",))
        for _squaring in range(8):
            result = builder.fmul(result, result)
        return result

    return _vector(_vector), generate


@intrinsic(prefer_literal=True)
def correlate_row(
    _: Any, pixels: Any, at: Any, taps: Any, tap_at: Any, sums: Any, sum_at: Any, layout: Any, rows: Any, vectors: Any
) -> Any:
    """sums[sum_at + r·k + c] = Σᵢⱼ pixels[at + i·line + j + r·step] · taps[tap_at + (i·n + j)·k + c].

    `layout` is (m, n, line, step, k). i < m, j < n, r < `rows` and c < `vectors`·LANES, the last two literal. All the
    sums stay in registers until the end.
    """
    if not isinstance(rows, types.IntegerLiteral) or not isinstance(vectors, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        kinds, number = (pixels, taps, sums), values[1].type
        first_pixel, first_tap, first_sum = (
            _address(context, builder, kind, *values[2 * i : 2 * i + 2]) for i, kind in enumerate(kinds)
        )
        lines, length, line, step, channels = cgutils.unpack_tuple(builder, values[6])
        places = [(r, v) for r in range(rows.literal_value) for v in range(vectors.literal_value)]
        tile = {place: cgutils.alloca_once_value(builder, _IR_VECTOR(None)) for place in places}
        with cgutils.for_range(builder, lines) as i, cgutils.for_range(builder, length) as j:
            pixel = builder.gep(first_pixel, [builder.add(builder.mul(i.index, line), j.index)])
            tap = builder.gep(first_tap, [builder.mul(builder.add(builder.mul(i.index, length), j.index), channels)])
            for (r, v), slot in tile.items():
                spread = _splat(builder, builder.load(builder.gep(pixel, [builder.mul(number(r), step)])))
                product = builder.fmul(spread, _load(builder, taps, builder.gep(tap, [number(v * LANES)])), flags=_FAST)
                builder.store(builder.fadd(builder.load(slot), product, flags=_FAST), slot)
        for (r, v), slot in tile.items():
            index = builder.add(builder.mul(number(r), channels), number(v * LANES))
            _store(builder, builder.gep(first_sum, [index]), builder.load(slot))

    index = types.intp
    return types.void(pixels, index, taps, index, sums, index, types.UniTuple(index, 5), rows, vectors), generate
