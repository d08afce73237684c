"""A 256-bit vector for compiled code: sixteen int16 lanes, or just 256 bits.

The kernels' loops are too short for the compiler to vectorise them well by itself. These are
LLVM's portable vector operations, so they become AVX2, SSE or NEON as the machine allows.
Offsets count elements from the start of a C-contiguous array, and are not checked.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.extending import lower_builtin, models, register_model, type_callable

from cellfab.host.bits import intrinsic

LANES = 16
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


class Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(name="cellfab.Vector")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Vector) -> None:
        super().__init__(manager, numba_type, _SHORTS)


_VECTOR = Vector()


def _spread(builder: Any, value: Any, shape: ir.VectorType) -> Any:
    first = builder.insert_element(shape(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _VECTOR:
        return value
    return _spread(builder, context.cast(builder, value, kind, types.int16), _SHORTS)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, offset: Any, shape: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), shape.as_pointer())


def _define(function: Callable[..., Any], build: Callable[..., Any]) -> None:
    """Give a binary function its lane-wise meaning; an integer operand fills every lane."""

    def typer(left: Any, right: Any) -> Any:
        return _VECTOR if _VECTOR in (left, right) else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        return build(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

    type_callable(function)(lambda _: typer)
    for operands in ((Vector, Vector), (Vector, types.Integer), (types.Integer, Vector)):
        lower_builtin(function, *operands)(lower)


def larger(left: Any, right: Any) -> Any:
    """The larger of each pair of lanes."""
    raise NotImplementedError("for compiled code only")


def above(left: Any, right: Any) -> Any:
    """-1 in the lanes where left > right, else 0."""
    raise NotImplementedError("for compiled code only")


for _name, _build in {
    "and_": ir.IRBuilder.and_,
    "or_": ir.IRBuilder.or_,
    "xor": ir.IRBuilder.xor,
    "add": ir.IRBuilder.add,
    "sub": ir.IRBuilder.sub,
    "rshift": ir.IRBuilder.lshr,
}.items():
    _define(getattr(operator, _name), _build)
    _define(getattr(operator, "i" + _name.rstrip("_")), _build)
_define(larger, lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b))
_define(above, lambda builder, a, b: builder.sext(builder.icmp_signed(">", a, b), _SHORTS))


@intrinsic
def filled(typing_context: Any, value: Any) -> Any:
    """A vector with the integer in every lane."""
    return _VECTOR(types.int16), lambda _, builder, __, args: _spread(builder, args[0], _SHORTS)


@intrinsic
def load(typing_context: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, array, args[0], args[1], _SHORTS), align=1)

    return _VECTOR(array, types.intp), generate


@intrinsic
def store(typing_context: Any, array: Any, offset: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(
            args[2], _pointer(context, builder, array, args[0], args[1], _SHORTS), align=1
        )

    return types.void(array, types.intp, _VECTOR), generate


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
        pointer = _pointer(context, builder, array, args[0], args[1], _FLOATS)
        factors = [_spread(builder, factor, _FLOATS) for factor in args[3:]]
        factor = builder.select(builder.bitcast(args[2], _FLAGS), *factors)
        builder.store(builder.fmul(builder.load(pointer, align=1), factor), pointer, align=1)

    return types.void(array, types.intp, types.uint16, types.float32, types.float32), generate


@intrinsic
def draw(typing_context: Any, odds: Any, bars: Any, offset: Any, dice: Any, start: Any) -> Any:
    """Sixteen flags: whether `odds / (1 + odds) > bars * dice`, with the dice read from `start`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        ratio, bar, die = (
            builder.load(_pointer(context, builder, kind, array, at, _FLOATS), align=1)
            for kind, array, at in (
                (odds, args[0], args[2]),
                (bars, args[1], args[2]),
                (dice, args[3], args[4]),
            )
        )
        needed = builder.fmul(builder.fmul(bar, die), builder.fadd(ratio, _FLOATS([1.0] * LANES)))
        return builder.bitcast(builder.fcmp_ordered(">", ratio, needed), ir.IntType(16))

    return types.uint16(odds, bars, types.intp, dice, types.intp), generate
