"""Interchange, distribution and tiling, on sizes that take several panels."""

import ctypes
import re
from pathlib import Path

import numpy as np
import pytest

from harness.nests import c_nests, products
from lodestore.targets import find_target
from tests.support import jit, optimized, tool

X86 = find_target("x86_64-unknown-linux-gnu", "haswell", "+avx,+avx2")
FILES = Path(__file__).parent / "files"
PRODUCT = (FILES / "jam-loops/product.ll").read_text()
PACKING = "allow-allocation,jam-loops"


def product(text, n):
    arrays = np.random.default_rng(n).random((3, n, n))
    jit(text, "product", None, *[ctypes.c_void_p] * 3, ctypes.c_long)(*[array.ctypes.data for array in arrays], n)
    return arrays.tobytes()


@pytest.mark.parametrize(("passes", "detail"), [("jam-loops", "in panels"), (PACKING, "from a packed copy")])
def test_a_product_in_panels(passes, detail):
    after, report = optimized(PRODUCT, passes, X86)
    assert report.applied[0].detail.endswith(detail)
    assert ("@malloc" in after) == (passes == PACKING)
    for n in (1, 7, 8, 9, 121, 129, 255):
        assert product(after, n) == product(PRODUCT, n)


def test_a_product_without_memory_for_its_buffer():
    after, _ = optimized(PRODUCT, PACKING, X86)
    failing = after.replace("declare ptr @malloc(i64)", "define internal ptr @malloc(i64 %size) { ret ptr null }")
    assert failing != after
    assert product(failing, 50) == product(PRODUCT, 50)


@pytest.mark.parametrize(
    "own",
    ["define ptr @malloc(i64 %size) {\n  ret ptr null\n}\n", "@free = global i32 0\n", "declare i32 @free(ptr)\n"],
)
def test_no_buffer_where_the_names_mean_something_else(own):
    _, report = optimized(PRODUCT + own, PACKING, X86)
    assert report.applied[0].detail.endswith("in panels")


def test_a_loop_that_gains_another_is_no_longer_said_to_be_parallel():
    """Its iterations were independent only within one of the outer loop's."""
    text = (FILES / "interchange-loops/by_columns.ll").read_text()
    text = re.sub(r"double.*, ptr %[pq]\b", r"\g<0>, !llvm.access.group !0", text)
    text = text.replace("label %latch, label %inner", "label %latch, label %inner, !llvm.loop !1")
    text += '!0 = distinct !{}\n!1 = distinct !{!1, !2}\n!2 = !{!"llvm.loop.parallel_accesses", !0}\n'
    moved, original = optimized(text, "interchange-loops", X86)[0].split("\nouter.1:")
    assert (moved.count("!llvm.access.group"), original.count("!llvm.access.group")) == (0, 2)


def test_generated_products_in_c():
    tool("clang-22")
    failures, counts = c_nests.check(range(30), 15, products.Writer)
    assert not failures
    assert all(counts[way] for way in ("tile", "lanes", "along-rows", "sum-innermost"))
