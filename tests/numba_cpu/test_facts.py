"""The sizes that are stated for Numba's arrays: only for arrays, and only while the passes run."""

import pytest

pytest.importorskip("numba")

import numpy as np

import lodestore
import lodestore.numba
from lodestore.ir import Builder, Call
from lodestore.numba.facts import stating_array_sizes

FIVE_FIELDS = "ptr %arg.t.0, ptr %arg.t.1, i64 %arg.t.2, i64 %arg.t.3, ptr %arg.t.4"


def _assumptions(module):
    calls = [call for function in module.definitions for call in function.instructions(Call)]
    return [call for call in calls if call.bundle("dereferenceable")]


@pytest.mark.parametrize(("rest", "count"), [("", 0), (", i64 %arg.t.5.0, i64 %arg.t.6.0", 1)])
def test_a_tuple_that_starts_like_an_array_gets_no_size(rest, count):
    module = lodestore.parse(f"define i8 @f({FIVE_FIELDS}{rest}) {{\n  %x = load i8, ptr %arg.t.4\n  ret i8 %x\n}}\n")
    with stating_array_sizes(module):
        assert len(_assumptions(module)) == count


def test_copies_of_an_assumption_are_removed_too():
    @lodestore.numba.njit
    def kernel(n):
        out = np.empty(n)
        for i in range(n):
            out[i] = i
        return out

    kernel(3)
    (runs,) = lodestore.numba.optimizations(kernel).values()
    module = lodestore.parse(runs[0].before)
    with stating_array_sizes(module):
        (call,) = _assumptions(module)
        Builder(call).insert(call.clone(call.operands))
        assert len(_assumptions(module)) == 2
    assert not _assumptions(module)
