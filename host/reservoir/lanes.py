"""Short vectors for numba kernels, with numpy's operators but no promotion of types.

Numba widens every integer to 64 bits and leaves short loops scalar. These map straight to LLVM's
vector types, which it lowers to whatever the processor has. Indices are not checked, and count
elements of a C-contiguous array of any rank.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

WIDTH = 16

intrinsic: Callable[[Any], Any] = extending.intrinsic
"""Numba's own annotation does not drop the typing context from the parameters."""


class Vector(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(name=f"Vector({dtype}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


def _loader(width: int) -> Any:
    @intrinsic
    def load(typing: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = context.get_value_type(signature.return_type)
            return builder.load(_address(context, builder, signature, args, vector), align=1)

        return (Vector(array.dtype, width)(array, index), emit) if array.layout == "C" else None

    return load


load = _loader(WIDTH)
load_half = _loader(WIDTH // 2)


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, args[2].type), align=1)

    fits = array.layout == "C" and array.dtype == vector.dtype
    return (types.void(array, index, vector), emit) if fits else None


def _spread(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    blank = ir.Constant(context.get_value_type(vector), None)
    scalar = context.cast(builder, value, given, vector.dtype)
    first = builder.insert_element(blank, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), vector.width)(None))


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """A scalar in every lane."""
    vector = Vector(types.unliteral(value), WIDTH)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _spread(context, builder, args[0], signature.args[0], vector)

    return vector(value), emit


@intrinsic
def convert(typing: Any, vector: Any, dtype: Any) -> Any:
    """Signed integers as floats, or as integers of another width."""
    result = Vector(dtype.instance_type, vector.width)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        resize = builder.sext if result.dtype.bitwidth > vector.dtype.bitwidth else builder.trunc
        cast = builder.sitofp if isinstance(result.dtype, types.Float) else resize
        return cast(args[0], context.get_value_type(result))

    return result(vector, dtype), emit


def _define(function: Callable[..., Any], on_integers: Any, on_floats: Any = None) -> None:
    """Give vectors an operator, whose right side may also be a scalar."""

    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            instruction = on_floats if isinstance(left.dtype, types.Float) else on_integers
            return instruction(builder, args[0], _spread(context, builder, args[1], right, left))

        return left(left, right), emit

    @overload(function, strict=False)
    def choose(left: Any, right: Any) -> Any:
        if isinstance(left, Vector) and (right == left or isinstance(right, types.Number)):
            return lambda left, right: apply(left, right)
        return None


_Builder = ir.IRBuilder
_define(operator.add, _Builder.add, _Builder.fadd)
_define(operator.sub, _Builder.sub, _Builder.fsub)
_define(operator.mul, _Builder.mul, _Builder.fmul)
_define(operator.and_, _Builder.and_)
_define(operator.or_, _Builder.or_)
_define(operator.xor, _Builder.xor)
_define(operator.lshift, _Builder.shl)
# The right shift brings in zeros, and a comparison gives all ones where it holds.
_define(operator.rshift, _Builder.lshr)
_define(operator.gt, lambda builder, a, b: builder.sext(builder.icmp_signed(">", a, b), a.type))
