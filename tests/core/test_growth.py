"""Large inputs of each shape go through the default pipelines, without recursing as deep as they are."""

import inspect
import sys

import pytest

from benchmarks.shapes import SHAPES, TRIPLES, module
from tests.support import optimized

SIZE = 400


@pytest.mark.parametrize("target", TRIPLES)
@pytest.mark.parametrize("shape", SHAPES)
def test_depth_of_input_needs_no_depth_of_stack(shape, target):
    text = module(shape, SIZE, target)
    optimized(module(shape, 2, target))  # imports the passes
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(len(inspect.stack(0)) + SIZE // 2)
    try:
        output, _ = optimized(text, remarks=False)
    finally:
        sys.setrecursionlimit(limit)
    assert "store " in output
