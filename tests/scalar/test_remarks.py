"""Each refusal names its reason and the instruction in the way."""

from pathlib import Path

import pytest

from tests.support import optimized

FILES = Path(__file__).parent.parent / "files"


def missed(text, passes, function):
    _, report = optimized(text, passes)
    return [(r.reason, r.blocker.text if r.blocker else "") for r in report.missed if r.function == function]


@pytest.mark.parametrize(
    ("name", "function", "reason", "blocker"),
    [
        ("sroa", "escapes", "address-escapes", "call"),
        ("sroa", "volatile", "volatile-or-atomic", "volatile"),
        ("sroa", "variable_index", "variable-index", "i32"),
        ("sroa", "half_a_pointer", "mixed-types", "ptr %a"),
        ("sroa", "other_choice_may_be_null", "address-merged", "select"),
        ("early-cse", "may_overlap", "may-overlap", "store i32 2, ptr %q"),
        ("early-cse", "written_later_in_the_loop", "may-overlap", "store i32 %y"),
        ("early-cse", "call_may_write", "call-may-write", "@unknown"),
        ("early-cse", "barrier", "synchronizes", "barrier0"),
        ("early-cse", "acquire", "synchronizes", "load atomic"),
        ("early-cse", "volatile", "volatile-or-atomic", ""),
        ("early-cse", "atomic_from_plain", "different-shape", "store i32 1"),
        ("dse", "may_be_read", "may-be-read", "load i32, ptr %q"),
        ("dse", "handler_may_look", "may-be-read", "@may_throw"),
        ("dse", "released", "synchronizes", "store atomic"),
    ],
)
def test_reason_and_blocker(name, function, reason, blocker):
    ((found, obstacle),) = missed((FILES / name / "refuse.ll").read_text(), name, function)
    assert found == reason
    assert blocker in obstacle


def test_a_question_that_looks_too_far_gets_a_safe_no():
    between = "".join(f"%g{k} = getelementptr i32, ptr %q, i32 {k}\nstore i32 0, ptr %g{k}\n" for k in range(200))
    text = f"""define i32 @f(ptr noalias %p, ptr %q) {{
        store i32 1, ptr %p
        {between} %r = load i32, ptr %p
        store i32 2, ptr %p
        ret i32 %r
    }}"""
    assert missed(text, "early-cse", "f") == missed(text, "dse", "f") == [("out-of-budget", "")]


def test_a_slot_whose_copies_would_explode_stays():
    fields = "".join(f"%g{k} = getelementptr i8, ptr %a, i32 {k}\nstore i8 {k}, ptr %g{k}\n" for k in range(100))
    copies = "call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %a, i64 100, i1 false)\n" * 20
    text = f"define void @f(ptr %p) {{\n%a = alloca [100 x i8]\n{fields}{copies}ret void\n}}"
    assert [reason for reason, _ in missed(text, "sroa", "f")] == ["too-large"]
