"""Turns `x * 8` into `x << 3`. It shows how to match an instruction and replace it.

lodestore opt --load examples/multiply_to_shift.py --passes multiply-to-shift FILE --diff
"""

from lodestore import Context, function_pass
from lodestore.ir import Binary, Builder, ConstInt, Function
from lodestore.ir.flags import NUW


@function_pass("multiply-to-shift")
def multiply_to_shift(function: Function, cx: Context) -> None:
    """Replace multiplications by a power of two with shifts."""
    for product in function.instructions(Binary):
        factor = product.right
        if product.opcode != "mul" or not isinstance(factor, ConstInt):
            continue
        if factor.value.bit_count() != 1:
            cx.missed(product, "not-a-power-of-two")
        elif cx.attempt(product, "became-a-shift"):
            # `nsw` is dropped: for the sign bit it promises more of a shift than of a product.
            shift = Builder(product).binary("shl", product.left, factor.value.bit_length() - 1, product.flags & NUW)
            shift.name = product.name
            product.replace_with(shift)
