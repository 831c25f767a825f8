import collections

import pytest

from tests.guards.c_nests import check


@pytest.mark.parametrize(("is_kernel", "seeds", "rewrite"), [(False, 9, "guarded"), (True, 3, "guarded-launch")])
def test_generated_nests_keep_their_results_and_promises(is_kernel, seeds, rewrite):
    counts = sum((check(seed, is_kernel) for seed in range(seeds)), collections.Counter())
    assert counts[rewrite] and counts["kept-in-register"] and counts["hoisted-load"]
    assert 0 < counts["ran guarded"] < counts["runs"]
