"""The innermost step of a matrix product, in vector registers. Importing it loads numba.

At these sizes BLAS spends as long preparing as multiplying, and a plain loop keeps its sums in
memory. LLVM fits the vectors to any processor.
"""

# mypy: disable-error-code="import-untyped, no-untyped-call"
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic(prefer_literal=True)
def multiply_tile(_: Any, A: Any, B: Any, out: Any, rows: Any, left: Any, width: Any) -> Any:
    """out[rows, left : left + width] = A[rows] @ B[:, left : left + width]"""

    vector = ir.VectorType(ir.DoubleType(), width.literal_value)
    every_lane = ir.VectorType(ir.IntType(32), width.literal_value)(None)

    def build(context: Any, code: Any, signature: Any, given: Any) -> None:
        def cell(which: int, *at: Any) -> Any:
            kind = signature.args[which]
            array = context.make_array(kind)(context, code, given[which])
            return cgutils.get_item_pointer(context, code, kind, array, at)

        each_row, column = cgutils.unpack_tuple(code, given[3]), given[4]
        sums = [cgutils.alloca_once_value(code, vector(None)) for _ in each_row]
        inner = code.extract_value(context.make_array(B)(context, code, given[1]).shape, 0)
        with cgutils.for_range(code, inner) as k:
            b = code.load(code.bitcast(cell(1, k.index, column), vector.as_pointer()), align=8)
            for row, total in zip(each_row, sums, strict=True):
                a = code.insert_element(b, code.load(cell(0, row, k.index)), ir.IntType(32)(0))
                product = code.fmul(code.shuffle_vector(a, a, every_lane), b, flags=["contract"])
                code.store(code.fadd(code.load(total), product, flags=["contract"]), total)
        for row, total in zip(each_row, sums, strict=True):
            place = code.bitcast(cell(2, row, column), vector.as_pointer())
            code.store(code.load(total), place, align=8)

    return (
        (types.void(A, B, out, rows, left, width), build) if B.layout == out.layout == "C" else None
    )
