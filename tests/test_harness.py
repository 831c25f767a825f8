"""The differential harness: it finds planted bugs and names the rewrite at fault, and finds none in our passes."""

import functools
from itertools import islice

import pytest

import lodestore
from harness import cases
from harness.__main__ import main
from harness.check import check
from harness.generator import programs
from lodestore import ir
from lodestore.catalog import shipped_names
from lodestore.engine import function_pass
from lodestore.engine.passes import REGISTERED
from lodestore.ir import flags
from lodestore.pipeline import DEFAULT_PIPELINES
from tests.support import shared, tool

EACH = ["--passes=default", "--passes=each"]
MIXED = ["--passes=default", "--passes=random"]
ALONE = ["infer-address-spaces"]  # the passes before it leave it little


def forward_ignoring_overlap(function, cx):
    for block in function.blocks:
        stored = {}
        for inst in block.instructions():
            for access in inst.accesses:
                key = (access.address.value, access.type)
                if isinstance(inst, ir.Store):
                    stored[key] = access.data.value
                elif isinstance(inst, ir.Load) and key in stored and cx.attempt(inst, "planted"):
                    inst.replace_with(stored[key])


def promise_no_wrap(function, cx):
    for inst in function.instructions(ir.Binary):
        if inst.opcode == "add" and cx.attempt(inst, "planted"):
            inst.flags |= flags.NSW


def promise_no_overlap(function, cx):
    for argument in function.arguments:
        if isinstance(argument.type, ir.PointerType) and cx.attempt(function.entry.first, "planted"):
            argument.attributes = argument.attributes.adding("noalias")


def compare_unsigned(function, cx):
    for inst in function.instructions(ir.Compare):
        if inst.predicate.startswith("s") and cx.attempt(inst, "planted"):
            inst.predicate = "u" + inst.predicate[1:]


def drop_global_stores(function, cx):
    for store in function.instructions(ir.Store):
        if isinstance(store.accesses[0].address.value, ir.Constant) and cx.attempt(store, "planted"):
            store.erase()


def drop_volatile(function, cx):
    for load in function.instructions(ir.Load):
        if load.volatile and cx.attempt(load, "planted"):
            load.replace_with(ir.Builder(load).load(load.type, load.accesses[0].address.value))


def use_before_definition(function, cx):
    for inst in function.instructions(ir.Binary):
        if inst.previous in inst.operands and cx.attempt(inst, "planted"):
            inst.move_before(inst.previous)


def crash(function, cx):
    for inst in function.instructions(ir.Binary):
        if cx.attempt(inst, "planted"):
            raise KeyError("planted")


@pytest.fixture
def plant():
    yield lambda bug: function_pass("planted")(bug)
    del REGISTERED["planted"]


@pytest.mark.parametrize(
    ("bug", "kind", "symptom"),
    [
        (forward_ignoring_overlap, "generated", "load"),
        (promise_no_wrap, "generated", "poison"),
        (promise_no_overlap, "generated", "noalias"),
        (compare_unsigned, "narrow", "icmp"),
        (drop_global_stores, "csmith", "became"),
        (compare_unsigned, "traps", "promote_signed_compare"),
        (drop_volatile, "traps", "gpu_volatile_survives"),
        (use_before_definition, "sweep", "invalid IR"),
        (crash, "sweep", "KeyError"),
    ],
)
def test_finds_planted_bug(plant, bug, kind, symptom, tmp_path, capsys):
    for name in {"csmith": ("csmith", "clang-22"), "traps": ("FileCheck-22",)}.get(kind, ()):
        tool(name)
    plant(bug)
    extra = {"sweep": [str(cases.TRAPS)], "traps": ["--max-failures=20"]}.get(kind, [])
    assert main([kind, "--passes=planted", "--max-failures=1", f"--folder={tmp_path}", *extra]) == 1
    assert any(symptom in report.read_text() for report in tmp_path.glob("failures/*/report.txt"))
    assert "FAILED" in capsys.readouterr().out


def test_bisects_to_the_one_rewrite_at_fault(plant):
    def one_wrong_among_many(function, cx):
        for inst in function.instructions(ir.Binary):
            if inst.opcode == "add" and cx.attempt(inst, "right"):
                inst.set_operands([inst.right, inst.left])
            elif inst.opcode == "mul" and inst.right.ref == "16777619" and cx.attempt(inst, "wrong"):
                inst.set_operand(1, inst.left)

    plant(one_wrong_among_many)
    case = cases.narrow_tree(3)
    outcome = check(case, ["planted"])
    failure = outcome.failure
    assert 1 < failure.fuel < outcome.rewrites["planted"]
    assert "(wrong)" in failure.culprit
    changed = [new for old, new in zip(failure.good.split("\n"), failure.bad.split("\n"), strict=True) if old != new]
    assert changed == ["  %spread = mul i32 %mixed, %mixed"]
    assert case.judge(failure.good) is None


def test_a_seed_gives_one_program():
    assert programs.generate(7).text == programs.generate(7).text != programs.generate(8).text


@pytest.mark.parametrize("seed", range(12))
def test_the_interpreter_agrees_with_llvm(seed):
    text, inputs, _ = programs.generate(seed, "x86")
    for arguments, run in cases.defined_runs(text, programs.ENTRY, inputs)[:1]:
        assert run.has_poison or cases.native_difference(text, arguments, run) is None


def passes(*arguments, folder):
    return main([*map(str, arguments), f"--folder={folder}"]) == 0


@pytest.mark.parametrize("target", DEFAULT_PIPELINES)
def test_generated_programs_survive_the_default_pipeline(target):
    outcomes = [check(cases.generated(seed, target)) for seed in range(15)]
    assert [str(outcome.failure) for outcome in outcomes if outcome.failure] == []
    assert sum(any(outcome.rewrites.values()) for outcome in outcomes) > 10


@functools.cache
def program(seed, target):
    return programs.generate(f"{seed}.0", target).text


def test_llvms_vectorizer_is_not_led_past_the_end_of_a_ring():
    # This program has `c[i & 7] ^= b[zext(3 * i + j)]`, and runs natively after LLVM's -O2.
    case = cases.generated(28760)
    assert check(case).failure is None
    assert "ring-index" in [remark.reason for remark in lodestore.optimize(lodestore.parse(case.text)).missed]


# These need shapes that other generators write, or that only Numba emits. See test_products.py, test_stencils.py,
# test_wavefronts.py and numba_cpu/test_idioms.py.
ELSEWHERE = ("allow-allocation", "interchange-loops", "fuse-loops", "slide-loads", "skew-loops")
ELSEWHERE += ("drop-reference-counts", "version-array-expressions")
ELSEWHERE += ("forward-temporaries", "stack-temporaries")


@pytest.mark.parametrize("name", [name for name in shipped_names() if name not in ELSEWHERE])
def test_generated_programs_exercise_and_survive_the_pass(name):
    """A pass runs after those that come before it in a default pipeline, on the first programs that it changes."""
    target = next((one for one in ("arm", "x86", "nvptx") if name in DEFAULT_PIPELINES[one]), "x86")
    pipeline = DEFAULT_PIPELINES[target] if name in DEFAULT_PIPELINES[target] else [name]
    chosen = pipeline[: pipeline.index(name) + 1] if name not in ALONE else [name]
    changed = (
        seed
        for seed in range(400)
        if lodestore.optimize(lodestore.parse(program(seed, target)), chosen, remarks=False).rewrites.get(name)
    )
    outcomes = [check(cases.generated(seed, target), chosen) for seed in islice(changed, 2)]
    assert [str(outcome.failure) for outcome in outcomes if outcome.failure] == []
    assert any(outcome.rewrites.get(name) for outcome in outcomes), "the generator gives this pass nothing to do"


def test_optimized_programs_survive(tmp_path):
    assert passes("optimized", "--count=10", f"--clang={tool('clang-22')}", folder=tmp_path)


def test_narrow_trees_survive(tmp_path):
    assert passes("narrow", "--count=10", folder=tmp_path)


def test_csmith_programs_survive(tmp_path):
    tool("csmith")
    assert passes("csmith", "--count=5", f"--clang={tool('clang-22')}", *MIXED, folder=tmp_path)


def test_traps_are_survived(tmp_path):
    assert passes("traps", f"--filecheck={tool('FileCheck-22')}", *EACH, folder=tmp_path)


def test_public_files_stay_valid(tmp_path):
    assert passes("sweep", *sorted(shared("public").rglob("*.ll"))[::25], *MIXED, folder=tmp_path)
