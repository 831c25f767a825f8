"""lodestore.numba takes what Numba takes, and the passes see the loops wherever they are."""

import inspect
import math
import pickle
import re
import warnings

import numpy as np
import pytest

numba = pytest.importorskip("numba")

from numba.core import compiler  # noqa: E402
from numba.extending import register_jitable  # noqa: E402

import lodestore  # noqa: E402
from lodestore.numba import FallbackWarning, jit, njit, optimizations, prange  # noqa: E402
from lodestore.numba.cleanup import has_loop  # noqa: E402

X = np.arange(12.0)


def total(x):
    result = 0.0
    for i in range(len(x)):
        result += x[i] * 3.0
    return result


def runs(dispatcher):
    (result,) = optimizations(dispatcher).values()
    return result


@pytest.fixture
def rewrite(monkeypatch):
    """Replace the passes by a change of text."""

    def install(old, new):
        parse = lodestore.parse
        monkeypatch.setattr(lodestore, "parse", lambda text: parse(text.replace(old, new)))
        monkeypatch.setattr("lodestore.numba.library.NUMBA", [])

    return install


@pytest.fixture
def marked(rewrite):
    """Make the optimized code multiply by 5 instead of 3, so that a result shows which code ran."""
    rewrite("3.000000e+00", "5.000000e+00")


@pytest.mark.parametrize(
    "decorator",
    [njit, jit, njit(), jit(nopython=True), njit("f8(f8[:])"), jit(["f8(f4[:])", "f8(f8[::1])"])],
)
def test_every_spelling_runs_the_optimized_code(marked, decorator):
    assert decorator(total)(X) == 5 * X.sum()


@pytest.mark.parametrize(
    "options",
    [
        {"nogil": True, "fastmath": True, "error_model": "numpy"},
        {"boundscheck": True, "locals": {"result": numba.float32}},
        {"debug": True},
    ],
)
def test_options_reach_numba(marked, options):
    ours, stock = njit(**options)(total), numba.njit(**options)(total)
    assert (ours.targetoptions, ours.locals) == (stock.targetoptions, stock.locals)
    assert ours(X) == 5 * X.sum()


def test_looks_like_numba():
    assert inspect.signature(jit) == inspect.signature(numba.jit)
    assert numba.extending.is_jitted(njit(total))
    with pytest.raises(TypeError, match="already jitted"):
        njit(njit(total))
    with pytest.warns(RuntimeWarning, match="nopython is set"):
        njit(nopython=True)
    with pytest.raises(TypeError, match="No matching definition"):
        njit("f8(f8)")(lambda x: x)(X)


def test_disabled_jit_returns_the_function(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
    assert njit(total) is total


def test_object_mode_is_left_to_numba():
    assert jit(forceobj=True)(total)(X) == total(X)


def test_a_custom_pipeline_still_runs(marked):
    used = []

    class Custom(compiler.CompilerBase):
        def define_pipelines(self):
            used.append(True)
            return [compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)]

    assert njit(pipeline_class=Custom)(total)(X) == 5 * X.sum()
    assert used


def test_pickling_keeps_the_optimizer(marked):
    dispatcher = njit(total)
    data = pickle.dumps(dispatcher)
    del dispatcher._memo[dispatcher._uuid]  # as in another process
    copy = pickle.loads(data)
    assert copy is not dispatcher
    assert copy(X) == 5 * X.sum()


@pytest.mark.parametrize("decorator", [njit, numba.njit, register_jitable])
def test_a_helper_is_inlined_before_it_is_vectorized(decorator):
    @decorator
    def scale(row):
        for j in range(len(row)):
            row[j] *= 2.0

    @njit
    def kernel(a):
        for i in range(len(a)):
            scale(a[i])

    a = np.ones((3, 40))
    kernel(a)
    assert (a == 2).all()
    (run,) = runs(kernel)
    assert run.before.count("fmul double") == 1
    assert "x double>" not in run.before


def test_stock_code_stays_stock(marked):
    helper = numba.njit(total)
    assert njit(lambda x: helper(x))(X) == 5 * X.sum()
    assert helper(X) == 3 * X.sum()
    assert numba.njit(total)(X) == 3 * X.sum()


def test_a_helper_that_stays_a_call_is_linked(marked):
    @njit
    def power(x, y):
        return x**y

    @njit
    def through(x, y):
        for _ in range(int(y)):
            x = power(x, y)
        return x

    @njit
    def kernel(x):
        for i in range(len(x)):
            x[i] = through(x[i], 2.0) * 3.0
        return x

    assert (kernel(X.copy()) == 5 * X**4).all()
    assert "llvm.pow" not in runs(kernel)[0].before


def test_a_square_is_inlined_after_stock_numba_compiled_one(monkeypatch):
    def squares(x):
        for i in range(len(x)):
            x[i] = x[i] ** 2
        return x

    monkeypatch.setattr(numba.core.registry.cpu_target.target_context, "cached_internal_func", {})
    expected = numba.njit(squares)(X.copy())
    kernel = njit(squares)
    assert (kernel(X.copy()) == expected).all()
    assert not re.search(r"call .*int_power", runs(kernel)[0].before)


def test_prange_bodies_are_optimized(marked):
    def rows(a, out):
        for i in prange(len(a)):
            for j in range(a.shape[1]):
                out[i] += a[i, j] * 3.0

    out = np.zeros(4)
    kernel = njit(parallel=True)(rows)
    kernel(np.ones((4, 2)), out)
    assert (out == 10).all()
    assert any("parfor" in run.name for run in runs(kernel))


def test_recursion_and_generators(marked):
    @njit("f8(f8[::1], i8)")
    def repeat(x, depth):
        result = repeat(x, depth - 1) if depth else 0.0
        for value in x:
            result += value * 3.0
        return result

    @njit
    def rows(a):
        for row in a:
            result = 0.0
            for value in row:
                result += value * 3.0
            yield result

    assert repeat(X, 2) == 3 * 5 * X.sum()
    assert list(rows(np.ones((2, 2)))) == [10, 10]


def test_code_without_loops_skips_the_passes():
    kernel = njit(lambda x: np.zeros(3)[0] + x)
    assert kernel(1.0) == 1.0
    assert runs(kernel) == []


def test_the_passes_see_pure_math_and_no_wrapper():
    @njit
    def kernel(x):
        for i in range(len(x)):
            x[i] = math.sqrt(x[i]) + math.erf(x[i])

    kernel(X.copy())
    (run,) = runs(kernel)
    assert isinstance(run.report, lodestore.Report)
    assert "@llvm.sqrt.f64" in run.before
    assert "cpython" not in run.before
    group = re.search(r"declare double @erf\(double\).* (#\d+)", run.before)[1]
    assert re.search(rf"attributes {group} = .*memory\(none\)", run.before)


def test_has_loop_keeps_functions_apart():
    forward = 'define void @f() {\na:\n  br label %"b c"\n"b c":\n  ret void\n}\n'
    backward = 'define void @g() {\n  br label %"b c"\na:\n  ret void\n"b c":\n  br label %a\n}\n'
    assert not has_loop(forward + backward)
    assert has_loop(forward.replace("ret void", "br label %a"))


def assert_one_warning_and_stock_results(match):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        kernel = njit(total)
        assert kernel(X) == kernel(X.astype(np.float32)) == 3 * X.sum()
    assert [warning.category for warning in caught] == [FallbackWarning]
    assert match in str(caught[0].message)


def test_a_crashing_pass_falls_back(monkeypatch):
    monkeypatch.setattr(lodestore, "optimize", lambda module, passes, target: {}["no such key"])
    assert_one_warning_and_stock_results("no such key")


def test_invalid_output_falls_back(rewrite):
    rewrite("fmul double", "mul double")
    assert_one_warning_and_stock_results("internal error")


def test_an_untested_numba_falls_back(marked, monkeypatch):
    monkeypatch.setattr(numba, "__version__", "0.680.0")
    assert_one_warning_and_stock_results("not 0.680.0")
