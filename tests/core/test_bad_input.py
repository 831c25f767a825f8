"""Malformed IR gets its place and cause; odd but valid text reads as clean text does."""

import random

import pytest

import lodestore
from lodestore.files import parse_bytes
from lodestore.text import encode
from tests.support import ROOT, check_with_llvm

CLEAN = """\
%pair = type { i32, ptr }
@g = global %pair zeroinitializer, align 8

define i32 @f(ptr %p, i1 %c) {
entry:
  %slot = alloca i32, align 4
  store i32 1, ptr %slot, align 4
  br i1 %c, label %then, label %join

then:
  %a = load i32, ptr %p, align 4, !range !0
  %b = load i32, ptr %p, align 4, !range !0
  %sum = add nsw i32 %a, %b
  store i32 %sum, ptr %slot, align 4
  br label %join

join:
  %r = load i32, ptr %slot, align 4
  ret i32 %r
}

!0 = !{i32 0, i32 9}
"""


@pytest.mark.parametrize(
    ("old", "new", "line", "column", "cause"),
    [
        ("add nsw i32 %a, %b", "add nsw i32 %a %b", 13, 25, "expected ','"),
        ("add nsw i32 %a, %b", "add nsw i64 %a, %b", 13, 22, "has type 'i32', not 'i64'"),
        ("add nsw i32 %a, %b", "frob i32 %a, %b", 13, 10, "expected an instruction"),
        ("add nsw i32 %a, %b", "fadd i32 %a, %b", 13, 3, "does not take operands of type 'i32'"),
        ("add nsw i32 %a, %b", "add i32 %a, %z", 13, 22, "'%z' is never defined"),
        ("%b = load", "%a = load", 12, 3, "defined twice"),
        ("ret i32 %r", "ret i32 %sum", 19, 3, "not defined on every path"),
        ("ret i32 %r", "ret void", 19, 3, "returns 'i32'"),
        ("  br label %join\n", "", 16, 1, "no terminator"),
        ("alloca i32, align 4", "alloca i32, align 3", 6, 29, "power of two"),
        ("alloca i32,", "alloca %what,", 6, 18, "never defined"),
        ("!0 = !{i32 0, i32 9}", "", 11, 42, "never defined"),
        ("%pair = type", "#include <stdio.h>\n%pair = type", 1, 1, "expected LLVM IR"),
        ("{ i32, ptr }", "{ " * 300 + "i32" + " }" * 300, 1, 416, "at most 200 deep"),
        ("{ i32, ptr }", "{ i32, %pair }", 1, 1, "contains itself"),
        ("  ret", "  #dbg_value(i32 %r, !0, !DIExpression(\0), !0)\n  ret", 19, 26, "zero byte"),
        ("!{i32 0, i32 9}", "!{i32 0, i32 9}\n!1 = !{!7}", 23, 8, "never defined"),
    ],
)
def test_error_names_the_place_and_the_cause(old, new, line, column, cause):
    with pytest.raises(lodestore.InputError) as caught:
        lodestore.parse(CLEAN.replace(old, new), "k.ll")
    heading, excerpt, caret = str(caught.value).split("\n")
    assert heading.startswith(f"k.ll:{line}:{column}: error: ")
    assert cause in heading
    assert excerpt and caret.strip() == "^"


def test_every_truncation_is_read_or_refused():
    refused = 0
    for length in range(len(CLEAN)):
        try:
            check_with_llvm(str(lodestore.parse(CLEAN[:length])))
        except lodestore.InputError:
            refused += 1
    assert refused > len(CLEAN) * 0.9


def test_damaged_text_is_read_or_refused():
    rng = random.Random(0)
    samples = [path.read_text().split(" ") for path in sorted((ROOT / "tests/traps").glob("*.ll"))]
    refused = 0
    for _ in range(1500):
        words = rng.choice(samples).copy()
        words[rng.randrange(len(words))] = rng.choice(rng.choice(samples))
        try:
            lodestore.parse(lodestore.parse(" ".join(words)).reprint())
        except lodestore.InputError:
            refused += 1
    assert 300 < refused < 1500


def meaning(data):
    module = parse_bytes(data, "k.ll")
    lodestore.optimize(module, verify=True)
    return [str(inst) for inst in module.function("f").instructions()]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.replace(" ", "\t").encode(),
        CLEAN.replace(" ", "\n").encode(),
        CLEAN.replace("\n", " ").encode(),
        CLEAN.replace(", ", ",").replace(" = ", "=").encode(),
        CLEAN.replace("\n", ' ; é } " {\n').encode("latin-1"),
        CLEAN.replace("\n", " ; \u2028 \x85 \x0c 注\n").encode(),
        CLEAN.replace("%p", '%"p"').replace('%"p"air', "%pair").encode(),
        CLEAN.rstrip().encode(),
    ],
    ids="crlf bom tabs word-a-line one-line tight latin-1 unicode quoted no-last-newline".split(),
)
def test_odd_text_reads_as_clean_text(data):
    assert encode(str(parse_bytes(data, "k.ll"))) == data.removeprefix(b"\xef\xbb\xbf")
    assert meaning(data) == meaning(CLEAN.encode())


def test_crlf_stays_crlf_in_rewritten_functions():
    module = lodestore.parse(CLEAN.replace("\n", "\r\n"))
    text = module.reprint()
    assert text.count("\n") == text.count("\r\n")


def test_bytes_that_are_not_utf8_survive_in_names():
    data = CLEAN.replace("%sum", '%"s\xffm"').encode("latin-1")
    assert '%"s\\FFm"' in parse_bytes(data, "k.ll").reprint()


@pytest.mark.parametrize("passes", ["sroa", "infer-address-spaces", ""])
@pytest.mark.parametrize("attribute", ["", "noinline optnone "])
def test_a_body_read_late_is_still_checked(passes, attribute):
    text = CLEAN.replace("%c) {", f"%c) {attribute}{{").replace("ret i32 %r", "ret i32 %sum")
    with pytest.raises(lodestore.InputError, match=r"k\.ll:19:3: error"):
        lodestore.optimize(parse_bytes(text.encode(), "k.ll", lazily=True), passes)
