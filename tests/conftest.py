import pytest

from lodestore.ir import instruction


def pytest_addoption(parser):
    parser.addoption("--bless", action="store_true", help="rewrite the expected output of the file tests")
    parser.addoption("--compiled", action="store_true", help="refuse to run unless the package is compiled")


def pytest_configure(config):
    if config.getoption("--compiled") and instruction.__file__.endswith(".py"):
        raise pytest.UsageError(f"{instruction.__file__} is not compiled")
