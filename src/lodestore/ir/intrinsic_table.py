"""The table of intrinsics: where each keeps its address, data and mask, and what else it may do.

A row's `arguments` gives each argument a role:

    read, write, update   an address that is read, written, or both
    at                    an address that is named but not touched
    data, mask, passthrough, stride, length, align, volatile
    _                     anything else

Roles that a `*` follows may repeat. Rows are separated by `|` where LLVM's versions differ in the number
of arguments. `overloads` lists the roles (or `result`) whose types end the intrinsic's name; only an
intrinsic that has them can move to another address space.
"""

from __future__ import annotations

from typing import Final

from lodestore.ir import accesses as kinds
from lodestore.ir import effects as fx


class Form:
    """The roles of a call's arguments; for each role, its first argument; and the arguments that are addresses."""

    __slots__ = ("addresses", "has_lanes", "places", "roles")

    def __init__(self, roles: list[str]) -> None:
        self.roles: Final = roles
        self.places: Final = {role: roles.index(role) for role in roles}
        self.has_lanes: Final = "mask" in roles or "passthrough" in roles or "stride" in roles
        self.addresses: Final = [index for index, role in enumerate(roles) if role in ("read", "write", "update", "at")]


class Intrinsic:
    """One row. `effects` are those beyond its accesses."""

    __slots__ = ("_by_count", "effects", "forms", "kind", "name", "ordering", "overloads")

    def __init__(self, name: str, kind: str, arguments: str, overloads: str, effects: int, ordering: str) -> None:
        self.name: Final = name
        self.kind: Final = kind
        self.forms: Final = [form.split() for form in arguments.split("|")] if arguments else []
        self.overloads: Final = overloads.split()
        self.effects: Final = effects
        self.ordering: Final = ordering
        self._by_count: dict[int, Form] = {}

    def form(self, count: int) -> Form:
        """That for `count` arguments; one without roles if the table knows none."""
        form = self._by_count.get(count)
        if form is None:
            form = self._by_count[count] = Form(self._roles(count))
        return form

    def _roles(self, count: int) -> list[str]:
        for form in self.forms:
            if form[-1].endswith("*") and count >= len(form) - 1:
                return form[:-1] + [form[-1][:-1]] * (count - len(form) + 1)
            if len(form) == count:
                return form
        return []


_TABLE: Final[dict[str, Intrinsic]] = {}


def _row(names: str, kind: str, arguments: str, overloads: str = "", effects: int = 0, ordering: str = "") -> None:
    for name in names.split():
        _TABLE["llvm." + name] = Intrinsic("llvm." + name, kind, arguments, overloads, effects, ordering)


def _without_accesses(names: str, effects: int = 0) -> None:
    _row(names, "", "", "", effects)


# LLVM 22 dropped the alignment arguments of the masked intrinsics, and the size of the lifetime markers.
_row("masked.load", kinds.MASKED, "read mask passthrough | read align mask passthrough", "result read")
_row("masked.store", kinds.MASKED, "data write mask | data write align mask", "data write")
_row("masked.gather", kinds.SCATTERED, "read mask passthrough | read align mask passthrough", "result read")
_row("masked.scatter", kinds.SCATTERED, "data write mask | data write align mask", "data write")
_row("masked.expandload", kinds.PACKED, "read mask passthrough")
_row("masked.compressstore", kinds.PACKED, "data write mask")
_row("vp.load", kinds.MASKED, "read mask length", "result read")
_row("vp.load.ff", kinds.SPECIAL, "read _ _")
_row("vp.store", kinds.MASKED, "data write mask length", "data write")
_row("vp.gather", kinds.SCATTERED, "read mask length", "result read")
_row("vp.scatter", kinds.SCATTERED, "data write mask length", "data write")
_row("experimental.vp.strided.load", kinds.STRIDED, "read stride mask length", "result read stride")
_row("experimental.vp.strided.store", kinds.STRIDED, "data write stride mask length", "data write stride")
_COPY: Final = "write read length volatile | write read length align volatile"
_row("memcpy memcpy.inline memmove", kinds.COPY, _COPY, "write read length")
_row("memset memset.inline", kinds.FILL, _COPY.replace("read", "data"), "write length")
_row(
    "memcpy.element.unordered.atomic memmove.element.unordered.atomic",
    kinds.COPY,
    "write read length _",
    "write read length",
    ordering="unordered",
)
_row("memset.element.unordered.atomic", kinds.FILL, "write data length _", "write length", ordering="unordered")
_row("prefetch", kinds.PREFETCH, "at _ _ _", "at", fx.WRITES_HIDDEN)

# A lifetime marker leaves its slot's contents undefined, which to other passes is a write.
_CLOBBERS_ARGUMENT: Final = fx.WRITES | fx.UNLISTED | fx.ARGUMENTS_ONLY
_row("lifetime.start", kinds.LIFETIME_START, "at | length at", "at", _CLOBBERS_ARGUMENT)
_row("lifetime.end", kinds.LIFETIME_END, "at | length at", "at", _CLOBBERS_ARGUMENT)
_PINS_ARGUMENT: Final = fx.READS | fx.UNLISTED | fx.ARGUMENTS_ONLY | fx.WRITES_HIDDEN
_row("invariant.start", kinds.INVARIANT_START, "length at", "at", _PINS_ARGUMENT)
_row("invariant.end", kinds.INVARIANT_END, "_ length at", "at", _PINS_ARGUMENT | fx.WRITES)
_row("objectsize", kinds.OBJECT_SIZE, "at _*", "result at")

_row("nvvm.ldg.global.i nvvm.ldg.global.f nvvm.ldg.global.p", kinds.PLAIN, "read align", "result read")
_row("nvvm.ldu.global.i nvvm.ldu.global.f nvvm.ldu.global.p", kinds.PLAIN, "read align", "result read")
_row(
    "nvvm.atomic.load.add nvvm.atomic.load.inc.32 nvvm.atomic.load.dec.32",
    kinds.UPDATE,
    "update data",
    effects=fx.SYNCHRONIZES,
    ordering="monotonic",
)
_row("nvvm.prefetch.L1 nvvm.prefetch.L2", kinds.PREFETCH, "at", effects=fx.WRITES_HIDDEN)
_row(
    "amdgcn.atomic.inc amdgcn.atomic.dec",
    kinds.UPDATE,
    "update data _ _ volatile",
    "result update",
    fx.SYNCHRONIZES,
    "seq_cst",
)
_row(
    "amdgcn.flat.atomic.fadd amdgcn.flat.atomic.fmin amdgcn.flat.atomic.fmax amdgcn.global.atomic.fadd "
    "amdgcn.global.atomic.fmin amdgcn.global.atomic.fmax amdgcn.global.atomic.csub "
    "amdgcn.flat.atomic.fmin.num amdgcn.flat.atomic.fmax.num",
    kinds.UPDATE,
    "update data",
    effects=fx.SYNCHRONIZES,
    ordering="monotonic",
)
_row("genx.GenISA.PredicatedLoad", kinds.SPECIAL, "read align _ passthrough", "result read passthrough")
_row("genx.GenISA.PredicatedStore", kinds.SPECIAL, "write data align _", "write data")
_row("arm.neon.vld1", kinds.PLAIN, "read align", "result read")
_row("arm.neon.vst1", kinds.PLAIN, "write data align", "write data")
_row("arm.neon.vld2 arm.neon.vld3 arm.neon.vld4", kinds.SPECIAL, "read align")
_row("arm.neon.vst2 arm.neon.vst3 arm.neon.vst4", kinds.SPECIAL, "write _*")
_row("aarch64.neon.ld2 aarch64.neon.ld3 aarch64.neon.ld4", kinds.SPECIAL, "read")
_row("aarch64.neon.ld1x2 aarch64.neon.ld1x3 aarch64.neon.ld1x4", kinds.SPECIAL, "read")
_row("aarch64.neon.st2 aarch64.neon.st1x2", kinds.SPECIAL, "_ _ write")
_row("aarch64.neon.st3 aarch64.neon.st1x3", kinds.SPECIAL, "_ _ _ write")
_row("aarch64.neon.st4 aarch64.neon.st1x4", kinds.SPECIAL, "_ _ _ _ write")
_row("x86.sse3.ldu.dq x86.avx.ldu.dq.256", kinds.PLAIN, "read")
_row("x86.avx.maskload x86.avx2.maskload", kinds.SPECIAL, "read _")
_row("x86.avx.maskstore x86.avx2.maskstore", kinds.SPECIAL, "write _ data")

# LLVM knows its intrinsics by name, so front ends such as Numba declare them without attributes.
_without_accesses(
    "abs smax smin umax umin scmp ucmp bitreverse bswap ctpop ctlz cttz fshl fshr sadd.with.overflow "
    "uadd.with.overflow ssub.with.overflow usub.with.overflow smul.with.overflow umul.with.overflow sadd.sat "
    "uadd.sat ssub.sat usub.sat sshl.sat ushl.sat smul.fix umul.fix sqrt powi sin cos tan asin acos atan atan2 "
    "sinh cosh tanh pow exp exp2 exp10 ldexp frexp log log10 log2 fma fmuladd fabs minnum maxnum minimum "
    "maximum minimumnum maximumnum copysign floor ceil trunc rint nearbyint round roundeven lround llround "
    "lrint llrint canonicalize fptosi.sat fptoui.sat is.fpclass vector.reduce vector.reverse vector.extract "
    "vector.insert stepvector vscale get.active.lane.mask ptrmask expect nvvm.isspacep amdgcn.is.shared "
    "amdgcn.is.private amdgcn.workitem.id amdgcn.workgroup.id nvvm.read.ptx.sreg.tid nvvm.read.ptx.sreg.ntid "
    "nvvm.read.ptx.sreg.ctaid nvvm.read.ptx.sreg.nctaid nvvm.read.ptx.sreg.laneid nvvm.read.ptx.sreg.warpsize"
)
_without_accesses("assume sideeffect experimental.noalias.scope.decl pseudoprobe", fx.WRITES_HIDDEN)
_without_accesses("donothing")
# A guard that fails leaves the function, so what runs after one finds memory as it was.
_without_accesses("experimental.guard", fx.UNKNOWN & ~fx.WRITES & ~fx.SYNCHRONIZES)
_without_accesses(
    "nvvm.barrier0 nvvm.barrier nvvm.bar amdgcn.s.barrier amdgcn.wave.barrier", fx.UNKNOWN | fx.CONVERGENT
)
_without_accesses("nvvm.shfl nvvm.vote nvvm.match nvvm.activemask nvvm.redux", fx.WRITES_HIDDEN | fx.CONVERGENT)


def find_intrinsic(ref: str) -> Intrinsic | None:
    """The row for the function spelled `ref`: the longest that its name starts with."""
    name = ref[1:].lstrip('"')
    while name.startswith("llvm."):
        row = _TABLE.get(name)
        if row is not None:
            return row
        name = name.rpartition(".")[0]
    return None
