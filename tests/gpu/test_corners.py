"""Small kernels aimed at single steps of the passes' soundness arguments, run before and after."""

import re

import numpy as np
import pytest

from benchmarks import shapes
from harness.gpu import compare
from tests.support import optimized

NVPTX = 'target triple = "nvptx64-nvidia-cuda"\n'
AMDGPU = 'target datalayout = "e-p3:32:32-p5:32:32-A5-G1"\ntarget triple = "amdgcn-amd-amdhsa"\n'
SHARED = "@s = internal addrspace(3) global [8 x i32] undef, align 16\n"
S = "addrspacecast (ptr addrspace(3) @s to ptr)"


def run(text, *numbers, passes=None):
    """What the kernel leaves in its buffer, which is its first argument."""
    buffer = np.zeros(8, np.int32)
    compare(text, optimized(text, passes)[0], [buffer, *numbers])
    return list(buffer)


@pytest.mark.parametrize(
    "address",
    [
        # No base, and an absolute offset.
        f"%b = select i1 %c, ptr {S}, ptr null\n  %i = ptrtoint ptr %b to i64\n  %a = add i64 %i, %host",
        # A choice made with masks.
        f"%m = sub i64 0, %n\n  %w = add i64 %n, -1\n  %i = ptrtoint ptr {S} to i64\n  %x = and i64 %i, %m\n"
        "  %y = and i64 %host, %w\n  %a = or disjoint i64 %x, %y",
    ],
)
def test_an_address_that_may_be_zero_says_nothing_of_a_sum(address):
    text = f"""{NVPTX}{SHARED}
define ptx_kernel void @k(i64 %host, i64 %n) {{
  %c = icmp ne i64 %n, 0
  {address}
  %p = inttoptr i64 %a to ptr
  store i32 7, ptr %p
  ret void
}}
"""
    assert "store i32 7, ptr %p" in optimized(text)[0]


@pytest.mark.parametrize(
    "pointer",
    [
        "%q = call ptr @where()",
        "%q = call ptr @__nv_associate_access_property_impl(ptr addrspacecast (ptr addrspace(3) @slot to ptr), i64 0)",
        '%i = call i32 asm "mov.u32 $0, slot;", "=r"()\n  %n = inttoptr i32 %i to ptr addrspace(3)\n'
        "  %q = addrspacecast ptr addrspace(3) %n to ptr",
        "%i = ptrtoint ptr addrspace(3) @slot to i64\n  %j = and i64 %i, 65535\n"
        "  %n = inttoptr i64 %j to ptr addrspace(3)\n  %q = addrspacecast ptr addrspace(3) %n to ptr",
    ],
)
def test_a_store_through_an_unknown_pointer_may_reach_a_shared_variable(pointer):
    text = f"""{NVPTX}{SHARED}@slot = addrspace(3) global ptr undef
declare ptr @where() memory(none)
declare ptr @__nv_associate_access_property_impl(ptr, i64)
define ptx_kernel void @k(ptr %out) {{
  store ptr {S}, ptr addrspace(3) @slot
  {pointer}
  store ptr %out, ptr %q
  %p = load ptr, ptr addrspace(3) @slot
  store i32 7, ptr %p
  ret void
}}
"""
    assert "store i32 7, ptr %p" in optimized(text, "propagate-address-spaces")[0]


def comes_back_from_shared(text):
    """The executor's casts lose no bits, but a GPU's do for null and for addresses outside the window."""
    return re.search(r"addrspacecast ptr addrspace\(3\) %\S+ to ptr\n", text) is not None


def either_loop(choice, body, head=NVPTX, kernel="ptx_kernel"):
    return f"""{head}{SHARED}
define {kernel} void @k(ptr %out, i32 %n) {{
entry:
  %c = icmp ne i32 %n, 0
  {choice}
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %latch ]
  %q = phi ptr [ %p, %entry ], [ %next, %latch ]
  %next = getelementptr i32, ptr %q, i64 1
  {body}
latch:
  %j = add i32 %i, 1
  %more = icmp ult i32 %j, 4
  br i1 %more, label %loop, label %done
done:
  ret void
}}
"""


def test_versioning_keeps_the_bits_of_a_pointer_before_its_array():
    choice = f"%b = select i1 %c, ptr {S}, ptr %out\n  %p = getelementptr i32, ptr %b, i64 -1"
    body = """store i32 1, ptr %next
  %same = icmp eq ptr %next, %b
  %flag = zext i1 %same to i32
  %at = getelementptr i32, ptr %out, i32 %i
  store i32 %flag, ptr %at
  br label %latch"""
    text = either_loop(choice, body, AMDGPU, "amdgpu_kernel")
    assert run(text, 1)[:4] == [1, 0, 0, 0]
    output = optimized(text)[0]
    assert "store i32 1, ptr %" not in output
    assert not comes_back_from_shared(output)


def test_versioning_keeps_null():
    choice = f"""%is_null = icmp eq i32 %n, 2
  %b = select i1 %is_null, ptr null, ptr {S}
  %p = select i1 %c, ptr %b, ptr %out"""
    body = """%none = icmp eq ptr %q, null
  br i1 %none, label %skip, label %use
skip:
  store i32 5, ptr %out
  br label %done
use:
  store i32 1, ptr %q
  br label %latch"""
    text = either_loop(choice, body)
    assert run(text, 2)[0] == 5
    assert not comes_back_from_shared(optimized(text)[0])


@pytest.mark.parametrize(
    "call",
    [
        "call void @llvm.nvvm.barrier0()",
        "call i32 @llvm.nvvm.shfl.sync.down.i32(i32 -1, i32 %i, i32 1, i32 31)",
        'call void asm sideeffect "bar.sync 0;", ""()',
        "call void @wait()",
    ],
)
def test_versioning_copies_no_barrier_that_is_not_marked_convergent(call):
    text = either_loop(f"%p = select i1 %c, ptr {S}, ptr %out", f"store i32 1, ptr %q\n  {call}\n  br label %latch")
    text += """declare void @llvm.nvvm.barrier0()
declare i32 @llvm.nvvm.shfl.sync.down.i32(i32, i32, i32, i32)
define void @wait() {
  call void @llvm.nvvm.barrier0()
  ret void
}
"""
    assert optimized(text, "version-address-spaces")[0].count(call[:26]) == text.count(call[:26])


def test_typed_pointer_versioning_branches_on_no_poison():
    text = f"""{NVPTX}{SHARED}
define ptx_kernel void @k(i32* %out, i32 %n) {{
entry:
  %x = add nsw i32 %n, 1
  %c = icmp sgt i32 %x, 8
  %s = addrspacecast [8 x i32] addrspace(3)* @s to i32*
  %p = select i1 %c, i32* %s, i32* %out
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %latch ]
  %is_used = icmp sgt i32 %i, %n
  br i1 %is_used, label %use, label %latch
use:
  store i32 1, i32* %p
  br label %latch
latch:
  %j = add i32 %i, 1
  %more = icmp ult i32 %j, 4
  br i1 %more, label %loop, label %done
done:
  ret void
}}
"""
    assert run(text, 2**31 - 1, passes="version-address-spaces")[0] == 0
    assert run(text, 0, passes="version-address-spaces")[0] == 1


def test_a_tested_space_keeps_the_bits_of_a_pointer_before_its_array():
    text = f"""{AMDGPU}{SHARED}
declare i1 @llvm.amdgcn.is.shared(ptr)
define amdgpu_kernel void @k(ptr %out, i32 %n) {{
  %c = icmp ne i32 %n, 0
  %p = select i1 %c, ptr {S}, ptr %out
  %before = getelementptr i32, ptr %p, i64 -1
  %is_shared = call i1 @llvm.amdgcn.is.shared(ptr %p)
  br i1 %is_shared, label %use, label %done
use:
  %first = getelementptr i32, ptr %before, i32 %n
  %same = icmp eq ptr %first, %p
  %flag = zext i1 %same to i32
  store i32 %flag, ptr %out
  br label %done
done:
  ret void
}}
"""
    assert run(text, 1, passes="infer-address-spaces")[0] == 1
    assert not comes_back_from_shared(optimized(text, "infer-address-spaces")[0])


@pytest.mark.parametrize(
    ("parameters", "arguments", "change"),
    [
        ("ptr sret([8 x i32]) %r, ptr %context", "ptr sret([8 x i32]) %out, ptr %slot", "store i32 0, ptr %count"),
        ("ptr %context, ptr sret([8 x i32]) %r", "ptr %slot, ptr sret([8 x i32]) %out", ""),
    ],
)
def test_promotion_beside_a_struct_result(parameters, arguments, change):
    text = f"""{NVPTX}
define internal void @f({parameters}) {{
  %from = load ptr, ptr %context
  %count = getelementptr i8, ptr %context, i64 8
  %n = load i32, ptr %count
  %v = load i32, ptr %from
  %sum = add i32 %v, %n
  store i32 %sum, ptr %r
  {change}
  ret void
}}
define ptx_kernel void @k(ptr %out) {{
  %slot = alloca {{ ptr, i32 }}
  store ptr %out, ptr %slot
  %count = getelementptr i8, ptr %slot, i64 8
  store i32 3, ptr %count
  call void @f({arguments})
  ret void
}}
"""
    assert run(text)[0] == 3
    assert "sret" not in optimized(text)[0]


def test_a_table_is_not_rewritten_through_a_type_that_loses_bits():
    text = f"""{NVPTX}
define ptx_kernel void @k(ptr %out, i32 %n) {{
  %table = alloca [2 x ptr]
  store ptr %out, ptr %table
  %other = getelementptr ptr, ptr %table, i32 %n
  store i1 true, ptr %other
  %index = sub i32 %n, 1
  %entry = getelementptr ptr, ptr %table, i32 %index
  %p = load ptr, ptr %entry
  store i32 7, ptr %p
  ret void
}}
"""
    assert "load i1" not in optimized(text)[0]
    assert run(text, 1)[0] == 7


def test_a_kernel_that_is_called_has_no_invariant_loads():
    text = """target triple = "spir64-unknown-unknown"
define spir_kernel void @inner(ptr addrspace(1) noalias %in, ptr addrspace(1) %out) {
  %v = load i32, ptr addrspace(1) %in
  store i32 %v, ptr addrspace(1) %out
  ret void
}
define spir_kernel void @outer(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  store i32 1, ptr addrspace(1) %in
  call spir_func void @inner(ptr addrspace(1) %in, ptr addrspace(1) %out)
  ret void
}
"""
    for passes in (None, "mark-readonly-load"):
        assert "invariant" not in optimized(text, passes)[0]


def test_exported_functions_that_share_code_are_followed_together():
    text = shapes.module("deep-exported-calls", 80, "nvptx")
    own = """
define void @own(ptr addrspace(3) %s) {
  %p = addrspacecast ptr addrspace(3) %s to ptr
  call void @set(ptr %p)
  ret void
}
define internal void @set(ptr %p) {
  store i32 7, ptr %p
  ret void
}
"""
    output = optimized(text + own, "propagate-address-spaces")[0]
    assert text in output
    assert "store i32 7, ptr addrspace(3)" in output


DEBUG = """!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "k.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, unit: !0, spFlags: DISPFlagDefinition)
!4 = distinct !DISubprogram(name: "k", file: !1, unit: !0, spFlags: DISPFlagDefinition)
"""


def test_a_resolved_call_between_functions_with_debug_information_has_a_location():
    text = f"""{NVPTX}
define void @f() !dbg !3 {{
  ret void
}}
define ptx_kernel void @k(i1 %c) !dbg !4 {{
  %callee = select i1 %c, ptr @f, ptr null
  call void %callee()
  ret void
}}
{DEBUG}"""
    assert "call void @f()\n" not in optimized(text)[0]
