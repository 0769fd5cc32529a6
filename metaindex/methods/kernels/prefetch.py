"""Lets a kernel ask for memory ahead of time, where it reads rows of a large matrix at random."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from metaindex.arrays import Array, kernel
from metaindex.methods.kernels.lanes import intrinsic

FOUR_BYTE_VALUES_A_LINE = 16


@intrinsic
def prefetch(typing: Any, array: Any, at: Any) -> Any:
    """A hint only, which never faults."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(first, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # To read, into every level of the cache, as data.
        builder.call(hint, [address, *map(cgutils.int32_t, (0, 3, 1))])

    return types.void(array, types.intp), generate


@kernel
def prefetch_row(indptr: Array, indices: Array, data: Array, row: int) -> None:
    for entry in range(indptr[row], indptr[row + 1], FOUR_BYTE_VALUES_A_LINE):
        prefetch(indices, entry)
        prefetch(data, entry)
