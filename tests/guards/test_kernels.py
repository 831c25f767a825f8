"""Everyday CUDA kernels without __restrict__: what the guarded copy gains, and when it is the one that runs."""

import functools

import numpy as np
import pytest

from benchmarks.gpu import builds
from benchmarks.gpu.counts import count_ptx
from benchmarks.gpu.launches import launches
from harness.gpu import compare
from tests.support import optimized, tool

PASSES = "early-cse,infer-address-spaces,version-kernels,version-loops,promote-scalars,early-cse"
GUARDED = ["e01", "e02", "e04", "e06", "e07"]


@functools.cache
def versions(name):
    tool("clang-22")
    before = builds.front_end(builds.sources(f"{name}*")[0], "nvptx")
    return before, optimized(before, PASSES)[0]


def run(name, launch):
    return compare(*versions(name), launch.arguments, launch.grid, launch.block)


def side_by_side(launch, overlap):
    """Put the arrays of floats in one buffer, each sharing `overlap` elements with the one before."""
    places = [i for i, value in enumerate(launch.arguments) if getattr(value, "dtype", None) == np.float32]
    buffer = np.concatenate([launch.arguments[place] for place in places])
    start = 0
    for place in places:
        length = len(launch.arguments[place])
        launch.arguments[place] = buffer[start : start + length]
        start += length - overlap
    return launch


@pytest.mark.parametrize("name", GUARDED)
def test_buffers_that_touch_take_the_guarded_copy(name):
    _, after = run(name, side_by_side(launches(name)[0], 0))
    assert after.count("load", metadata="invariant.load") > 0.9 * after.count("load")


@pytest.mark.parametrize("name", ["e01", "e04", "e06", "e07"])
def test_one_shared_element_takes_the_fallback(name):
    _, after = run(name, side_by_side(launches(name)[0], 1))
    assert after.count("load", metadata="invariant.load") == 0


def test_matrix_product_stores_only_outside_its_loop():
    launch = launches("e01")[0]
    before, after = run("e01", launch)
    side = launch.arguments[-1]
    assert before.count("store") == side**2 * (side + 1)
    assert after.count("store") <= side**2 * 3  # the zero, and after the unrolled loop and its remainder


def test_nbody_has_four_loads_and_no_store_an_iteration():
    counts = []
    for bodies in (4, 6):
        arguments = [np.arange(24, dtype=np.float32), np.zeros(18, np.float32), bodies]
        runs = compare(*versions("e04"), arguments)
        counts.append(np.array([[each.count("load"), each.count("store")] for each in runs]))
    assert ((counts[1] - counts[0]) // 2).tolist() == [[7, 3], [4, 0]]


def test_filter_loads_each_value_once():
    runs = compare(*versions("e07"), launches("e07")[0].arguments)
    assert [each.count("load") for each in runs] == [72, 27]


@pytest.mark.parametrize("name", GUARDED)
def test_loads_are_read_only_in_the_final_ptx(name):
    before, after = map(builds.back_end, versions(name))
    assert count_ptx(before).read_only == 0 < count_ptx(after).read_only


@pytest.mark.parametrize("name", ["e03", "e05", "e09", "e10", "e12"])
def test_kernels_with_little_to_gain_or_indirect_indices_are_not_copied(name):
    assert "guarded" not in versions(name)[1]
