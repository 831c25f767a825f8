"""What the passes leave in LLVM's own tests, beside LLVM's passes."""

import pytest

from benchmarks.beside_opt import no_worse
from benchmarks.scalar import measure_suite
from tests.support import shared, tool


@pytest.mark.parametrize(("suite", "share"), [("EarlyCSE", 0.9), ("Mem2Reg", 0.9), ("DeadStoreElimination", 0.6)])
def test_no_more_memory_operations_than_llvm(suite, share):
    tool("opt-22")
    results = measure_suite(shared("public/llvm-21.1.8"), suite)
    assert no_worse(results) >= share * len(results) > 10
