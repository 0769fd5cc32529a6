"""Fixed-width float vectors for Numba kernels.

Numba keeps an array of running sums in memory. These types stay in vector registers, on
whichever instruction set the machine has.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

FUSE = ("contract",)
# Callers leave out each function's first argument, which a type checker cannot know.
intrinsic: Any = extending.intrinsic


class Lanes(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        self.vector = ir.VectorType(ir.FloatType(), width)
        super().__init__(name=f"Lanes({width})")

    def __reduce__(self) -> Any:
        return Lanes, (self.width,)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any, lanes: Lanes) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
    return builder.bitcast(first, lanes.vector.as_pointer())


def _is_flat_float(array: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C"


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, start: Any, width: Any) -> Any:
    """`width` floats from a flat offset. Like Numba's own indexing, it checks no bounds."""
    if not _is_flat_float(array) or not isinstance(width, types.IntegerLiteral):
        return None
    lanes = Lanes(width.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], args[1], lanes), align=4)

    return lanes(array, types.intp, width), generate


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    if not _is_flat_float(array):
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], lanes), align=4)

    return types.void(array, types.intp, lanes), generate


@intrinsic
def add_scaled(typing: Any, total: Any, lanes: Any, scale: Any) -> Any:
    """total + lanes * scale"""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(total.vector(None), args[2], ir.IntType(32)(0))
        everywhere = ir.VectorType(ir.IntType(32), total.width)(None)
        scaled = builder.fmul(args[1], builder.shuffle_vector(first, first, everywhere), flags=FUSE)
        return builder.fadd(args[0], scaled, flags=FUSE)

    return total(total, total, types.float32), generate
