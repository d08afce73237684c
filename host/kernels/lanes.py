"""The CORPSE kernels' vector, 16 int16 lanes or just 256 bits, and what only they do with it."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import njit, types

from cellfab.host.kernels.bits import intrinsic
from cellfab.host.kernels.simd import WIDTH, Vector, accessors, pointer, spread

LANES = WIDTH
BITS = 256
WORDS = 4

_compiler: Any = partial(njit, _nrt=False, error_model="numpy", no_cfunc_wrapper=True)

kernel: Any = _compiler(cache=True, nogil=True)
"""Compiles a function that allocates nothing. Without reference counts, threads share no writes."""

inner: Any = _compiler(no_cpython_wrapper=True)
"""The same for a function that only kernels call, which then compiles in half the time."""

_SHORTS = ir.VectorType(ir.IntType(16), LANES)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_FLAGS = ir.VectorType(ir.IntType(1), LANES)
_VECTOR = Vector(types.int16, LANES)

load, store = accessors(LANES, types.int16)


@intrinsic
def filled(typing_context: Any, value: Any) -> Any:
    """A vector with the integer in every lane."""
    return _VECTOR(types.int16), lambda _, builder, __, args: spread(builder, args[0], _SHORTS)


@intrinsic
def signs(typing_context: Any, vector: Any) -> Any:
    """Bit k is set where lane k is negative."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(builder.icmp_signed("<", args[0], _SHORTS(None)), ir.IntType(16))

    return types.uint16(_VECTOR), generate


@intrinsic
def largest(typing_context: Any, vector: Any) -> Any:
    """The largest lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(16), [_SHORTS])
        reduce = builder.module.declare_intrinsic("llvm.vector.reduce.smax.v16i16", fnty=kind)
        return builder.call(reduce, args)

    return types.int16(_VECTOR), generate


@intrinsic
def scale(typing_context: Any, array: Any, offset: Any, flags: Any, one: Any, zero: Any) -> Any:
    """Multiply sixteen float32 in place: by `one` where their flag is set, else by `zero`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = pointer(context, builder, array, args[0], args[1], _FLOATS)
        factors = [spread(builder, factor, _FLOATS) for factor in args[3:]]
        factor = builder.select(builder.bitcast(args[2], _FLAGS), *factors)
        builder.store(builder.fmul(builder.load(address, align=1), factor), address, align=1)

    return types.void(array, types.intp, types.uint16, types.float32, types.float32), generate


@intrinsic
def draw(typing_context: Any, odds: Any, bars: Any, offset: Any, dice: Any, start: Any) -> Any:
    """Sixteen flags: whether `odds / (1 + odds) > bars * dice`, with the dice read from `start`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        ratio, bar, die = (
            builder.load(pointer(context, builder, kind, array, at, _FLOATS), align=1)
            for kind, array, at in (
                (odds, args[0], args[2]),
                (bars, args[1], args[2]),
                (dice, args[3], args[4]),
            )
        )
        needed = builder.fmul(builder.fmul(bar, die), builder.fadd(ratio, _FLOATS([1.0] * LANES)))
        return builder.bitcast(builder.fcmp_ordered(">", ratio, needed), ir.IntType(16))

    return types.uint16(odds, bars, types.intp, dice, types.intp), generate
