"""Large inputs of each shape go through the default pipelines, without recursing as deep as they are."""

import inspect
import sys

import pytest

import lodestore
from benchmarks.shapes import SHAPES, TRIPLES, module
from lodestore.analysis.loops import LoopForest
from lodestore.ir import DominatorTree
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


def test_cycles_nested_past_the_budget_belong_to_the_deepest_loop():
    function = lodestore.parse(module("deep-loop-nest", 80, "x86")).function("f")
    forest = LoopForest(DominatorTree(function))
    assert [loop.depth for loop in forest.loops] == list(range(1, 33))
    assert not forest.is_reducible
    deepest = next(block for block in function.blocks if block.name == "h39")
    assert forest.loop_of(deepest) is forest.loops[-1]
    assert all(loop.contains(deepest) for loop in forest.loops)
