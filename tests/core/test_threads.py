"""The API may be called from several threads, and leaves the garbage collector as it found it."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import lodestore
from tests.support import ROOT


def optimized(text):
    module = lodestore.parse(text)
    lodestore.optimize(module)
    return str(module)


def test_threads_on_separate_modules_give_what_one_thread_gives():
    texts = [path.read_text() for path in sorted((ROOT / "tests/files").glob("*/*.ll"))[::3] for _ in range(2)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            together = list(pool.map(optimized, texts))
    finally:
        sys.setswitchinterval(interval)
    assert together == [optimized(text) for text in texts]
    assert gc.isenabled()


@pytest.mark.parametrize("enabled", [True, False])
def test_the_collector_is_left_as_it_was(enabled):
    before = gc.get_threshold(), gc.get_freeze_count()
    (gc.enable if enabled else gc.disable)()
    try:
        optimized("define void @f() {\n  ret void\n}\n")
        with pytest.raises(lodestore.InputError):
            optimized("define")
        assert gc.isenabled() == enabled
        assert (gc.get_threshold(), gc.get_freeze_count()) == before
    finally:
        gc.enable()
