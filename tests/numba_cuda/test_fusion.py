"""The PTX fuses the same multiplications and additions as numba-cuda's own, so that results keep their bits."""

import re

import pytest
from numba import cuda, typeof, void

from benchmarks.numba_cuda.kernels import CASES
from harness.cuda.compare import sums
from lodestore import numba_cuda
from tests.numba_cuda.features import SAMPLES

pytestmark = pytest.mark.filterwarnings("error::lodestore.numba_cuda.FallbackWarning")


def _compiled(compiler, name):
    function, make = SAMPLES[name]
    return compiler.jit(function, lto=False).compile(tuple(map(typeof, make()[0])))


def _arithmetic(ptx):
    return set(re.findall(r"^\s*((?:fma|mul|add|sub)(?:\.rn)?)\.f32", ptx, re.MULTILINE))


def test_a_product_that_could_be_hoisted_stays_fused(driver):
    stock, ours = _compiled(cuda, "invariant_product"), _compiled(numba_cuda, "invariant_product")
    assert ours.no_alias_library.disjointness is not None
    for library in (stock.library, ours.library, ours.no_alias_library):
        assert _arithmetic(library.get_asm_str()) == {"fma.rn"}


def test_a_product_forwarded_through_memory_stays_unfused(driver):
    ours = _compiled(numba_cuda, "product_through_memory").no_alias_library
    assert ours.disjointness is not None
    assert _arithmetic(ours.get_asm_str()) == {"mul", "add.rn"}


@pytest.mark.parametrize("name", ["product_made_twice", "invariant_square_under_abs"])
def test_the_machine_code_fuses_a_product_that_could_leave_its_sum(driver, name):
    function, make = SAMPLES[name]
    types = tuple(map(typeof, make()[0]))
    stock, ours = (each.jit(function, lineinfo=True, lto=False).compile(types) for each in (cuda, numba_cuda))
    assert sums(ours.no_alias_library) == sums(ours.library) == sums(stock.library)


def test_where_nothing_can_be_pinned_the_accesses_stay(driver):
    ours = _compiled(numba_cuda, "sum_of_two_products")
    (done,) = ours.library.optimizations
    assert ours.no_alias_library is ours.library
    assert done.after != done.before
    assert "fused-differently" in [remark.reason for remark in done.report.missed]


@pytest.mark.parametrize("name", ["matmul", "nbody", "pairwise"])
def test_each_source_line_has_the_same_operations(name):
    def operations(compiler):
        ptx = compiler.compile_ptx(CASES[name].function, void(*CASES[name].signature), cc=(9, 0), lineinfo=True)[0]
        parts = re.findall(r"\.loc\s+\d+ (\d+)(.*?)(?=\.loc\s|\Z)", ptx, re.DOTALL)
        return {(line, opcode) for line, code in parts for opcode in _arithmetic(code)}

    assert operations(numba_cuda) == operations(cuda)


def test_the_checked_ptx_is_what_the_ir_compiles_to(driver):
    library = _compiled(numba_cuda, "invariant_product").no_alias_library
    checked = library.get_asm_str()
    library._ptx_cache.clear()
    assert checked.split() == library.get_asm_str().split()
