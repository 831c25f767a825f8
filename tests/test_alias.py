"""The alias oracle on its own: stated cases, and random addresses checked against their real values."""

import itertools
import random

import pytest

import lodestore
from lodestore.analysis.alias import AliasAnalysis
from lodestore.targets import target_for

PRELUDE = """
@g = global [8 x i32] zeroinitializer
@h = global i32 0
@table = constant i32 7
@other = alias i32, ptr @h
@tile = internal addrspace(3) global i32 undef
@dyn1 = external addrspace(3) global [0 x i32]
@dyn2 = external addrspace(3) global [0 x i32]
declare void @keep(ptr)
declare void @borrow(ptr captures(none))
declare void @look(ptr captures(none) readonly) memory(argmem: readwrite) nosync
declare ptr @unknown()
declare noalias ptr @malloc(i64)
declare void @llvm.nvvm.barrier0()
!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!"pair", !2, i64 0, !2, i64 4}
!10 = !{!1, !1, i64 0}
!11 = !{!2, !2, i64 0}
!12 = !{!3, !3, i64 0}
!13 = !{!4, !2, i64 0}
!14 = !{!4, !2, i64 4}
!20 = distinct !{!20}
!21 = distinct !{!21, !20}
!22 = !{!21}
"""
PARAMETERS = "ptr %p, ptr %q, ptr noalias %own, ptr addrspace(1) %far, i64 %i, i64 %j, i32 %k, i1 %c"


def analysed(body, target=None):
    lines = body.replace("; ", "\n")
    module = lodestore.parse(f"define void @f({PARAMETERS}) {{\nentry:\n{lines}\nret void\n}}\n{PRELUDE}")
    function = module.function("f")
    return AliasAnalysis(function, target_for(module, target)), {inst.name: inst for inst in function.instructions()}


def overlap(body, target=None, across_iterations=False):
    alias, named = analysed(body, target)
    x, y = (alias.location(named[name].accesses[0]) for name in "xy")
    answer = alias.may_alias(x, y, across_iterations)
    assert alias.may_alias(y, x, across_iterations) == answer
    return answer


def loads(first, second):
    return f"%x = load i32, ptr {first}; %y = load i32, ptr {second}"


def stepped(index):
    return f"%a = getelementptr i32, ptr %p, i32 %k; %n = {index}; %b = getelementptr i32, ptr %p, i32 %n; "


APART = [
    loads("@g", "@h"),
    loads("%own", "%p"),
    "%a = getelementptr i8, ptr %p, i64 4; " + loads("%a", "%p"),
    "%a = alloca i32; call void @keep(ptr %a); " + loads("%a", "%p"),
    "%a = alloca i32; %b = call ptr @unknown(); call void @keep(ptr %a); " + loads("%a", "%b"),
    "%a = call ptr @malloc(i64 4); %b = select i1 %c, ptr %p, ptr @g; " + loads("%a", "%b"),
    stepped("add nsw i32 %k, 1") + loads("%a", "%b"),
    "%a = getelementptr [2 x i32], ptr %p, i64 %i, i64 0; %b = getelementptr [2 x i32], ptr %p, i64 %j, i64 1; "
    + loads("%a", "%b"),
    loads("%p, !tbaa !11", "%q, !tbaa !12"),
    loads("%p, !tbaa !13", "%q, !tbaa !14"),
    loads("%p, !alias.scope !22", "%q, !noalias !22"),
]
MAY_OVERLAP = [
    loads("%p", "%q"),
    loads("%p", "@g"),
    loads("@other", "@h"),
    "%a = getelementptr i8, ptr %p, i64 3; " + loads("%a", "%p"),
    "%a = alloca i32; call void @keep(ptr %a); %b = call ptr @unknown(); " + loads("%a", "%b"),
    "%a = alloca i32; %n = ptrtoint ptr %a to i64; %b = inttoptr i64 %n to ptr; " + loads("%a", "%b"),
    "%a = alloca ptr; store ptr %a, ptr %a; %b = load ptr, ptr %a; " + loads("%a", "%b"),
    "%b = select i1 %c, ptr %own, ptr @g; " + loads("%own", "%b"),
    "%a = getelementptr [3 x i32], ptr %p, i64 %i, i64 0; %b = getelementptr [3 x i32], ptr %p, i64 %j, i64 1; "
    + loads("%a", "%b"),
    "%a = alloca i32; br label %l; l:; %b = call ptr @unknown(); call void @keep(ptr %a); "
    + loads("%a", "%b")
    + "; br i1 %c, label %l, label %e; e:",
    loads("%p, !tbaa !11", "%q, !tbaa !10"),
    loads("%p, !tbaa !11", "%q, !tbaa !14"),
    loads("%p, !tbaa !11", "%p, !tbaa !12"),
    loads("%p, !alias.scope !22", "%q, !alias.scope !22"),
]


@pytest.mark.parametrize("body", APART)
def test_apart(body):
    assert not overlap(body)


@pytest.mark.parametrize("body", MAY_OVERLAP)
def test_may_overlap(body):
    assert overlap(body)


def test_address_spaces():
    assert not overlap(loads("addrspace(3) @tile", "addrspace(1) %far"), "nvptx")
    assert overlap(loads("addrspace(3) @tile", "%p"), "nvptx")
    assert overlap(loads("addrspace(3) @dyn1", "addrspace(3) @dyn2"), "nvptx")


def test_a_stepped_pointer_meets_its_neighbour_in_the_next_iteration():
    body = (
        "br label %l; l:; %a = phi ptr [%p, %entry], [%b, %l]; %b = getelementptr i32, ptr %a, i64 1; "
        f"{loads('%a', '%b')}; br i1 %c, label %l, label %e; e:"
    )
    assert not overlap(body)
    assert overlap(body, across_iterations=True)


@pytest.mark.parametrize(
    ("other", "pointer", "reads", "writes"),
    [
        ("call ptr @unknown()", "%a", False, False),
        ("call ptr @unknown()", "%p", True, True),
        ("call ptr @unknown()", "@table", True, False),
        ("call void @borrow(ptr %a)", "%a", True, True),
        ("call void @look(ptr %a)", "%a", True, False),
        ("call void @look(ptr %a)", "%p", False, False),
        ("call void @llvm.nvvm.barrier0()", "addrspace(3) @tile", True, True),
        ("call void @llvm.nvvm.barrier0()", "%own", True, True),
        ("call void @llvm.nvvm.barrier0()", "%a", False, False),
        ("fence acquire", "@h", True, True),
        ("fence release", "@h", True, False),
    ],
)
def test_what_an_instruction_may_do(other, pointer, reads, writes):
    alias, named = analysed(f"%a = alloca i32; {other}; %x = load i32, ptr {pointer}", "nvptx")
    location, inst = alias.location(named["x"].accesses[0]), named["x"].previous
    assert (alias.may_read(inst, location), alias.may_write(inst, location)) == (reads, writes)


def signed(number, bits):
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def random_addresses(rng):
    """Loads at computed offsets from one pointer, with each one's offset for every value of an 8-bit input."""
    lines = ["%n0 = trunc i32 %k to i8"]
    numbers = [[signed(value, 8) for value in range(256)]]  # None where the value is poison
    for count in range(1, 6):
        source, opcode, nsw = rng.randrange(count), rng.choice(["add", "sub", "mul", "shl"]), rng.random() < 0.6
        right = rng.randrange(4) if opcode == "shl" else rng.choice([1, 2, 3, -1, 64, 127, -128])
        lines.append(f"%n{count} = {opcode} {'nsw' if nsw else ''} i8 %n{source}, {right}")
        factor, term = {"add": (1, right), "sub": (1, -right), "mul": (right, 0), "shl": (2**right, 0)}[opcode]
        exact = [None if n is None else n * factor + term for n in numbers[source]]
        numbers.append([None if n is None or (nsw and n != signed(n, 8)) else signed(n, 8) for n in exact])
    pointers, offsets, sizes = ["%p"], [[0] * 256], {}
    for count in range(1, 12):
        base, index, scale = rng.randrange(count), rng.randrange(9), rng.choice([1, 2, 3, 4, 8, 12])
        steps = numbers[index] if index < 6 else [rng.randrange(-3, 4)] * 256
        operand = f"%n{index}" if index < 6 else steps[0]
        lines.append(f"%p{count} = getelementptr [{scale} x i8], ptr {pointers[base]}, i8 {operand}")
        pointers.append(f"%p{count}")
        offsets.append([None if None in (a, b) else a + b * scale for a, b in zip(offsets[base], steps, strict=True)])
        sizes[count] = rng.choice([1, 2, 4])
        lines.append(f"%x{count} = load i{8 * sizes[count]}, ptr %p{count}")
    return "; ".join(lines), offsets, sizes


def test_accesses_called_apart_never_meet():
    apart = 0
    for seed in range(150):
        body, offsets, sizes = random_addresses(random.Random(seed))
        alias, named = analysed(body)
        for a, b in itertools.combinations(sizes, 2):
            if not alias.may_alias(*(alias.location(named[f"x{n}"].accesses[0]) for n in (a, b))):
                apart += 1
                pairs = [pair for pair in zip(offsets[a], offsets[b], strict=True) if None not in pair]
                assert all(x + sizes[a] <= y or y + sizes[b] <= x for x, y in pairs), (seed, a, b)
    assert apart > 500


@pytest.mark.parametrize("base", ["phi ptr [%p, %entry]", "select i1 %c, ptr %p, ptr %p", "inttoptr i32 %k to ptr"])
def test_a_location_whose_base_was_erased_may_be_anywhere(base):
    alias, named = analysed(f"br label %l; l:; %a = {base}; %x = load i32, ptr %a; %y = load i32, ptr %p")
    stale, other = (alias.location(named[name].accesses[0]) for name in "xy")
    named["a"].replace_with(other.pointer)
    assert alias.may_alias(stale, other)
    assert not alias.is_constant(stale)
