"""Expressions, ranges, proofs and trip counts: true in every run, and there when passes need them."""

from collections import Counter
from ctypes import byref, c_int, c_void_p
from itertools import product

import pytest

import lodestore
from harness.cases import defined_runs
from harness.generator import programs
from harness.machine.interpreter import Interpreter, difference
from lodestore import ir
from lodestore.analysis.recurrences import find_recurrences
from lodestore.engine.context import Context
from lodestore.rewrite.cfg import split_edges
from lodestore.rewrite.expand import Expander
from lodestore.targets import Target
from tests.analysis import wild_loops
from tests.analysis.audit import Audit
from tests.support import jit, optimized


class Analysed:
    def __init__(self, text):
        self.module = lodestore.parse(text)
        self.function = function = self.module.function("f")
        self.cx = Context(self.module, Target())
        self.recurrences, self.loops = self.cx.analysis(function, find_recurrences), self.cx.loops(function).loops
        self.named = {value.name: value for value in [*function.arguments, *function.instructions()]}

    def range(self, name, at=None):
        return self.recurrences.ranges.of(self.named[name], self.named.get(at)).bounds(True)


def counted(increment, test, start="0", guard="icmp eq i1 0, 0", body=""):
    return Analysed(f"""
define void @f(ptr %p, i32 %n, i32 %m) {{
entry:
  %enter = {guard}
  br i1 %enter, label %loop, label %done
loop:
  %i = phi i32 [ {start}, %entry ], [ %next, %loop ]
  {body}
  %next = {increment}
  %more = icmp {test}
  br i1 %more, label %loop, label %done
done:
  ret void
}}""")


def test_answers_hold_in_loops_that_wrap():
    checked = sum((Audit(text).run(inputs, 500) for text, inputs in map(wild_loops.generate, range(150))), Counter())
    assert (
        min(checked[kind] for kind in ("range", "residue", "exact", "proof", "limit", "count", "assumed count")) > 100
    )


@pytest.mark.parametrize("target", ["x86", "arm"])
def test_answers_hold_in_generated_programs(target):
    generated = [programs.generate(str(seed), target) for seed in range(40)]
    assert sum((Audit(program.text).run(program.inputs) for program in generated), Counter())["count"] > 100


def test_every_value_can_be_replaced_by_its_expansion():
    replaced = 0
    for text, inputs in map(wild_loops.generate, range(150)):
        if "nsw" in text or "nuw" in text or "nneg" in text:
            continue  # an expansion may use a step that is poison an iteration before the original does
        analysed = Analysed(text)
        recurrences = analysed.recurrences
        slots = [
            (inst, index, recurrences.of(operand, inst))
            for inst in analysed.function.instructions()
            for index, operand in enumerate(inst.operands)
            if recurrences.bits(operand) > 1 and not isinstance(inst, ir.Phi)
        ]
        for inst, index, expr in slots:
            inst.set_operand(index, Expander(ir.Builder(inst)).value(expr, inst.operands[index].type))
        lodestore.optimize(analysed.module, [], verify=True)
        interpreter = Interpreter(analysed.module)
        for arguments, before in defined_runs(text, "f", inputs[:3]):
            assert difference(before, interpreter.run(analysed.function, arguments)) is None, text
            replaced += len(slots)
    assert replaced > 1000


@pytest.mark.parametrize(
    ("increment", "test", "start", "guard", "count"),
    [
        ("add nsw i32 %i, 1", "slt i32 %next, %n", "0", "icmp sgt i32 %n, 0", "%n"),
        ("add i32 %i, 1", "slt i32 %next, %n", "0", "icmp sgt i32 %n, 0", "%n"),
        ("add i32 %i, 1", "ne i32 %next, %n", "%m", "icmp slt i32 %m, %n", "%m*-1 + %n"),
        ("add i32 %i, 1", "ult i32 %next, %n", "0", "icmp ne i32 %n, 0", "wrap.u32(%n)"),
        ("add i32 %i, -1", "sgt i32 %i, 1", "%n", "icmp sgt i32 %n, 0", "%n"),
        ("add i32 %i, 3", "slt i32 %next, 100", "0", "icmp eq i1 0, 0", "34"),
        ("add nsw i32 %i, 4", "slt i32 %next, %n", "0", "icmp sgt i32 %n, 0", "1 + div.u32(%n + -1, 4)"),
        ("add i32 %i, 4", "slt i32 %next, %n", "0", "icmp sgt i32 %n, 0", "None"),
        ("add i32 %i, 1", "sle i32 %next, %n", "0", "icmp sgt i32 %n, 0", "None"),
        ("add i32 %i, 2", "ne i32 %next, %n", "0", "icmp sgt i32 %n, 0", "None"),
    ],
)
def test_trip_counts(increment, test, start, guard, count):
    analysed = counted(increment, test, start, guard)
    assert repr(analysed.recurrences.trip_count(analysed.loops[0])) == count


def test_a_step_that_is_not_known_to_be_positive_is_counted_under_assumptions():
    analysed, assumptions = counted("add nsw i32 %i, %m", "slt i32 %next, %n"), []
    assert analysed.recurrences.trip_count(analysed.loops[0]) is None
    assert analysed.recurrences.trip_count(analysed.loops[0], assumptions) is not None
    assert list(map(repr, assumptions)) == ["%m + -1"]


def test_a_narrow_index_without_flags_is_linear_where_the_exit_test_keeps_it_from_wrapping():
    body = "%a = getelementptr i16, ptr %p, i32 %i"
    bounded = counted("add i32 %i, 1", "slt i32 %next, %n", guard="icmp sgt i32 %n, 0", body=body)
    assert repr(bounded.recurrences.of(bounded.named["a"], bounded.named["next"])) == "#loop*2 + %p"
    wrapping = counted("add i32 %i, 1", "ne i32 %next, %n", body=body)
    assert wrapping.recurrences.of(wrapping.named["a"], wrapping.named["next"]).affine(wrapping.loops[0]) is None


@pytest.mark.parametrize(
    ("increment", "test", "start", "bounds"),
    [
        ("add i32 %i, 1", "ne i32 %next, 100", "0", (0, 99)),
        ("add i32 %i, 1", "slt i32 %next, %n", "0", (0, 2**31 - 2)),
        ("add i32 %i, 4", "ult i32 %next, 30", "0", (0, 28)),
        ("add i32 %i, -1", "sgt i32 %i, 0", "50", (0, 50)),
        ("add nsw i32 %i, 1", "ne i32 %next, %n", "5", (5, 2**31 - 1)),
        ("add i32 %i, 1", "ne i32 %next, %n", "5", (-(2**31), 2**31 - 1)),
        ("lshr i32 %i, 1", "ne i32 %n, %m", "65535", (0, 65535)),
    ],
)
def test_ranges_of_loop_phis(increment, test, start, bounds):
    assert counted(increment, test, start).range("i") == bounds


def test_stated_ranges_assumptions_and_selects():
    analysed = Analysed("""
define void @f(ptr %p, i32 range(i32 -3, 10) %a, i32 %b) {
  %loaded = load i8, ptr %p, !range !0
  %called = call range(i16 1, 5) i16 @g()
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.y()
  %first = mul i32 %block, %size
  %small = icmp ult i32 %b, 510
  call void @llvm.assume(i1 %small)
  %over = icmp uge i32 %b, 255
  %less = sub i32 %b, 255
  %reduced = select i1 %over, i32 %less, i32 %b
  %frozen = freeze i32 %a
  ret void
}
declare i16 @g()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.y()
declare void @llvm.assume(i1)
!0 = !{i8 -2, i8 2, i8 7, i8 9}
""")
    found = [analysed.range(name) for name in ("a", "loaded", "called", "thread", "first")]
    assert found == [(-3, 9), (-2, 8), (1, 4), (0, 1023), (0, 65534 * 1024)]
    assert analysed.range("b", at="over") == (0, 509)
    assert analysed.range("b", at="small") == analysed.range("frozen") == (-(2**31), 2**31 - 1)
    assert analysed.range("reduced") == (0, 254)


def test_facts_about_a_loop_end_with_it():
    loops = "".join(
        f"""
  br label %loop{k}
loop{k}:
  %i{k} = phi i32 [ %x{k}, %before{k} ], [ %x{k + 1}, %loop{k} ]
  %x{k + 1} = add nsw i32 %i{k}, 1
  %more{k} = icmp slt i32 %x{k + 1}, %n
  br i1 %more{k}, label %loop{k}, label %before{k + 1}
before{k + 1}:"""
        for k in range(100)
    )
    analysed = Analysed(f"define void @f(i32 %x0, i32 %n) {{\nbefore0:{loops}\n  ret void\n}}")
    # Each starts where the one before found its bound.
    assert [analysed.recurrences.trip_count(loop).constant for loop in analysed.loops] == [None] + [1] * 99


def test_a_sum_in_the_lanes_of_a_vector_is_no_recurrence():
    text = """
define i32 @f(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %packed = phi i32 [ 0, %entry ], [ %repacked, %loop ]
  %lanes = bitcast i32 %packed to <2 x i16>
  %sum = add <2 x i16> %lanes, <i16 -1, i16 -1>
  %repacked = bitcast <2 x i16> %sum to i32
  %negative = icmp slt i32 %packed, 0
  %chosen = select i1 %negative, i32 7, i32 %packed
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %chosen
}"""
    for passes in ("default", "drop-wraparound", "loop-reduce"):
        assert jit(optimized(text, passes, "x86")[0], "f", c_int, c_int)(3) == 7


def test_layers_of_sums_do_not_multiply_in_size():
    width, lines = 12, []
    for layer, row in product(range(4), range(width)):
        total = "0"
        for column in range(width):
            name = f"{layer}.{row}.{column}"
            lines.append(f"%product{name} = mul i32 %v{layer}.{column}, {3 + row * width + column}")
            lines.append(f"%sum{name} = add i32 {total}, %product{name}")
            total = f"%sum{name}"
        lines.append(f"%v{layer + 1}.{row} = lshr i32 {total}, 3")
    parameters = ", ".join(f"i32 %v0.{column}" for column in range(width))
    analysed = Analysed("\n".join([f"define void @f({parameters}) {{", *lines, "ret void\n}"]))
    assert len(repr(analysed.recurrences.of(analysed.named["v4.0"]))) < 10_000


def test_each_of_many_assumptions_holds_from_its_place_on():
    lines = [
        f"%below{k} = icmp ult i32 %x, {100 - k}\ncall void @llvm.assume(i1 %below{k})\n%after{k} = freeze i32 %x"
        for k in range(11)
    ]
    analysed = Analysed("\n".join(["declare void @llvm.assume(i1)\ndefine void @f(i32 %x) {", *lines, "ret void\n}"]))
    assert [analysed.range("x", at=f"after{k}") for k in range(11)] == [(0, 99 - k) for k in range(11)]
    assert [analysed.range("x", at=f"below{k}") for k in range(1, 11)] == [(0, 99 - k) for k in range(10)]


def test_a_new_counter_counts_along_edges_that_were_added_since_the_loop_was_found():
    analysed = counted("add i32 %i, 1", "ne i32 %next, %n")
    loop = analysed.loops[0]
    expr = analysed.recurrences.of(analysed.named["i"])
    for source in loop.header.predecessors:
        split_edges([source], loop.header)
    store = ir.Builder(loop.header.terminator)
    store.store(Expander(store).value(expr, ir.I32), analysed.named["p"], 4)
    last = c_int()
    jit(str(analysed.module), "f", None, c_void_p, c_int, c_int)(byref(last), 5, 0)
    assert last.value == 4


def test_a_new_counter_may_go_into_a_header_that_is_being_rebuilt():
    """jam-loops takes the jump out of `outer`, and then asks for that loop's counter."""
    text = """
define i32 @f(i32 %n) {
entry:
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %i.next, %outer.end ]
  br label %middle
middle:
  %j = phi i32 [ 0, %outer ], [ %j.next, %middle.end ]
  br label %inner
inner:
  %k = phi i32 [ 0, %middle ], [ %k.next, %inner ]
  %k.next = add i32 %k, 1
  %k.more = icmp slt i32 %k.next, %j
  br i1 %k.more, label %inner, label %middle.end
middle.end:
  %j.next = add i32 %j, 1
  %j.more = icmp slt i32 %j.next, %i
  br i1 %j.more, label %middle, label %outer.end
outer.end:
  %i.next = add i32 %i, 1
  %i.more = icmp slt i32 %i.next, %n
  br i1 %i.more, label %outer, label %done
done:
  ret i32 %k
}"""
    assert jit(optimized(text, "jam-loops", "x86")[0], "f", c_int, c_int)(20) == 17
