def pytest_addoption(parser):
    parser.addoption("--bless", action="store_true", help="rewrite the expected output of the file tests")
