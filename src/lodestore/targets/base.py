"""The questions that passes ask about a target. The answers here are those for an unknown one."""

from __future__ import annotations

from typing import Final

from lodestore.ir import Access, Call, Function, Instruction, Type, Value
from lodestore.ir.accesses import PREFETCH

#: In place of an address space that the target does not have.
NO_SPACE: Final = -1


class AddressMode:
    """`symbol + offset + base + scale * index`; `scale` is 0 where there is no index."""

    __slots__ = ("has_base", "has_symbol", "offset", "scale")

    def __init__(self, offset: int = 0, scale: int = 0, has_base: bool = True, has_symbol: bool = False) -> None:
        self.offset: Final = offset
        self.has_symbol: Final = has_symbol
        # A lone index that is not scaled is a base.
        self.scale: Final[int] = 0 if scale == 1 and not has_base else scale
        self.has_base: Final[bool] = has_base or scale == 1


def fits_signed(number: int, bits: int) -> bool:
    return -(1 << (bits - 1)) <= number < 1 << (bits - 1)


class Target:
    """`features` is LLVM's comma-separated list, such as `+avx2,-sse4a`."""

    name = "generic"
    #: What the back end is told when the module names no triple for this target.
    default_triple = ""
    default_cpu = ""
    is_gpu = False

    # Address spaces. `flat_space` is the generic one, which reaches the others.
    flat_space = NO_SPACE
    global_space = NO_SPACE
    shared_space = NO_SPACE
    constant_space = NO_SPACE
    local_space = NO_SPACE
    #: Whether a generic null is still null after a cast to any other space and back.
    casts_keep_null = False
    #: Whether, by the target's conventions alone, every pointer in constant memory is a global one.
    host_fills_constants = False
    #: How the names of the target's own intrinsics start.
    intrinsic_prefix = "llvm.generic."

    def __init__(self, triple: str = "", cpu: str = "", features: str = "") -> None:
        self.triple = triple or self.default_triple
        self.cpu = cpu or self.default_cpu
        self.features = features
        self._enabled = frozenset([word[1:] for word in features.split(",") if word.startswith("+")])

    def has_feature(self, feature: str) -> bool:
        return feature in self._enabled

    @property
    def keeps_float_bits(self) -> bool:
        """Whether a float goes through a register unchanged. On the x87, loading a signalling NaN quiets it."""
        return self.triple.partition("-")[0] not in ("i386", "i486", "i586", "i686", "i786", "x86")

    def space_name(self, space: int) -> str:
        """What a user of this target calls the space."""
        names = {
            self.local_space: "local",
            self.constant_space: "constant",
            self.shared_space: "shared",
            self.global_space: "global",
            self.flat_space: "generic",
        }
        return names.get(space, f"addrspace({space})" if space else "default")

    def is_kernel(self, function: Function) -> bool:
        """Whether the host launches `function`."""
        return False

    def block_indices(self) -> dict[str, str]:
        """The intrinsics (`@name`) that give a block's place in the launch, each with the one that counts blocks."""
        return {}

    def thread_indices(self) -> dict[str, str]:
        """Likewise for a thread's place in its block."""
        return {}

    def is_barrier(self, call: Call) -> bool:
        """Whether `call` does nothing but wait for other threads of the launch."""
        return False

    def has_flat_space(self, function: Function) -> bool:
        return self.flat_space != NO_SPACE

    def is_constant(self, space: int) -> bool:
        """Whether nothing can write memory in `space` while the program runs."""
        return space == self.constant_space

    def spaces_may_overlap(self, first: int, second: int) -> bool:
        """Whether a pointer in one space can reach a byte that a pointer in the other reaches."""
        distinct = (self.global_space, self.shared_space, self.local_space, self.constant_space)
        if first == second or first not in distinct or second not in distinct:
            return True
        # Constant memory may be a window on global memory.
        return self.global_space in (first, second) and self.constant_space in (first, second)

    def is_noop_cast(self, source: int, destination: int) -> bool:
        """Whether a cast between the spaces leaves every bit as it is."""
        return source == destination

    def null_address(self, space: int) -> int:
        """The bits of the pointer that a generic null becomes in `space`. IR's `null` is always zero."""
        return 0

    def has_volatile_form(self, access: Access, space: int) -> bool:
        """Whether a volatile `access` stays volatile when it is made in `space`."""
        return False

    def supports_access(self, access: Access, space: int) -> bool:
        """Whether the back end can make `access` in `space` at all."""
        if access.kind == PREFETCH:
            return space in (self.global_space, self.constant_space)
        return not (access.writes and self.is_constant(space))

    def assumed_space(self, pointer: Value) -> int:
        """The space that a generic pointer is in by the target's conventions alone, or NO_SPACE."""
        return NO_SPACE

    def tested_space(self, call: Call) -> int:
        """The space that a predicate such as `isspacep.shared` asks about its argument, or NO_SPACE."""
        return NO_SPACE

    def space_test(self, space: int) -> str:
        """The intrinsic that asks whether a generic pointer is in `space`; empty if there is none."""
        return ""

    def attributes_against_casts(self, space: int) -> list[str]:
        """Function attributes which promise that no pointer is cast from `space` to generic, or tested for it."""
        return []

    def is_library_function(self, function: Function) -> bool:
        """Whether this declaration is one of the vendor's functions, which store no pointer and keep none."""
        return False

    def address_operands(self, call: Call) -> list[int]:
        """The arguments of inline assembly that its text uses as addresses and in no other way."""
        return []

    def can_call_kernels(self) -> bool:
        """Whether a kernel may also be called as a function."""
        return False

    def is_read_only_resource(self, call: Call) -> bool:
        """Whether `call` gives the address of a resource that the program can only read."""
        return False

    def is_legal_address(self, mode: AddressMode, type: Type | None, size: int, space: int) -> bool:
        """Whether one instruction can access a `type` of `size` bytes at such an address."""
        return not mode.has_symbol and mode.scale == 0 and mode.offset == 0

    def can_step_address(self, step: int, is_before: bool, type: Type | None, size: int) -> bool:
        """Whether an access can also add `step` to its base register, before using it or after."""
        return False

    def base_selects_memory(self, space: int) -> bool:
        """Whether the base register alone decides which memory is meant, so that it must stay within the object."""
        return False

    def adds_scaled(self, scale: int) -> bool:
        """Whether one instruction computes `a + scale * b`."""
        return abs(scale) == 1

    def comparison_cost(self, is_equality: bool, is_with_zero: bool) -> int:
        """The instructions between a sum and a branch on how it compares."""
        return 0 if is_equality and is_with_zero and not self.is_gpu else 1

    def folds_load(self, user: Instruction) -> bool:
        """Whether `user` can take an operand straight from memory."""
        return False

    @property
    def widens_narrow_integers(self) -> bool:
        """Whether 8- and 16-bit arithmetic is done in 32 bits, so that it may need extensions."""
        return False

    @property
    def promotes_unsigned_trees(self) -> bool:
        """Whether LLVM's back end widens narrow arithmetic that cannot wrap and ends in an unsigned comparison."""
        return False

    @property
    def shifts_operands(self) -> bool:
        """Whether a bitwise instruction can shift one of its operands for free."""
        return False

    def extension_cost(self, bits: int, signed: bool) -> int:
        """The instructions that it takes to extend the low `bits` of a register."""
        return 1

    def absorbs_extension(self, opcode: str) -> bool:
        """Whether `add`, a shift by a constant, or a `load` that extends the sign, has a form that extends for free."""
        return opcode == "load"

    @property
    def register_bits(self) -> int:
        return 64

    @property
    def registers(self) -> int:
        """How many general registers can hold values."""
        return 14

    @property
    def vector_bits(self) -> int:
        """The width of the vectors worth using; 0 if there are none, as on every GPU."""
        return 0

    @property
    def has_slow_masked_stores(self) -> bool:
        """Whether the back end makes masked vector stores that may cost more than a blend and a store."""
        return False

    @property
    def vector_registers(self) -> int:
        return 0
