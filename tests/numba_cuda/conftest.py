import importlib.util

import pytest

collect_ignore_glob = [] if importlib.util.find_spec("numba_cuda") else ["*.py"]


@pytest.fixture
def driver(monkeypatch):
    """Launches run on the CPU executor."""
    from numba import cuda

    from harness.cuda.driver import stand_in

    monkeypatch.setattr(cuda.config, "CUDA_LOW_OCCUPANCY_WARNINGS", False)
    with stand_in() as fake:
        yield fake
