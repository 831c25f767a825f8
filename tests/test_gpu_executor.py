"""The CPU executor gives the answers that a GPU would, and fails on the mistakes that passes can make."""

import numpy as np
import pytest

from harness.gpu import Fault, Mismatch, Unsupported, compare, launch, numba_arguments
from tests.support import ROOT

TRIPLES = {
    "nvptx": ('target triple = "nvptx64-nvidia-cuda"', "ptx_kernel", "nvvm.read.ptx.sreg.tid.x"),
    "amdgpu": (
        'target triple = "amdgcn-amd-amdhsa"\ntarget datalayout = "e-p3:32:32-p5:32:32-i64:64-A5"',
        "amdgpu_kernel",
        "amdgcn.workitem.id.x",
    ),
}


def kernel(body, target="nvptx", parameters="ptr %a, ptr %b"):
    """A kernel in which %t is the thread, %mine its element of %a, and %flat a generic pointer to shared memory."""
    head, convention, thread = TRIPLES[target]
    return f"""{head}
@tile = internal addrspace(3) global [64 x i32] undef, align 4
define {convention} void @k({parameters}) {{
entry:
  %t = call i32 @llvm.{thread}()
  %mine = getelementptr i32, ptr %a, i32 %t
  %flat = addrspacecast ptr addrspace(3) @tile to ptr
{body}
  ret void
}}
!0 = !{{}}
"""


def numbers(count=64):
    return np.arange(count, dtype=np.int32)


def test_threads_meet_at_barriers():
    out = np.zeros(64, np.int32)
    launch((ROOT / "tests/traps/gpu_barrier_reload.ll").read_text(), [out], block=64)
    assert (out == numbers() ^ 1).all()


def test_blocks_have_their_own_shared_memory_and_indices():
    body = """
  %x = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
  %stale = load i32, ptr %flat
  store i32 7, ptr %flat
  %seen = icmp eq i32 %stale, 7
  %value = select i1 %seen, i32 -1, i32 %y
  %cell = getelementptr [3 x i32], ptr %a, i32 %y, i32 %x
  store i32 %value, ptr %cell"""
    out = np.full((2, 3), 9, np.int32)
    launch(kernel(body), [out, None], grid=(3, 2))
    assert out.tolist() == [[0, 0, 0], [1, 1, 1]]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("shfl.sync.down.i32(i32 -1, i32 %t, i32 2, i32 31)", lambda t: t + 2 if t % 32 < 30 else t),
        ("shfl.sync.up.i32(i32 -1, i32 %t, i32 1, i32 0)", lambda t: t - 1 if t % 32 else t),
        ("shfl.sync.bfly.i32(i32 -1, i32 %t, i32 5, i32 31)", lambda t: t ^ 5),
        ("shfl.sync.idx.i32(i32 -1, i32 %t, i32 3, i32 6175)", lambda t: t // 8 * 8 + 3),
        ("vote.ballot.sync(i32 -1, i1 %low)", lambda t: 31 if t < 32 else 0),
        ("barrier0.popc(i32 %t)", lambda t: 63),
    ],
)
def test_collective_operations(call, expected):
    out = numbers()
    body = f"%low = icmp ult i32 %t, 5\n%v = call i32 @llvm.nvvm.{call}\nstore i32 %v, ptr %mine"
    launch(kernel(body), [out, None], block=64)
    assert out.tolist() == [expected(t) for t in range(64)]


@pytest.mark.parametrize("target", TRIPLES)
def test_a_lock_made_of_atomics_excludes_and_makes_progress(target):
    body = """
  br label %spin
spin:
  %pair = cmpxchg ptr %b, i32 0, i32 1 acquire monotonic
  %won = extractvalue { i32, i1 } %pair, 1
  br i1 %won, label %inside, label %spin
inside:
  %old = load volatile i32, ptr %a
  %new = add i32 %old, %t
  store volatile i32 %new, ptr %a
  %unused = atomicrmw xchg ptr %b, i32 0 release"""
    total = np.zeros(1, np.int32)
    launch(kernel(body, target), [total, np.zeros(1, np.int32)], grid=2, block=8)
    assert total[0] == 2 * sum(range(8))


COPY = "%v = load i32, ptr %b{}\n%w = add i32 %v, 1\nstore i32 %w, ptr %mine"


def test_views_of_one_array_overlap():
    data = numbers(4)
    launch(kernel(COPY.format("")), [data, data[1:]], block=4)
    assert data.tolist() == [2, 2, 3, 3]


@pytest.mark.parametrize("target", TRIPLES)
@pytest.mark.parametrize(("pointer", "right", "wrong"), [("%a", 1, 3), ("%flat", 3, 1), ("%flat", 3, 5)])
def test_a_planted_cast_to_the_wrong_space_fails(target, pointer, right, wrong):
    def through(space):
        body = f"%p = addrspacecast ptr {pointer} to ptr addrspace({space})\nstore i32 1, ptr addrspace({space}) %p"
        return kernel(body, target)

    plain = kernel(f"store i32 1, ptr {pointer}", target)
    compare(plain, through(right), [numbers(), None])
    with pytest.raises(Fault, match=r"after: .* pointer was cast to the"):
        compare(plain, through(wrong), [numbers(), None])


@pytest.mark.parametrize(("source", "space"), [("ptr %flat", 1), ("ptr %flat", 3), ("ptr addrspace(3) @tile", 0)])
def test_an_address_that_skipped_its_cast_fails(source, space):
    body = f"""%n = ptrtoint {source} to i64
  %p = inttoptr i64 %n to ptr addrspace({space})
  store i32 1, ptr addrspace({space}) %p"""
    with pytest.raises(Fault, match=r"no memory at|accessed as global"):
        launch(kernel(body), [numbers(), None])


def test_a_wrong_cast_is_harmless_behind_its_test():
    body = """%early = addrspacecast ptr %a to ptr addrspace(3)
  %shared = call i1 @llvm.nvvm.isspacep.shared(ptr %a)
  %p = select i1 %shared, ptr addrspace(3) %early, ptr addrspace(3) @tile
  store i32 1, ptr addrspace(3) %p"""
    assert launch(kernel(body), [numbers(), None]).count("store", space=3) == 1


@pytest.mark.parametrize("order", ["load first", "store first"])
def test_a_planted_write_to_invariant_memory_fails(order):
    load, store = "%v = load i32, ptr %b, !invariant.load !0", "store i32 5, ptr %mine"
    text = kernel(f"{load}\n{store}" if order == "load first" else f"{store}\n{load}")
    data = numbers()
    assert launch(text, [data, data[8:]], block=8).count("load", metadata="invariant.load") == 8
    with pytest.raises(Fault, match="invariant"):
        launch(text, [data, data[7:] if order == "load first" else data], block=8)


def test_noalias_holds_across_threads():
    text, data = kernel(COPY.format(""), parameters="ptr noalias %a, ptr %b"), numbers()
    launch(text, [data, data[8:]], block=8)
    with pytest.raises(Fault, match="noalias is broken: %a and %b"):
        launch(text, [data, data[7:]], block=8)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%p = getelementptr i32, ptr %mine, i32 63\nstore i32 0, ptr %p", "out of bounds"),
        ("store i32 0, ptr %mine, align 8", "not aligned to 8"),
        ("%v = sub nuw i32 0, %t\nstore i32 %v, ptr %mine", "poison was stored to %a: sub nuw"),
        ("%v = udiv i32 1, %t", "udiv of 1 by 0"),
        (
            "%c = trunc i32 %t to i1\nbr i1 %c, label %x, label %y\nx:\ncall void @llvm.nvvm.barrier0()\nret void\n"
            "y:\ncall void @llvm.nvvm.barrier0()",
            "different barriers",
        ),
        (
            "%c = trunc i32 %t to i1\nbr i1 %c, label %x, label %y\nx:\ncall void @llvm.nvvm.barrier0()\nret void\n"
            "y:\ncall void @llvm.nvvm.bar.warp.sync(i32 -1)",
            "deadlock",
        ),
    ],
)
def test_undefined_behaviour_fails(body, message):
    with pytest.raises(Fault, match=message):
        launch(kernel(body), [numbers(), None], block=2)


def test_different_results_fail():
    with pytest.raises(Mismatch, match="byte 4 of the memory behind %a was 1 and is 0"):
        compare(kernel("store i32 %t, ptr %mine"), kernel("store i32 0, ptr %mine"), [numbers(), None], block=2)


def test_what_is_not_implemented_is_refused():
    with pytest.raises(Unsupported, match=r"llvm\.nvvm\.read\.ptx\.sreg\.clock"):
        launch(kernel("%v = call i32 @llvm.nvvm.read.ptx.sreg.clock()"), [numbers(), None])


def test_amdgpu_null_is_not_offset_zero():
    body = """%absent = addrspacecast ptr null to ptr addrspace(3)
  %n = ptrtoint ptr addrspace(3) %absent to i32
  store i32 %n, ptr %a"""
    out = numbers(1)
    launch(kernel(body, "amdgpu"), [out, None])
    assert out[0] == -1


def test_a_list_is_a_struct_and_each_thread_gets_its_own_copy():
    body = """%field = getelementptr i8, ptr %b, i32 8
  %table = load ptr, ptr %field
  %scale = load i32, ptr %b
  store i32 0, ptr %b
  %item = load i32, ptr %table
  %v = mul i32 %item, %scale
  store i32 %v, ptr %mine"""
    out = numbers(2)
    launch(kernel(body, parameters="ptr %a, ptr byval({ i32, ptr }) %b"), [out, [3, numbers()[5:]]], block=2)
    assert out.tolist() == [15, 15]


def test_a_kernel_from_numba_cuda(monkeypatch):
    cuda = pytest.importorskip("numba.cuda")
    from numba import float32, void
    from numba.cuda.cudadrv import nvvm

    def reverse_and_sum(values, total):
        tile = cuda.shared.array(8, float32)
        t = cuda.threadIdx.x
        tile[t] = values[cuda.blockIdx.x, t]
        cuda.syncthreads()
        values[cuda.blockIdx.x, t] = tile[-1 - t]
        cuda.atomic.add(total, 0, cuda.shfl_xor_sync(0xFF, tile[t], 1))

    seen, compile_ir = [], nvvm.compile_ir
    monkeypatch.setattr(nvvm, "compile_ir", lambda ir, **options: seen.append(ir) or compile_ir(ir, **options))
    cuda.compile_ptx(reverse_and_sum, void(float32[:, ::1], float32[::1]), cc=(9, 0))
    values, total = np.arange(16, dtype=np.float32).reshape(2, 8), np.zeros(1, np.float32)
    expected = values[:, ::-1].copy()
    launch(seen[0] if isinstance(seen[0], str) else seen[0][0], numba_arguments(values, total), grid=2, block=8)
    assert (values == expected).all()
    assert total[0] == 120
