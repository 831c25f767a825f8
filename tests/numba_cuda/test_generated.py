"""A slice of `python -m harness.cuda`."""

import pytest

from harness.cuda import compare


@pytest.mark.filterwarnings("error::lodestore.numba_cuda.FallbackWarning")
@pytest.mark.parametrize("seed", range(3))
def test_results_and_fusion(seed, driver):
    assert compare.check(seed, cases=4, lto=seed == 2)[1] is None
