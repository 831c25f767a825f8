"""Runs the code in the README and the docs, each page in a folder of its own that has the `examples`.

A block marked `LANGUAGE file=NAME` writes that file. A page's `python` blocks are run as one script. In a `console`
block each `$ COMMAND` must print the lines below it, if there are any, where `...` stands for any text; and it must
succeed, unless those lines speak of an error. Other blocks are not run.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, tool

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)(?: file=(\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def matches(expected, output):
    pattern = ".*".join(map(re.escape, re.split(r"(?m)^ *\.\.\.\n|\.\.\.", expected.strip() + "\n")))
    return re.fullmatch(pattern, re.sub(r"(?m) +$", "", output).strip() + "\n", re.DOTALL) is not None


def run_page(text, folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / "bin").mkdir()
    programs = {"python": [sys.executable], "lodestore": [sys.executable, "-m", "lodestore"]}
    blocks = list(BLOCK.finditer(text))
    if any(block[1] == "console" and re.search(r"clang|\.(c|cu|hip)\b", block[3]) for block in blocks):
        programs["clang"] = [tool("clang-22")]
    for name, command in programs.items():
        (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (folder / "bin" / name).chmod(0o755)

    def run(command):
        environment = {**os.environ, "PATH": f"{folder / 'bin'}:{os.environ['PATH']}"}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 600}
        return subprocess.run(["bash", "-c", command], cwd=folder, env=environment, **options)

    script = ""
    for block in blocks:
        language, name, body = block.groups()
        if name:
            (folder / name).write_text(body)
        elif language == "python":  # padded, so that a traceback has the page's line numbers
            script += "\n" * (text.count("\n", 0, block.start(3)) - script.count("\n")) + body
        elif language == "console":
            assert body.startswith("$ "), body
            for command, expected in COMMAND.findall(body):
                done = run(command)
                assert done.returncode == 0 or "error" in expected, f"$ {command}\n{done.stdout}"
                assert not expected.strip() or matches(expected, done.stdout), f"$ {command}\n{done.stdout}"
    if script:
        (folder / "page.py").write_text(script)
        done = run("python page.py")
        assert done.returncode == 0, done.stdout


@every_page
def test_code_runs(page, tmp_path):
    run_page(page.read_text(), tmp_path)


@every_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


@pytest.mark.parametrize("block", ["console\n$ echo a b\na c", "console\n$ false", "python\nassert 1 == 2"])
def test_a_wrong_example_is_noticed(block, tmp_path):
    with pytest.raises(AssertionError):
        run_page(f"```{block}\n```\n", tmp_path)
