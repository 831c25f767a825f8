"""What the types of a function's arrays suggest about their strides. Guards test it, so only speed rests on this."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Final

from lodestore.analysis.guards.hints import LIKELY_STRIDE, MAY_BE_REVERSED, USUAL_STRIDE
from lodestore.ir import Argument, Function, Module

# The types are in the function's mangled name, and a parameter's strides are the members of its seventh field.
_ARRAY_TYPE: Final = re.compile(r"5ArrayI(\w+?)Li([1-9]\d*)E1([ACF])")
_STRIDE: Final = re.compile(r"(arg\.[\w.]+)\.6\.\d+")
_ITEM_SIZES: Final = {
    code: size
    for size, codes in {1: "a b h", 2: "s t", 4: "f i j", 8: "d x y 9complex64", 16: "10complex128"}.items()
    for code in codes.split()
}


@contextlib.contextmanager
def marking_strides(module: Module, has_exact_types: bool) -> Iterator[None]:
    """Meanwhile, attributes say what each stride is expected to be.

    With `has_exact_types`, a contiguous vector would not have been given the type of one with any layout.
    """
    marks = [mark for function in module.definitions for mark in _marks(function, has_exact_types)]
    originals = {stride: stride.attributes for stride, _ in marks}
    for stride, mark in marks:
        stride.attributes = stride.attributes.adding(mark)
    yield
    for stride, attributes in originals.items():
        stride.attributes = attributes


def _marks(function: Function, has_exact_types: bool) -> Iterator[tuple[Argument, str]]:
    arrays: dict[str, list[Argument]] = {}
    for argument in function.arguments:
        if match := _STRIDE.fullmatch(argument.name):
            arrays.setdefault(match[1], []).append(argument)
    types = _ARRAY_TYPE.findall(function.name)
    if [int(dimensions) for _, dimensions, _ in types] != [len(strides) for strides in arrays.values()]:
        return
    for (item, _, layout), strides in zip(types, arrays.values(), strict=True):
        size = _ITEM_SIZES.get(item)
        if size is None:
            continue
        is_view_of_vector = layout == "A" and len(strides) == 1
        for stride in strides:
            if stride is not strides[0 if layout == "F" else -1] or (is_view_of_vector and has_exact_types):
                yield stride, f'{USUAL_STRIDE}="0"'
            else:
                yield stride, f'{LIKELY_STRIDE if layout == "A" else USUAL_STRIDE}="{size}"'
        if is_view_of_vector:
            yield strides[0], MAY_BE_REVERSED
