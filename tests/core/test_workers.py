"""Reading late and sharing the work among processes change nothing in the output."""

import subprocess
import sys

import pytest

import lodestore
from lodestore.engine.workers import LEAST_SHARE
from tests.support import ROOT

FUNCTION = """
define i32 @f{number}(ptr %p, ptr %q, i64 %n) {{
entry:
  %slot = alloca i32
  store i32 {number}, ptr %slot
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %x = load i32, ptr %at
  %sum = load i32, ptr %q
  %more = add i32 %sum, %x
  {store}
  %next = add nuw nsw i64 %i, 1
  %again = icmp slt i64 %next, %n
  br i1 %again, label %loop, label %done ; {padding}
done:
  %r = load i32, ptr %slot
  ret i32 %r
}}
"""
STORES = ["store i32 %more, ptr %q", "store i32 %more, ptr %slot"]
TEXT = 'target triple = "x86_64-linux-gnu"\n' + "".join(
    FUNCTION.format(number=number, store=STORES[number % 2], padding="." * (LEAST_SHARE // 10)) for number in range(40)
)


def opt(text, jobs):
    command = [sys.executable, "-m", "lodestore", "opt", "-", "-j", str(jobs)]
    return subprocess.run(command, input=text, capture_output=True, text=True, cwd=ROOT)


@pytest.mark.parametrize("jobs", [1, 3])
def test_the_command_gives_what_the_api_gives(jobs):
    module = lodestore.parse(TEXT)
    assert lodestore.optimize(module).total_rewrites >= 40
    assert opt(TEXT, jobs).stdout == str(module)


def test_the_first_error_is_the_one_reported():
    text = TEXT.replace("store i32 7,", "store i64 %x,").replace("store i32 30,", "frob")
    done = opt(text, 3)
    line = text[: text.index("store i64 %x")].count("\n") + 1
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith(f"<stdin>:{line}:")
