"""Compile one generated kernel both ways and run both on many arguments."""

import collections
import warnings
from typing import NamedTuple

import numba
import numpy as np
from numba.core.runtime import _nrt_python, rtsys

import lodestore.numba
from harness.nests import COUNTED, cases, programs


class Verdict(NamedTuple):
    failure: str | None
    counts: collections.Counter


def _compile(decorator, program):
    namespace = dict(_helpers)
    exec(program.source, namespace)
    arrays = [numba.types.Array(getattr(numba, a.dtype), a.rank, a.layout) for a in program.arrays]
    signature = (*arrays, numba.int64[::1], *[numba.int64] * 3, getattr(numba, program.dtype), numba.int64)
    dispatcher = decorator(namespace["kernel"], no_cfunc_wrapper=True, **program.options)
    # The entry point skips dispatch, which would give an empty or one-row array another layout.
    return dispatcher, dispatcher.compile(signature)


_helpers = {"__name__": __name__}
exec(programs.PRELUDE, _helpers)


def _observe(function, case):
    arguments, arenas = case.instantiate()
    try:
        result = function(*arguments)
    except (ArithmeticError, IndexError, ValueError) as error:
        # Further lines name whichever file Numba lowered last.
        return repr(error).split("\\n")[0], arenas
    return None, [*arenas, *[np.array(each, ndmin=1) for each in (result if isinstance(result, tuple) else (result,))]]


def _live_arrays():
    _nrt_python.memsys_enable_stats()
    statistics = rtsys.get_allocation_stats()
    return statistics.mi_alloc - statistics.mi_free


def _difference(expected, actual):
    """Where two arrays first differ in their bits, a NaN's payload aside."""
    bits = f"u{expected.itemsize}"
    for place in map(tuple, np.argwhere(expected.view(bits) != actual.view(bits))):
        if not (np.isnan(expected[place]) and np.isnan(actual[place])):
            return f"{expected.dtype} element {tuple(map(int, place))} is {actual[place]!r}, not {expected[place]!r}"
    return None


def check(seed, case_count, generate=programs.generate):
    program = generate(seed)
    counts = collections.Counter(kernels=1)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", lodestore.numba.FallbackWarning)
            dispatcher, optimized = _compile(lodestore.numba.njit, program)
    except lodestore.numba.FallbackWarning as warning:
        return Verdict(str(warning), counts)
    (runs,) = lodestore.numba.optimizations(dispatcher).values()
    if all(run.before == run.after for run in runs):
        return Verdict(None, counts)  # this is the stock code
    counts["changed"] += 1
    counts.update({remark.reason for run in runs for remark in run.report.applied if remark.pass_name in COUNTED})
    _stock_dispatcher, stock = _compile(numba.njit, program)
    for number in range(case_count):
        case = cases.generate(program, seed * 1000 + number)
        start = _live_arrays()
        expected_error, expected = _observe(stock, case)
        between = _live_arrays()
        error, actual = _observe(optimized, case)
        leaked = _live_arrays() - between
        counts["cases"] += 1
        counts["cases that raise"] += expected_error is not None
        if error != expected_error:
            problem = f"raised {error}, not {expected_error}"
        elif leaked > 0 and error is None and between == start:  # Numba itself leaks where it raises
            problem = f"leaked {leaked} arrays"
        else:
            problem = next(filter(None, map(_difference, expected, actual)), None)
        if problem:
            arguments = "\n".join(f"  {argument}" for argument in (*case.views, case.scalars))
            return Verdict(f"case {number}: {problem}\n{arguments}", counts)
    return Verdict(None, counts)
