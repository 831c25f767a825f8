"""A long body is read in pieces, and a metadata node is found without reading the others."""

import random

import pytest

import lodestore

BLOCKS = 600


def long_function(last="ret i32 %v0"):
    blocks = [
        f"b{k}:\n  ; about {k}\n  %v{k} = add  i32 %x, {k + 1} ; kept\n  br label %b{k + 1}\n" for k in range(BLOCKS)
    ]
    return "define i32 @f(i32 %x) {\n" + "\n".join([*blocks, f"b{BLOCKS}:\n  {last}\n}}\n"])


def test_lines_and_comments_survive_a_change():
    text = long_function()
    module = lodestore.parse(text)
    instructions = module.function("f").instructions()
    lines = text.split("\n")
    assert all(inst.opcode in lines[inst.line - 1] and inst.ref in lines[inst.line - 1] for inst in instructions)
    instructions[-1].set_operand(0, instructions[2])
    assert str(module) == long_function("ret i32 %v1")


def test_an_error_in_a_late_piece_is_placed():
    text = long_function().replace("%x, 500", "%y, 500")
    line = text[: text.index("%y")].count("\n") + 1
    with pytest.raises(lodestore.InputError, match=f":{line}:.*'%y' is never defined"):
        lodestore.parse(text)


@pytest.mark.parametrize("shuffled", [False, True])
def test_each_node_is_found(shuffled):
    numbers = list(range(0, 300, 2))
    if shuffled:
        random.Random(0).shuffle(numbers)
    gaps = {number: "\n" * (number % 14 == 0) for number in numbers}
    metadata = lodestore.parse("".join(f"!{n} = !{{i32 {n}}}\n{gaps[n]}" for n in numbers)).metadata
    assert [metadata.operands(f"!{n}") for n in sorted(numbers)] == [[f"i32 {n}"] for n in sorted(numbers)]


@pytest.mark.parametrize(("left_out", "named"), [(-1, 1290), (-1, 1291), (-1, 2000), (-1, 10000), (-1, "07"), (5, 5)])
def test_an_undefined_node_among_many_is_noticed(left_out, named):
    nodes = "".join(f"!{n} = !{{}}\n" for n in range(1290) if n != left_out)
    lodestore.parse(nodes + "!all = !{!1289}\n")
    with pytest.raises(lodestore.InputError, match="never defined"):
        lodestore.parse(nodes + f"!all = !{{!{named}}}\n")
