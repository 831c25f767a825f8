"""Loads and stores for one row, as a scalar or in all lanes."""

from __future__ import annotations

from typing import Final

from lodestore.analysis.nests.nest import Nest
from lodestore.ir import (
    I32,
    I64,
    PTR,
    VOID,
    Access,
    Function,
    Instruction,
    Type,
    Value,
    VectorType,
    const_int,
    poison,
    vector_type,
)
from lodestore.ir.module import mangle
from lodestore.rewrite.jam.buffer import Buffer
from lodestore.rewrite.jam.state import State


class Memory:
    def __init__(self, state: State, nest: Nest) -> None:
        self._state = state
        self._nest = nest
        #: The nest whose iterations are the lanes, while vectors are being emitted.
        self.lanes: Nest | None = None
        #: The lanes that have not been run before; None if that is all.
        self.fresh: Value | None = None
        #: Where the packed loads are read from, in the strips that have one.
        self.buffer: Buffer | None = None
        self._ahead: dict[tuple[Instruction, int], list[Value]] = {}
        self._metadata = nest.loop.header.function.module.metadata
        # These say nothing about two iterations that run together.
        self._local_scopes: Final = nest.local_scopes

    def emit(self, inst: Instruction, row: int, mask: Value | None) -> None:
        """`mask` has the lanes that make the access; at least one does."""
        state, access, lanes = self._state, self._nest.accesses[inst], self.lanes
        data = None if access.data is None else state.get(access.data.value, row)
        if self._ahead.get((inst, row)):
            result = self._ahead[inst, row].pop(0)
        elif self.is_packed(inst) and self.buffer is not None:
            result = self.buffer.read(inst)
        elif lanes is None or (data is None and inst not in lanes.varying):
            result = self._plain(access, inst.type, self._address(inst, row), data)
        else:
            stride = lanes.stride(inst)
            step = None if stride is None else stride.constant
            data = None if data is None else state.widen(data)
            if step is not None and abs(step) == access.size and access.type is not None and access.type.text != "i1":
                result = self._contiguous(access, self._address(inst, row), step, data, mask)
            else:
                result = self._scattered(access, self._lane_addresses(lanes, inst, row), data, mask)
        if data is None:
            state.values[inst, row] = result

    def is_packed(self, inst: Instruction) -> bool:
        return self.buffer is not None and inst in self.buffer.loads

    def _address(self, inst: Instruction, row: int) -> Value:
        address = (self.lanes or self._nest).addresses.get(inst)
        pointer = self._nest.accesses[inst].pointer
        return self._state.get(pointer, row) if address is None else self._state.expand(address, PTR, row)

    def _lane_addresses(self, lanes: Nest, inst: Instruction, row: int) -> list[Value]:
        state, stride = self._state, lanes.stride(inst)
        if stride is None:
            pointers = state.get(lanes.accesses[inst].pointer, row)
            return [state.element(pointers, lane) for lane in range(state.width)]
        return state.strided(self._address(inst, row), state.expand(stride, I64, row), state.width)

    def _alignment(self, access: Access) -> int:
        return access.align

    def _plain(self, access: Access, type: Type, address: Value, data: Value | None) -> Instruction:
        state = self._state
        if data is None:
            return self._tagged(state.builder.load(type, address, self._alignment(access)), access)
        return self._tagged(state.builder.store(data, address, self._alignment(access)), access)

    def load_ahead(self, inst: Instruction, row: int, count: int) -> None:
        """Load what the next `count` copies of `inst` will, as a piece of each lane's row."""
        assert self.lanes is not None
        addresses = self._lane_addresses(self.lanes, inst, row)
        self._ahead[inst, row] = self._load_pieces(self._nest.accesses[inst], addresses, count)

    def _load_pieces(self, access: Access, addresses: list[Value], count: int) -> list[Value]:
        pieces = [self._plain(access, vector_type(count, access.inst.type), one, None) for one in addresses]
        return self._transposed([self._state.concatenate(list(pieces[start::count])) for start in range(count)])

    def _transposed(self, vectors: list[Value]) -> list[Value]:
        """Each square that has as many lanes as there are vectors."""
        state, builder, count = self._state, self._state.builder, len(vectors)
        # Zipping each piece with the one half-way round, once for each bit of `count`, transposes them.
        half, width = count // 2, state.width
        low = [lane - lane % count + lane % count // 2 + lane % 2 * width for lane in range(width)]
        masks = [state.numbers(I32, low), state.numbers(I32, [lane + half for lane in low])]
        for _ in range(count.bit_length() - 1):
            vectors = [
                builder.shuffle(vectors[one], vectors[one + half], mask) for one in range(half) for mask in masks
            ]
        return vectors

    def _contiguous(self, access: Access, address: Value, step: int, data: Value | None, mask: Value | None) -> Value:
        state, builder = self._state, self._state.builder
        assert access.type is not None
        type = vector_type(state.width, access.type)

        def ordered(vector: Value) -> Value:
            if step > 0:
                return vector
            return builder.shuffle(vector, poison(vector.type), state.numbers(I32, list(range(state.width))[::-1]))

        address = builder.add_bytes(address, min(step, 0) * (state.width - 1))
        if data is None:
            if mask is None:
                return ordered(self._plain(access, type, address, None))
            return ordered(self._masked(access, "load", type, [address, ordered(mask), poison(type)]))
        if mask is not None:
            return self._masked(access, "store", type, [ordered(data), address, ordered(state.both(self.fresh, mask))])
        if self.fresh is not None:
            data = builder.select(self.fresh, data, ordered(self._plain(access, type, address, None)))
        return self._plain(access, type, address, ordered(data))

    def _masked(self, access: Access, name: str, type: VectorType, arguments: list[Value]) -> Value:
        builder = self._state.builder
        base, overloads = "llvm.masked." + name, [type, PTR]
        declared = builder.module.symbols.get("@" + ".".join([base, *map(mangle, overloads)]))
        # Every LLVM reads the form with an alignment, but a module cannot have both.
        if not isinstance(declared, Function) or len(declared.arguments) > len(arguments):
            # The first lane may be one that is off, and lack an alignment that holds only under the condition.
            arguments.insert(1 if name == "load" else 2, const_int(I32, min(access.align, access.size or 1)))
        return self._tagged(builder.intrinsic(base, overloads, type if name == "load" else VOID, arguments), access)

    def _scattered(self, access: Access, addresses: list[Value], data: Value | None, mask: Value | None) -> Value:
        state, builder = self._state, self._state.builder
        if data is not None and self.fresh is not None:
            mask = state.both(mask, self.fresh)
        results: list[Value] = []
        for lane, address in enumerate(addresses):
            element = None if data is None else state.element(data, lane)
            if mask is None:
                results.append(self._plain(access, access.inst.type, address, element))
                continue
            address = builder.select(state.element(mask, lane), address, state.scratch)
            if element is None:
                results.append(builder.load(access.inst.type, address, 1))
            else:
                results.append(builder.store(element, address, 1))
        return results[-1] if data is not None else state.pack(results)

    def _tag(self, inst: Instruction, kind: str) -> str | None:
        return inst.attached.get(kind)

    def _tagged(self, copy: Instruction, access: Access) -> Instruction:
        for kind in ("tbaa", "alias.scope", "noalias"):
            node = self._tag(access.inst, kind)
            if node is not None and kind != "tbaa" and self._local_scopes:
                scopes = self._metadata.operands(node)
                kept = [scope for scope in scopes if scope not in self._local_scopes]
                node = self._metadata.add("!{" + ", ".join(kept) + "}") if kept else None
            if node is not None:
                copy.metadata[kind] = node
        return copy
