"""A wavefront's accesses, and the memory by which its scalar code and its vectors hand values to each other."""

from __future__ import annotations

from lodestore.analysis.nests.nest import Nest
from lodestore.analysis.waves.streams import Streams
from lodestore.analysis.waves.wave import Wave
from lodestore.ir import I1, I8, I32, I64, Access, Instruction, Type, Value, poison, vector_type
from lodestore.rewrite.jam.memory import Memory
from lodestore.rewrite.jam.state import Key, State


class Slots:
    """For each key, an element for each lane."""

    def __init__(self, state: State, width: int) -> None:
        self._state = state
        self._width = width
        self._slots: dict[Key, tuple[Value, Type]] = {}

    def write(self, key: Key, lane: Value | None, value: Value) -> None:
        """Without a lane, all of them."""
        builder, type = self._state.builder, value.type.scalar
        if key not in self._slots:
            self._slots[key] = self._state.slot(vector_type(self._width, _in_memory(type))), type
        builder.store(builder.cast("zext", value, value.type.with_scalar(_in_memory(type))), self._place(key, lane), 1)

    def read(self, key: Key, lane: Value | None) -> Value:
        builder, type = self._state.builder, self._slots[key][1]
        type = vector_type(self._width, type) if lane is None else type
        held = builder.load(type.with_scalar(_in_memory(type.scalar)), self._place(key, lane), 1)
        return builder.cast("trunc", held, type)

    def _place(self, key: Key, lane: Value | None) -> Value:
        slot, type = self._slots[key]
        return slot if lane is None else self._state.builder.gep(_in_memory(type), slot, [lane])


def _in_memory(type: Type) -> Type:
    return I8 if type is I1 else type


class WaveMemory(Memory):
    """The state's counters give the first lane's row and column."""

    def __init__(self, state: State, wave: Wave, streams: Streams) -> None:
        super().__init__(state, wave)
        self._wave = wave
        self._served = {stream.access.inst: streams.served(stream) for stream in streams.all}

    def _alignment(self, access: Access) -> int:
        """What a branch promises need not hold in the columns that take the other."""
        return access.align if self._wave.is_certain(access.inst) else 1

    def _tag(self, inst: Instruction, kind: str) -> str | None:
        """A stream's access keeps a tag only if all that it stands for have the same."""
        node = inst.attached.get(kind)
        return node if all(one.attached.get(kind) == node for one in self._served.get(inst, [])) else None

    def _address(self, inst: Instruction, row: int) -> Value:
        return self._address_below(inst, 0) if inst in self._wave.swapped else super()._address(inst, row)

    def _address_below(self, inst: Instruction, rows: int) -> Value:
        """Of an access to arrays that are swapped, with the base that it has some `rows` further on."""
        wave, state, builder = self._wave, self._state, self._state.builder
        is_odd = builder.cast("trunc", builder.binary("add", state.counters[wave.loop], rows), I1)
        even, odd = wave.swapped[inst]
        return builder.add_bytes(builder.select(is_odd, odd, even), state.expand(wave.addresses[inst].offset, I64, 0))

    def _lane_addresses(self, lanes: Nest, inst: Instruction, row: int) -> list[Value]:
        wave, state = self._wave, self._state
        if inst not in wave.swapped:
            return super()._lane_addresses(lanes, inst, row)
        starts, lag = [self._address_below(inst, rows) for rows in (0, 1)], wave.skew * wave.step(wave.accesses[inst])
        return [state.builder.add_bytes(starts[lane % 2], -lane * lag) for lane in range(state.width)]

    def element(self, access: Access, lane: int) -> Value:
        """What a lane has at the address of a load or of a store."""
        assert access.type is not None
        address = self._lane_addresses(self._wave, access.inst, 0)[lane] if lane else self._address(access.inst, 0)
        return self._plain(access, access.type, address, None)

    def read_shared(self, access: Access) -> Value:
        """For a load that is the same in all rows: some columns up to the first lane's, from which each takes one."""
        state, skew, step = self._state, self._wave.skew, self._wave.step(access)
        count = skew * state.width
        address = state.builder.add_bytes(self._address(access.inst, 0), -max(step, 0) * (count - 1))
        span = self._plain(access, vector_type(count, access.inst.type), address, None)
        places = [count - 1 - back if step > 0 else back for back in range(0, count, skew)]
        return state.builder.shuffle(span, poison(span.type), state.numbers(I32, places))

    def _pieces(self, access: Access, count: int) -> tuple[list[Value], bool]:
        """Where each lane's next `count` columns begin in memory, and whether they lie in descending order."""
        back = min(self._wave.step(access), 0) * (count - 1)
        addresses = self._lane_addresses(self._wave, access.inst, 0)
        return [self._state.builder.add_bytes(address, back) for address in addresses], back < 0

    def read_columns(self, access: Access, count: int) -> list[Value]:
        """A vector for each of the next `count` steps."""
        addresses, descends = self._pieces(access, count)
        vectors = self._load_pieces(access, addresses, count)
        return vectors[::-1] if descends else vectors

    def write_columns(self, access: Access, vectors: list[Value]) -> None:
        """Row by row, since all rows may share one array. Narrower integers are extended."""
        state, builder, count = self._state, self._state.builder, len(vectors)
        assert access.type is not None
        addresses, descends = self._pieces(access, count)
        turned = self._transposed(vectors[::-1] if descends else vectors)
        for lane, address in enumerate(addresses):
            whole, start = turned[lane % count], lane - lane % count
            piece = builder.shuffle(whole, poison(whole.type), state.numbers(I32, list(range(start, start + count))))
            type = vector_type(count, access.type)
            self._plain(access, type, address, builder.cast("sext", piece, type))
