"""Dominators and loops against their definitions, on random graphs."""

import random

import pytest

import lodestore
from lodestore.analysis.loops import LoopForest
from lodestore.ir import DominatorTree


def random_function(seed):
    rng = random.Random(seed)
    count = rng.randrange(2, 14)
    lines = ["define void @f(i1 %c) {"]
    for number in range(count):
        first, second = rng.randrange(1, count), rng.randrange(1, count)
        ends = ["ret void", f"br label %b{first}", *[f"br i1 %c, label %b{first}, label %b{second}"] * 4]
        lines += [f"b{number}:", rng.choice(ends)]
    return lodestore.parse("\n".join([*lines, "}"])).function("f")


def reached(start, without=None):
    seen, stack = set(), [start]
    while stack:
        block = stack.pop()
        if block is not without and block not in seen:
            seen.add(block)
            stack.extend(block.successors)
    return seen


@pytest.mark.parametrize("seeds", [range(start, start + 100) for start in (0, 100, 200)], ids=str)
def test_a_block_dominates_what_cannot_be_reached_without_it(seeds):
    for function in map(random_function, seeds):
        tree = DominatorTree(function)
        for above in function.blocks:
            around = reached(function.entry, above)
            assert [tree.dominates(above, below) for below in function.blocks] == [
                below not in around for below in function.blocks
            ]


def test_a_loop_is_what_reaches_a_back_edge_without_its_header():
    for function in map(random_function, range(300)):
        tree = DominatorTree(function)
        expected = {}
        for header in tree.order:
            latches = {block for block in header.predecessors if block in tree.order and tree.dominates(header, block)}
            if latches:
                expected[header] = {header, *[block for block in tree.order if reached(block, header) & latches]}
        assert {loop.header: set(loop.blocks) for loop in LoopForest(tree).loops} == expected
