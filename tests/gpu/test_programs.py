"""Generated programs that pass pointers around, run before and after the default pipeline."""

import pytest

from tests.gpu.programs import check
from tests.support import tool


@pytest.mark.parametrize("seed", [*range(8), 307, 311, 363])
def test_results_stay_the_same(seed):
    tool("clang-22")
    assert check(seed)["runs"]
