"""Memory: separate allocations in separate address spaces, with every access checked.

The numbering of spaces is stated here again, not taken from `lodestore.targets`, so that a wrong fact there
cannot excuse itself.
"""

from typing import NamedTuple

from harness.machine.values import Bits, Fault, Operation, Poison, Shape, Unsupported, insert, reinterpret

_PAGE = 12
_WINDOW = 40
# Where each kind of memory appears among generic addresses, and where its own addresses start. No two
# kinds share either, so an address that skipped its cast points at nothing.
_WINDOWS = {"global": 0, "shared": 0x71 << _WINDOW, "local": 0x72 << _WINDOW, "constant": 0x73 << _WINDOW}
_FIRST = {"global": 0x7_FFFF_0000, "shared": 0x1000_0000, "local": 0x4000_0000, "constant": 0x2000_0000}


class Space(NamedTuple):
    kind: str  # the memory that it reaches; "generic" reaches all
    window: int = 0
    null: int = 0


def _space(kind: str, null: int = 0) -> Space:
    return Space(kind, _WINDOWS[kind], null)


GENERIC = Space("generic")
_GLOBAL, _SHARED, _LOCAL, _CONSTANT = map(_space, ("global", "shared", "local", "constant"))
_SPACES = {
    "nvptx": {0: GENERIC, 1: _GLOBAL, 3: _SHARED, 4: _CONSTANT, 5: _LOCAL, 101: _LOCAL},
    "amdgcn": {
        0: GENERIC,
        1: _GLOBAL,
        3: _space("shared", null=0xFFFF_FFFF),
        4: _GLOBAL,
        5: _space("local", null=0xFFFF_FFFF),
    },
    "spir": {0: _LOCAL, 1: _GLOBAL, 2: _CONSTANT, 3: _SHARED, 4: GENERIC},
}


def cast(pointer: int, source: Space, target: Space) -> Bits:
    """addrspacecast. A wrong cast gives poison, since it may be computed ahead of the test that guards it."""
    if pointer == source.null:
        return target.null
    address = pointer + source.window
    kind = kind_of(address)
    if target is not GENERIC and kind != target.kind:
        return Poison(f"a {kind} pointer was cast to the {target.kind} space")
    return derived(address - target.window, pointer)


def kind_of(address: int) -> str:
    for kind, window in _WINDOWS.items():
        if address >> _WINDOW == window >> _WINDOW:
            return kind
    return "global"


class NoAliasScope:
    """One call, or one whole launch, of a function that has `noalias` parameters."""

    def __init__(self, names: list[str], exclusive: int) -> None:
        self.names = names
        self.exclusive = exclusive  # a bit for each noalias parameter
        self._users: dict[int, int] = {}
        self._written: set[int] = set()

    def record(self, parameter: int, address: int, size: int, writes: bool) -> None:
        for byte in range(address, address + size):
            users = self._users[byte] = self._users.get(byte, 0) | 1 << parameter
            if writes:
                self._written.add(byte)
            if users & (users - 1) and users & self.exclusive and byte in self._written:
                names = " and ".join(f"%{name}" for i, name in enumerate(self.names) if users >> i & 1)
                raise Fault(f"noalias is broken: {names} reach the same written byte")


class Based(int):
    """A pointer that remembers its parameter. It forgets on a trip through memory or an integer."""

    scope: NoAliasScope
    parameter: int


def based(address: int, scope: NoAliasScope, parameter: int) -> Based:
    pointer = Based(address)
    pointer.scope, pointer.parameter = scope, parameter
    return pointer


def derived(address: int, origin: int) -> int:
    return based(address, origin.scope, origin.parameter) if type(origin) is Based else address


class Allocation:
    __slots__ = ("data", "end", "invariant", "kind", "name", "poison", "read_only", "start", "why", "written")

    def __init__(self, name: str, kind: str, start: int, data: bytearray) -> None:
        self.name = name
        self.kind = kind
        self.start = start  # as a generic address
        self.end = start + len(data)
        self.data = data
        self.read_only = False
        self.poison = 0  # a mask over all the bits of `data`
        self.why = ""
        self.written = bytearray(len(data))
        self.invariant: bytearray | None = None

    def contents(self) -> Bits:
        bits = int.from_bytes(self.data, "little")
        return Poison(self.why, bits, self.poison) if self.poison else bits

    def fill(self, value: Bits) -> None:
        """Set all the contents without counting as a write."""
        self.poison = 0
        if type(value) is Poison:
            self.why, self.poison, value = value.why, value.mask & ((1 << 8 * len(self.data)) - 1), value.bits
        self.data[:] = value.to_bytes(len(self.data), "little")


class Stack:
    """One thread's local memory. All threads use the same addresses, as on a GPU."""

    def __init__(self, top: int) -> None:
        self.pages: dict[int, Allocation] = {}
        self.top = top

    def release(self, top: int) -> None:
        while self.pages and next(reversed(self.pages)) >= top >> _PAGE:
            self.pages.popitem()
        self.top = top


class Memory:
    def __init__(self, triple: str, pointer_width: int) -> None:
        self._spaces = next((spaces for name, spaces in _SPACES.items() if triple.startswith(name)), {})
        self._narrow = pointer_width < 64
        if self._narrow and self._spaces:
            raise Unsupported("a GPU with 32-bit generic pointers")
        self.reset()

    def reset(self) -> None:
        self.pages: dict[int, Allocation] = {}
        self._next = {kind: _WINDOWS[kind] + first for kind, first in _FIRST.items()}
        if self._narrow:
            self._next = {kind: first & 0x7FFF_FFFF for kind, first in _FIRST.items()}
        self.stack_base = self._next["local"]
        self.stack = Stack(self.stack_base)

    def space(self, number: int) -> Space:
        if self._spaces and number not in self._spaces:
            raise Unsupported(f"address space {number}")
        return self._spaces.get(number, GENERIC)

    def allocate(self, name: str, kind: str, data: bytearray, align: int) -> Allocation:
        """New memory, aligned no better than asked, with an unmapped page after it."""
        local = kind == "local"
        start = self.stack.top if local else self._next[kind]
        allocation = Allocation(name, kind, -(-start // (2 * align)) * 2 * align + align, data)
        pages = self.stack.pages if local else self.pages
        last = allocation.end >> _PAGE
        for page in range(allocation.start >> _PAGE, last + 1):
            pages[page] = allocation
        if local:
            self.stack.top = (last + 2) << _PAGE
        else:
            self._next[kind] = (last + 2) << _PAGE
        return allocation

    def find(self, address: int) -> Allocation | None:
        return self.pages.get(address >> _PAGE) or self.stack.pages.get(address >> _PAGE)

    def _locate(self, pointer: Bits, space: Space, size: int, align: int, writes: bool) -> Allocation:
        if type(pointer) is Poison:
            raise Fault(f"the address is poison: {pointer.why}")
        address = pointer + space.window
        found = self.pages.get(address >> _PAGE) or self.stack.pages.get(address >> _PAGE)
        if found is None:
            raise Fault(f"there is no memory at {pointer:#x} in the {space.kind} space")
        if space is not GENERIC and found.kind != space.kind:
            raise Fault(f"{found.name} is {found.kind} memory, accessed as {space.kind}")
        if address < found.start or address + size > found.end:
            place = f"{size} bytes at offset {address - found.start}"
            raise Fault(f"out of bounds: {place} of {found.name}, which has {len(found.data)}")
        if address % align:
            raise Fault(f"offset {address - found.start} of {found.name} is not aligned to {align}")
        if type(pointer) is Based:
            pointer.scope.record(pointer.parameter, address, size, writes)
        return found

    def load(self, pointer: Bits, space: Space, size: int, align: int = 1, invariant: bool = False) -> Bits:
        found = self._locate(pointer, space, size, align, False)
        offset = pointer + space.window - found.start
        if invariant:
            if any(found.written[offset : offset + size]):
                raise Fault(f"invariant load of offset {offset} of {found.name}, which has been written")
            found.invariant = found.invariant or bytearray(len(found.data))
            found.invariant[offset : offset + size] = b"\1" * size
        bits = int.from_bytes(found.data[offset : offset + size], "little")
        if found.poison and (mask := found.poison >> 8 * offset & ((1 << 8 * size) - 1)):
            return Poison(found.why, bits, mask)
        return bits

    def store(self, pointer: Bits, space: Space, size: int, value: Bits, align: int = 1) -> None:
        found = self._locate(pointer, space, size, align, True)
        offset = pointer + space.window - found.start
        end = offset + size
        if found.read_only:
            raise Fault(f"write to {found.name}, which is constant")
        if found.invariant and any(found.invariant[offset:end]):
            raise Fault(f"write to offset {offset} of {found.name}, which a load called invariant")
        if type(value) is Poison:
            found.why = value.why
            found.poison = insert(found.poison, 8 * offset, 8 * size, value.mask & ((1 << 8 * size) - 1))
            value = value.bits
        elif found.poison:
            found.poison = insert(found.poison, 8 * offset, 8 * size, 0)
        found.data[offset:end] = value.to_bytes(size, "little")
        found.written[offset:end] = b"\1" * size

    def exchange(self, pointer: Bits, space: Space, shape: Shape, update: Operation, value: Bits) -> Bits:
        """An atomic read-modify-write. Returns what was there."""
        old = reinterpret(self.load(pointer, space, shape.size, shape.size), shape)
        self.store(pointer, space, shape.size, update(old, value))
        return old
