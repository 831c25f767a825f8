"""The benchmark's kernels, run on the CPU before and after the default pipeline, and built to the end."""

import functools
import re

import numpy as np
import pytest

from benchmarks.gpu import builds
from benchmarks.gpu.counts import count_amdgpu, count_ptx
from benchmarks.gpu.launches import launches
from harness.gpu import Fault, compare
from tests.support import missing, optimized, tool

SOURCES = {source.stem[:3]: source for source in builds.sources()}
HARD = [name for name in SOURCES if name[0] != "e"]
UNOPTIMIZED = "-O3 -g -Xclang -disable-llvm-passes"


@functools.cache
def versions(name, target, options="-O3"):
    tool("clang-22")
    before = builds.front_end(SOURCES[name], target, options=options)
    return before, optimized(before)[0]


def run(before, after, launch):
    compare(before, after, launch.arguments, launch.grid, launch.block, shared_bytes=launch.shared_bytes)


def overlap(launch):
    """Make the arrays of floats views of one buffer, each starting one element after the last."""
    places = [i for i, value in enumerate(launch.arguments) if getattr(value, "dtype", None) == np.float32]
    if len(places) < 2:
        return False
    longest = max(len(launch.arguments[place]) for place in places)
    buffer = np.random.default_rng(2).uniform(-1, 1, longest + len(places)).astype(np.float32)
    for start, place in enumerate(places):
        launch.arguments[place] = buffer[start : start + len(launch.arguments[place])]
    return True


@pytest.mark.parametrize("target", builds.CPUS)
@pytest.mark.parametrize("name", SOURCES)
def test_results_stay_the_same(name, target):
    before, after = versions(name, target)
    if (name, target) == ("g08", "amdgpu"):
        # clang -O3 itself takes the table's shared pointers for global ones
        before, after = versions(name, target, UNOPTIMIZED)
    for launch in launches(name):
        run(before, after, launch)
        if overlap(launch):
            run(before, after, launch)


@pytest.mark.parametrize("name", HARD)
def test_unoptimized_input_with_debug_information(name):
    target = list(builds.CPUS)[int(name[1:]) % 2]
    run(*versions(name, target, UNOPTIMIZED), launches(name)[0])


@pytest.mark.parametrize("name", SOURCES)
def test_ptx_assembles_without_generic_accesses(name):
    if not builds.find_tool("ptxas"):
        missing("ptxas is not installed")
    ptx = builds.back_end(versions(name, "nvptx")[1])
    counts = count_ptx(ptx, builds.assemble(ptx))
    assert counts.generic == 0
    assert not counts.spills or name in ("g02", "h01")  # recursion saves registers
    assert not counts.stack or name == "h02"


@pytest.mark.parametrize("name", ["e08", *HARD])
def test_no_flat_accesses_on_amdgpu(name):
    assert count_amdgpu(builds.back_end(versions(name, "amdgpu")[1])).generic == 0


def test_a_planted_cast_to_the_wrong_space_fails():
    before, after = versions("g07", "nvptx")
    planted = re.sub(r"(?m)^(?!define).*", lambda line: line[0].replace("addrspace(1)", "addrspace(3)"), after)
    with pytest.raises(Fault, match=r"after: .*shared"):
        run(before, planted, launches("g07")[0])


def test_a_planted_invariant_load_fails():
    before, _ = versions("e10", "nvptx")
    planted = re.sub(r"= load float.*", r"\g<0>, !invariant.load !999", before) + "!999 = !{}\n"
    with pytest.raises(Fault, match=r"after: .*invariant"):
        run(before, planted, launches("e10")[0])
