"""What address arithmetic costs on a target, in instructions."""

from __future__ import annotations

from typing import Final

from lodestore.ir import Access, Cast, Constant, DataLayout, GetElementPtr, Instruction, IntType, Value, gep_offset
from lodestore.ir.accesses import COPY, FILL, PLAIN, SCATTERED, STRIDED
from lodestore.targets import Target
from lodestore.targets.base import AddressMode

# A product counts double: it is slower than a sum, or its constant has to be made first.
_PRODUCT: Final = 2
_MOST_USERS: Final = 16


def addressed_accesses(inst: Instruction) -> list[Access]:
    """Those that become one instruction with an addressing mode."""
    return [access for access in inst.accesses if access.kind not in (COPY, FILL, SCATTERED, STRIDED)]


def access_through(user: Instruction, index: int) -> Access | None:
    """The addressed access whose pointer is this operand."""
    for access in addressed_accesses(user):
        if access.address.index == index:
            return access
    return None


class AddressCosts:
    def __init__(self, target: Target, layout: DataLayout) -> None:
        self.target: Final = target
        self.layout: Final = layout

    def takes(self, access: Access, offset: int, scale: int = 0) -> bool:
        """Whether `access` can add `offset + scale * index` to a base register."""
        if offset == 0 and scale == 0:
            return True
        return self.target.is_legal_address(AddressMode(offset, scale), access.type, access.size or 1, access.space)

    def may_split(self, access: Access, offset: int, scale: int = 0) -> bool:
        """As `takes`, for a new base that may lie outside the object."""
        return self.takes(access, offset, scale) and not (offset and self.target.base_selects_memory(access.space))

    def steps(self, access: Access, step: int, is_before: bool) -> bool:
        """Whether `access` can also advance its base register."""
        if access.kind != PLAIN or access.ordering is not None:
            return False
        return self.target.can_step_address(step, is_before, access.type, access.size or 1)

    def words(self, bits: int) -> int:
        """The registers that hold so many bits, which is also the instructions that add them."""
        return -(-bits // self.target.register_bits)

    def words_of(self, value: Value) -> int:
        """As `words`; 0 for what is not kept in general registers."""
        type = value.type
        if isinstance(type, IntType):
            return self.words(type.bits)
        return self.words(self.layout.pointer_bits(type.space)) if type.space >= 0 else 0

    def scaling(self, scale: int) -> int:
        """Of `scale * index`, for each word."""
        return 0 if scale == 1 else 1 if abs(scale).bit_count() == 1 else _PRODUCT

    def scaled_sum(self, scale: int) -> int:
        """Of `base + scale * index`, for each word."""
        return 1 if self.target.adds_scaled(scale) else 1 + self.scaling(scale)

    def of(self, inst: Instruction) -> int:
        """Of a piece of integer or pointer arithmetic as it stands, less what its users absorb."""
        if isinstance(inst, GetElementPtr):
            return self._of_address(inst) * self.words_of(inst)
        if isinstance(inst, Cast):
            return int(inst.opcode in ("sext", "zext"))
        if inst.opcode == "phi":
            return 0
        return (_PRODUCT if inst.opcode == "mul" else 1) * self.words_of(inst)

    def _of_address(self, gep: GetElementPtr) -> int:
        parts = gep_offset(gep, self.layout)
        if parts is None:
            return _PRODUCT
        scales = [scale for _, scale in parts.terms]
        indexing = sum([self.scaled_sum(scale) for scale in scales])
        accesses = self.accesses_through(gep)
        if accesses and scales and all(self.takes(one, parts.constant + more, scales[-1]) for one, more in accesses):
            return indexing - self.scaled_sum(scales[-1])
        if accesses and all(self.takes(one, parts.constant + more) for one, more in accesses):
            return indexing
        return indexing + int(parts.constant != 0)

    def accesses_through(self, pointer: Value) -> list[tuple[Access, int]]:
        """The accesses at constant distances from `pointer`; none if it has any other use, or very many."""
        found: list[tuple[Access, int]] = []
        pending = [(pointer, 0)]
        budget = _MOST_USERS
        while pending:
            value, distance = pending.pop()
            budget -= value.use_count
            if budget < 0:
                return []
            for use in value.uses:
                user = use.user
                access = access_through(user, use.index)
                if access is not None:
                    found.append((access, distance))
                    continue
                more = self.displacement(user)
                if more is None:
                    return []
                pending.append((user, distance + more))
        return found

    def displacement(self, inst: Instruction) -> int | None:
        """The bytes that a scalar pointer lies from its first operand, if they are a constant."""
        if inst.type.space < 0 or inst.type is not inst.type.scalar:
            return None
        if inst.opcode == "bitcast":
            return 0 if inst.operands[0].type is inst.operands[0].type.scalar else None
        if not isinstance(inst, GetElementPtr) or not all(isinstance(index, Constant) for index in inst.indices):
            return None
        parts = gep_offset(inst, self.layout)
        return None if parts is None or parts.terms else parts.constant
