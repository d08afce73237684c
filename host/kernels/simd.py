"""Short vectors for numba kernels, with numpy's operators but no promotion of types.

Numba widens every integer to 64 bits and leaves short loops scalar. These map straight to LLVM's
vector types, which it lowers to whatever the processor has. Indices are not checked, and count
elements of a C-contiguous array of any rank.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from cellfab.host.kernels.bits import intrinsic

WIDTH = 16


class Vector(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(name=f"Vector({dtype}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any, shape: Any) -> Any:
    """The address of a vector of LLVM type `shape`, from an element of an array on."""
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), shape.as_pointer())


def spread(builder: Any, value: Any, shape: Any) -> Any:
    """An LLVM scalar in every lane."""
    first = builder.insert_element(shape(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), shape.count)(None))


def accessors(width: int, dtype: Any = None) -> tuple[Any, Any]:
    """`load(array, index)` and `store(array, index, vector)`.

    With a `dtype` they take the array's memory as that, and otherwise as the array's own type.
    """

    @intrinsic
    def load(typing: Any, array: Any, index: Any) -> Any:
        vector = Vector(dtype or array.dtype, width)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            shape = context.get_value_type(vector)
            address = pointer(context, builder, array, args[0], args[1], shape)
            return builder.load(address, align=1)

        return (vector(array, types.intp), emit) if array.layout == "C" else None

    @intrinsic
    def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            address = pointer(context, builder, array, args[0], args[1], args[2].type)
            builder.store(args[2], address, align=1)

        fits = array.layout == "C" and vector.dtype == (dtype or array.dtype)
        return (types.void(array, types.intp, vector), emit) if fits else None

    return load, store


load, store = accessors(WIDTH)
load_half, _ = accessors(WIDTH // 2)


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """A scalar in every lane."""
    vector = Vector(types.unliteral(value), WIDTH)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return spread(builder, args[0], context.get_value_type(vector))

    return vector(vector.dtype), emit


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
    """Give a binary function its lane-wise meaning; a scalar operand fills every lane."""

    def typer(left: Any, right: Any) -> Any:
        vectors = {kind for kind in (left, right) if isinstance(kind, Vector)}
        return vectors.pop() if len(vectors) == 1 else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = signature.return_type
        shape = context.get_value_type(vector)
        operands = [
            value
            if kind == vector
            else spread(builder, context.cast(builder, value, kind, vector.dtype), shape)
            for value, kind in zip(args, signature.args, strict=True)
        ]
        build = on_floats if isinstance(vector.dtype, types.Float) else on_integers
        return build(builder, *operands)

    type_callable(function)(lambda _: typer)
    for operands in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(function, *operands)(lower)


def larger(left: Any, right: Any) -> Any:
    """The larger of each pair of signed lanes."""
    raise NotImplementedError("for compiled code only")


_Builder = ir.IRBuilder
for _name, _instructions in {
    "add": (_Builder.add, _Builder.fadd),
    "sub": (_Builder.sub, _Builder.fsub),
    "mul": (_Builder.mul, _Builder.fmul),
    "and_": (_Builder.and_,),
    "or_": (_Builder.or_,),
    "xor": (_Builder.xor,),
    "lshift": (_Builder.shl,),
    "rshift": (_Builder.lshr,),  # It brings in zeros.
}.items():
    _define(getattr(operator, _name), *_instructions)
    _define(getattr(operator, "i" + _name.rstrip("_")), *_instructions)
# A comparison is signed, and gives all ones where it holds.
_define(operator.gt, lambda builder, a, b: builder.sext(builder.icmp_signed(">", a, b), a.type))
_define(larger, lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b))
