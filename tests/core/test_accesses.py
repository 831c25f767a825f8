"""Every instruction that touches memory answers the same questions."""

import pytest

import lodestore

PARAMETERS = "ptr %p, ptr addrspace(3) %q, <4 x ptr> %ps, i32 %x, i64 %n, <4 x i32> %v, <4 x i1> %m"


def instruction(line):
    module = lodestore.parse(f"define void @f({PARAMETERS}) {{\n  {line}\n  ret void\n}}\n")
    return module.function("f").instructions()[0]


def summary(access):
    direction = "r" * access.reads + "w" * access.writes
    data = access.data and access.data.value.name
    return direction, access.address.value.name, access.type and str(access.type), access.size, data


VECTOR = "<4 x i32>"
CASES = {
    "%r = load i16, ptr %p": [("r", "p", "i16", 2, None)],
    "store ptr %p, ptr addrspace(3) %q": [("w", "q", "ptr", 8, "p")],
    "%r = atomicrmw add ptr %p, i32 %x monotonic": [("rw", "p", "i32", 4, "x")],
    "%r = cmpxchg ptr %p, i64 0, i64 %n acquire monotonic": [("rw", "p", "i64", 8, "n")],
    "%r = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr %p, i32 4, <4 x i1> %m, <4 x i32> %v)": [
        ("r", "p", VECTOR, 16, None)
    ],
    "%r = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr align 4 %p, <4 x i1> %m, <4 x i32> %v)": [
        ("r", "p", VECTOR, 16, None)
    ],
    "call void @llvm.masked.store.v4i32.p0(<4 x i32> %v, ptr %p, <4 x i1> %m)": [("w", "p", VECTOR, 16, "v")],
    "%r = call <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr> %ps, <4 x i1> %m, <4 x i32> %v)": [
        ("r", "ps", VECTOR, None, None)
    ],
    "call void @llvm.masked.scatter.v4i32.v4p0(<4 x i32> %v, <4 x ptr> %ps, <4 x i1> %m)": [
        ("w", "ps", VECTOR, None, "v")
    ],
    "%r = call <4 x i32> @llvm.masked.expandload.v4i32(ptr %p, <4 x i1> %m, <4 x i32> %v)": [
        ("r", "p", VECTOR, 16, None)
    ],
    "call void @llvm.masked.compressstore.v4i32(<4 x i32> %v, ptr %p, <4 x i1> %m)": [("w", "p", VECTOR, 16, "v")],
    "%r = call <4 x i32> @llvm.vp.load.v4i32.p0(ptr %p, <4 x i1> %m, i32 %x)": [("r", "p", VECTOR, 16, None)],
    "call void @llvm.experimental.vp.strided.store.v4i32.p0.i64(<4 x i32> %v, ptr %p, i64 %n, <4 x i1> %m, i32 %x)": [
        ("w", "p", VECTOR, None, "v")
    ],
    "call void @llvm.memcpy.p0.p3.i64(ptr %p, ptr addrspace(3) %q, i64 24, i1 false)": [
        ("w", "p", None, 24, None),
        ("r", "q", None, 24, None),
    ],
    "call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %n, i1 false)": [("w", "p", None, None, "")],
    "call void @llvm.prefetch.p0(ptr %p, i32 0, i32 3, i32 1)": [("", "p", None, None, None)],
    "%r = call i32 @llvm.nvvm.ldg.global.i.i32.p0(ptr %p, i32 4)": [("r", "p", "i32", 4, None)],
    "%r = add i32 %x, 1": [],
    "fence seq_cst": [],
}


@pytest.mark.parametrize("line", CASES)
def test_what_is_touched(line):
    inst = instruction(line)
    assert [summary(access) for access in inst.accesses] == CASES[line]
    assert (inst.access_type and str(inst.access_type)) == (CASES[line][0][2] if CASES[line] else None)


def test_space_alignment_and_ordering():
    (access,) = instruction("%r = load atomic volatile i32, ptr addrspace(3) %q acquire, align 8").accesses
    assert (access.space, access.align, access.volatile, access.ordering) == (3, 8, True, "acquire")


def test_a_constant_length_is_a_prefix_mask():
    line = "%r = call <4 x i32> @llvm.vp.load.v4i32.p0(ptr %p, <4 x i1> splat (i1 true), i32 2)"
    (access,) = instruction(line).accesses
    assert access.mask.ref == "<i1 true, i1 true, i1 false, i1 false>"


def test_a_pointer_stored_to_itself_keeps_its_value_operand():
    inst = instruction("store ptr %p, ptr %p")
    inst.accesses[0].set_address(inst.function.arguments[1])
    assert str(inst) == "store ptr %p, ptr addrspace(3) %q"


def test_a_new_space_picks_the_intrinsics_overload():
    inst = instruction("call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %n, i1 false)")
    inst.accesses[0].set_address(inst.function.arguments[1])
    assert str(inst) == "call void @llvm.memset.p3.i64(ptr addrspace(3) %q, i8 0, i64 %n, i1 false)"
