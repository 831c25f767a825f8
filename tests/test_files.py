"""File tests: `files/PASS/NAME.ll` must give `NAME.out`. `pytest tests/test_files.py --bless` rewrites those.

The passes are the folder's name, unless a line `; OPTIONS: --passes a,b --target t --cpu c` says otherwise.
A file named `refuse*.ll` must come back unchanged, and has no `.out`.
"""

import re
from pathlib import Path

import pytest

from tests.support import optimized

FOLDER = Path(__file__).parent / "files"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*/*.ll")), ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_file(path, request):
    text = path.read_text()
    line = re.search(r"^; OPTIONS:(.*)", text, re.MULTILINE)
    options = {"passes": path.parent.name, **dict(re.findall(r"--(\w+) (\S+)", line[1] if line else ""))}
    output, _ = optimized(text, **options)
    if path.name.startswith("refuse"):
        assert output == text
        return
    assert output != text
    expected = path.with_suffix(".out")
    if request.config.getoption("--bless"):
        expected.write_text(output)
    assert output == expected.read_text()
