"""Where the new code goes, and what stands there for each value of the original loop."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from lodestore.analysis.expressions import Atom, Expr
from lodestore.analysis.loops import Loop
from lodestore.analysis.nests.body import Merge, Path, Turn
from lodestore.ir import (
    FALSE,
    I1,
    I8,
    I32,
    I64,
    TRUE,
    Block,
    Builder,
    Instruction,
    IntType,
    Phi,
    Type,
    Value,
    VectorType,
    const_aggregate,
    const_int,
    int_type,
    poison,
    splat,
    vector_type,
)
from lodestore.ir.constants import Constant
from lodestore.rewrite.expand import Expander

#: A value of the original loop, or a stand-in for something else worth keeping, and a row.
Key = tuple[Value, int]


class _Leaves(Expander):
    def __init__(self, state: State, row: int) -> None:
        super().__init__(state.builder)
        self._state = state
        self._row = row
        self.counters = state.counters

    def _leaf(self, value: Value) -> Value:
        own = self._state.get(value, self._row)
        return self._steady(own) if value in self._state.unsteady else own

    def _atom(self, atom: Atom, type: IntType) -> Value:
        if atom.loop is not None and atom.loop not in self.counters:
            self.counters[atom.loop] = super()._atom(atom, I64)
        return super()._atom(atom, type)


class State:
    """A value that is the same in all lanes stays a scalar; any other becomes a vector of `width` lanes."""

    def __init__(self, start: Block, before: Block, unsteady: set[Value]) -> None:
        self._before = before
        #: The values that are frozen wherever an expression names them.
        self.unsteady: Final = unsteady
        self.builder = Builder(start, before.terminator)
        self.values: dict[Key, Value] = {}
        self.counters: Final[dict[Loop, Value]] = {}
        #: The loop whose iterations are the rows; its counter is that of the first.
        self.row_loop: Loop | None = None
        self.width = 1
        #: Whether an iteration may be run that the program would not run, and so compute poison.
        self.runs_in_vain = False
        #: While lanes are run one at a time: which, and the place before that loop.
        self.lane: tuple[Value, Builder] | None = None
        self._scratch: Value | None = None

    @property
    def block(self) -> Block:
        return self.builder.block

    def new_block(self, name: str) -> Block:
        return self._before.function.add_block("jam." + name, before=self._before)

    def enter(self, block: Block) -> None:
        self.builder.block = block

    def follow(self, origin: Instruction) -> None:
        self.builder.location, self.builder.line = origin.location, origin.line

    def slot(self, type: Type) -> Value:
        first = self._before.function.entry.first
        assert first is not None
        return Builder(first).alloca(type, 16, "jam.slot")

    @property
    def scratch(self) -> Value:
        """Memory for the accesses that must have no effect."""
        if self._scratch is None:
            self._scratch = self.slot(I64)
        return self._scratch

    def get(self, value: Value, row: int) -> Value:
        found = self.values.get((value, row), value)
        if self.lane is None or found.type is value.type:
            return found
        lane, outside = self.lane
        element = I8 if value.type is I1 else value.type
        whole = outside.cast("zext", found, found.type.with_scalar(element))
        slot = self.slot(whole.type)
        outside.store(whole, slot, 16)
        builder = self.builder
        return builder.cast("trunc", builder.load(element, builder.gep(element, slot, [lane])), value.type)

    def widen(self, value: Value) -> Value:
        return value if isinstance(value.type, VectorType) else self.builder.broadcast(value, self.width)

    def element(self, value: Value, lane: int) -> Value:
        return self.builder.extract_element(value, lane) if isinstance(value.type, VectorType) else value

    def pack(self, elements: list[Value]) -> Value:
        vector: Value = poison(vector_type(len(elements), elements[0].type))
        for lane, element in enumerate(elements):
            vector = self.builder.insert_element(vector, element, lane)
        return vector

    def concatenate(self, vectors: list[Value]) -> Value:
        while len(vectors) > 1:
            type = vectors[0].type
            assert isinstance(type, VectorType)
            mask = self.numbers(I32, list(range(2 * type.count)))
            vectors = [self.builder.shuffle(vectors[one], vectors[one + 1], mask) for one in range(0, len(vectors), 2)]
        return vectors[0]

    def numbers(self, type: Type, numbers: list[int]) -> Constant:
        return const_aggregate(vector_type(len(numbers), type), [const_int(type, number) for number in numbers])

    def expand(self, expr: Expr, type: Type, row: int) -> Value:
        """`expr` in a row's first lane."""
        loop = self.row_loop
        if row and loop is not None:
            expr = expr.rewrite(lambda atom: atom.expr + row if atom.loop is loop else None)
        leaves = _Leaves(self, row)
        loops = [atom.loop for atom in expr.atoms if atom.loop is not None]
        if expr.base is None or not loops:
            return leaves.value(expr, type)
        # With the innermost loop's part added last, all the rest can be hoisted, and neighbours share it.
        innermost = max(loops, key=lambda each: each.depth)
        moving = Expr(
            {term: factor for term, factor in expr.terms.items() if any(one.loop is innermost for one in term)}
        )
        start = leaves.value(expr - moving - expr.constant_term, type)
        return self.builder.add_bytes(self.builder.add_bytes(start, leaves.value(moving, I64)), expr.constant_term)

    def strided(self, first: Value, stride: Value, count: int) -> list[Value]:
        builder = self.builder
        return [first, *[builder.add_bytes(first, builder.binary("mul", stride, lane)) for lane in range(1, count)]]

    def least(self, one: Value, other: Value) -> Value:
        return self.builder.select(self.builder.compare("ult", one, other), one, other)

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        if self.width > 1 and any(isinstance(value.type, VectorType) for value in (condition, if_true, if_false)):
            if_true, if_false = self.widen(if_true), self.widen(if_false)
        return self.builder.select(condition, if_true, if_false)

    def both(self, first: Value | None, second: Value) -> Value:
        """`second` may be poison where `first` is false."""
        return second if first is None else self.select(first, second, FALSE)

    def path(self, path: Path, row: int, known: dict[Path, Value] | None = None) -> Value:
        known = {} if known is None else known
        if path not in known:
            if isinstance(path, Turn):
                known[path] = self.both(
                    None if path.before is None else self.path(path.before, row, known), self.turn(path, row)
                )
            else:
                assert isinstance(path, Merge)
                result: Value = FALSE
                for way in path.ways:
                    result = self.select(self.path(way, row, known), TRUE, result)
                known[path] = result
        return known[path]

    def turn(self, turn: Turn, row: int) -> Value:
        """Whether the last branch of `turn` goes its way."""
        condition = self.get(turn.condition, row)
        if self.runs_in_vain:
            condition = self.builder.unary("freeze", condition)
        return condition if turn.taken else self.builder.binary("xor", condition, splat(condition.type, TRUE))

    def in_any(self, mask: Value) -> Value:
        return self._reduced(mask, "ne", 0)

    def in_all(self, mask: Value) -> Value:
        return self._reduced(mask, "eq", -1)

    def _reduced(self, mask: Value, predicate: str, bits: int) -> Value:
        if mask.type is I1:
            return mask
        return self.builder.compare(predicate, self.builder.cast("bitcast", mask, int_type(self.width)), bits)

    def either(self, condition: Value, first: Callable[[], None], second: Callable[[], None] | None = None) -> None:
        """Emit a branch between two pieces of code, and merge the values that they set."""
        starts = [self.new_block("then"), self.new_block("else")]
        self.builder.branch(condition, starts[0], starts[1])
        before = self.values
        ends: list[tuple[Block, dict[Key, Value]]] = []
        for start, emit in zip(starts, (first, second), strict=True):
            self.values = before.copy()
            self.enter(start)
            if emit is not None:
                emit()
            ends.append((self.block, self.values))
        join = self.new_block("join")
        for block, _ in ends:
            Builder(block, self._before.terminator).jump(join)
        self.enter(join)
        self.values = before
        for key, value in {**ends[1][1], **ends[0][1]}.items():
            if any(values.get(key) is not before.get(key) for _, values in ends):
                phi = before[key] = self.builder.phi(value.type, key[0].name)
                for block, values in ends:
                    phi.add_incoming(values.get(key) or poison(value.type), block)

    def begin_loop(self, start: Value) -> tuple[Phi, Block]:
        """Returns a counter that has `start` as its only entry so far, and the block that enters the loop."""
        header = self.new_block("loop")
        entering = self.block
        self.builder.jump(header)
        self.enter(header)
        counter = self.builder.phi(I64, "jam.count")
        counter.add_incoming(start, entering)
        return counter, entering
