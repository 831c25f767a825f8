"""`lodestore explain` says the right things about each access, in text and JSON."""

import json
import re

import pytest

import lodestore
from lodestore.cli.main import main
from lodestore.report import explain
from lodestore.report.c_expressions import expression_at
from tests.support import ROOT, tool

KERNEL = """target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(ptr noalias readonly %in, ptr %out, ptr %other, i64 %n) {
entry:
  %far = call ptr @find()
  %once = load float, ptr %far
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr [2 x float], ptr %in, i64 %i
  %x = load float, ptr %from
  %first = load float, ptr %other
  %row = mul i64 %i, %n
  %to = getelementptr float, ptr %out, i64 %row
  store float %x, ptr %to
  %again = load float, ptr %other
  %same = load float, ptr %from
  call void @use(float %once, float %first, float %again, float %same)
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
declare void @use(float, float, float, float) memory(none) nounwind nosync
declare ptr @find()
"""
PASSES = "early-cse,infer-address-spaces,mark-readonly-load"


@pytest.fixture
def run(capsys, tmp_path):
    def run(name, text, *arguments, status=0):
        (tmp_path / name).write_text(text)
        assert main(["explain", str(tmp_path / name), *arguments]) == status
        captured = capsys.readouterr()
        return captured.err if status else captured.out

    return run


def accesses_of(output):
    return [access for function in json.loads(output)["functions"] for access in function["accesses"]]


def test_each_access_has_its_facts_and_its_obstacle(run):
    listed = accesses_of(run("k.ll", KERNEL, "--format", "json", "--passes", PASSES))
    by_line = {access["instruction"]["ir_line"]: access for access in listed}
    assert sorted(by_line) == [5, 10, 11, 14, 15, 16] and listed[-1] is by_line[5]
    facts = [by_line[10][key] for key in ("object", "type", "space", "spaces_after", "read_only_after", "depth")]
    assert facts == ["in", "float", "generic", ["global"], True, 1]
    assert [by_line[line]["stride"]["bytes"] for line in (10, 11, 14)] == [8, 0, None]
    assert by_line[14]["stride"]["text"] == "4*n bytes"
    assert by_line[16]["spaces_after"] == []
    (repeated,) = [note for note in by_line[15]["notes"] if note["outcome"] == "stayed repeated"]
    assert repeated["blocker"]["ir_line"] == 14 and "may overlap" in repeated["message"] and repeated["advice"]
    assert "stayed generic" in [note["outcome"] for note in by_line[5]["notes"]]


def test_text_quotes_both_instructions(run):
    text = run("k.ll", KERNEL, "--passes", PASSES)
    pattern = (
        r"\| %again = load float, ptr %other\n(.*\n)+? +in the way: store of out at IR line 14\n +\| store float %x"
    )
    assert re.search(pattern, text)
    assert "loop at IR line 7: unchanged" in text and "\x1b" not in text


def test_restrict_is_not_advised_within_one_array(run):
    text = run("k.ll", KERNEL.replace("load float, ptr %other", "load float, ptr %out"), "--passes", "early-cse")
    assert "advice: both are in out: " in text and "__restrict__" not in text


def test_a_nest_says_what_was_done_to_its_accesses():
    (function,) = explain(
        lodestore.parse(KERNEL.replace("ptr %other,", "ptr noalias %other,")), "promote-scalars"
    ).functions
    assert any(note.applied and note.message.startswith("1 access: ") for note in function.nests[0].notes)


def test_the_module_is_left_as_it_is_and_fuel_counts():
    module = lodestore.parse(KERNEL)
    assert explain(module, PASSES).summary()["removed"] == 1
    assert explain(module, PASSES, fuel=0).summary()["removed"] == 0
    assert str(module) == KERNEL


def test_thousands_of_accesses_give_a_page_that_leads_with_the_loop(run):
    body = "".join(f"  store volatile i32 {k}, ptr %p\n" for k in range(30))
    flat = "".join(f"define void @f{k}(ptr %p) {{\n{body}  ret void\n}}\n" for k in range(100))
    text = run("k.ll", KERNEL.replace("define", flat + "define"), "--passes", PASSES)
    assert "3,006 accesses in 101 functions" in text and "Not shown: 2,966 accesses" in text
    assert len(text.splitlines()) < 300 and re.findall(r"^(\w+)  \(", text, re.MULTILINE)[0] == "k"
    one = run("k.ll", flat, "--function", "f7")
    assert one.count("store volatile") == 30 and "Not shown" not in one


def test_names_cannot_steer_the_terminal(run):
    text = run("k.ll", 'define void @"\\1B[2J"(ptr %"\\07\\FF") {\n  store i8 0, ptr %"\\07\\FF"\n  ret void\n}\n')
    assert "[2J" in text and text.replace("\n", "").isprintable()


def test_bad_input_and_usage(run):
    assert "k.ll:1:1: error" in run("k.ll", "nonsense", status=1)
    assert "no function called 'g'" in run("k.ll", KERNEL, "--function", "g", status=2)
    assert "not source code" in run("k.ll", KERNEL, "--", "-O1", status=2)
    assert "0 accesses in 0 functions" in run("k.ll", "")


@pytest.mark.parametrize("folder", sorted(path.name for path in (ROOT / "tests/files").iterdir()))
def test_every_form_can_be_made_for_the_file_tests(folder):
    for path in sorted((ROOT / "tests/files" / folder).glob("*.ll"))[::3]:
        module = lodestore.load(path)
        explanation = explain(module, "default," + folder)
        expected = {inst.line for each in module.definitions for inst in each.instructions() if inst.accesses}
        if "inline" not in explanation.passes:
            assert {access["instruction"]["ir_line"] for access in accesses_of(explanation.json())} == expected, path
        assert all(each["spaces_after"] or each["notes"] for each in accesses_of(explanation.json()))
        assert explanation.text(None) and explanation.html() and explanation._repr_html_()


SOURCE = """struct cell { float x, y; };
KERNEL void scale(struct cell *cells, const float *by, int n) {
#pragma clang loop unroll(disable)
  for (int i = 0; i < n; i++)
    cells[i].y = by[i * STEP];
}
"""


@pytest.mark.parametrize(
    ("name", "keyword", "target"),
    [("k.c", "", "arm"), ("k.cu", "__global__", "nvptx"), ("k.hip", "__global__", "amdgpu")],
)
def test_source_files_are_explained_in_their_own_terms(run, monkeypatch, name, keyword, target):
    monkeypatch.setenv("LODESTORE_CLANG", tool("clang-22"))
    options = ["--target", "arm"] * (name == "k.c")
    text = run(name, SOURCE, *options, "--passes", PASSES, "--", "-DSTEP=3", f"-DKERNEL={keyword}")
    assert f"{name} ({target})" in text and f"{name}:5  cells[i].y = by[i * STEP];" in text
    assert re.search(r"load of by\[i \* STEP\]: float.*stride 12 bytes", text)
    assert re.search(r"store of cells\[i\]\.y: float.*stride 8 bytes", text)


def test_source_that_does_not_compile_or_has_no_clang(run, monkeypatch):
    monkeypatch.setenv("LODESTORE_CLANG", tool("clang-22"))
    assert "k.c:1:9: error: use of undeclared identifier 'y'" in run("k.c", "int x = y;", status=1)
    monkeypatch.setenv("LODESTORE_CLANG", "no-such-clang")
    assert "set LODESTORE_CLANG" in run("k.c", "int x;", status=1)


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("s += ^a[b[i]] * 2;", "a[b[i]]"),
        ("s += a[^b[i]] * 2;", "b[i]"),
        ("x = p[j].^next->y;", "p[j].next"),
        ("x = ^m->val[j];", "m->val[j]"),
        ("if (k>^v[i])", "v[i]"),
        ("t = 1; q->a[i] ^+= 1;", "q->a[i]"),
        ("*q[i] ^= 1;", ""),
        ("x = v.^size();", ""),
        ("x = ^AT(a[i]);", ""),
        ("x = f(a)->^b;", ""),
    ],
)
def test_the_expression_at_a_column(marked, expected):
    assert expression_at(marked.replace("^", ""), marked.index("^") + 1, is_pointer=False) == expected
