"""Random branches and loops around the statements."""

from dataclasses import replace

from harness.generator.emitter import INTEGERS, SIZES, Unit, Value, constant
from harness.generator.statements import Statements

_MOST_ITERATIONS = 500


class Control(Statements):
    """`menu` gives the weight of each kind of statement, by the name of its method."""

    def __init__(self, unit: Unit, types: list[str], menu: dict[str, float]) -> None:
        super().__init__(unit, types)
        self.menu = menu
        self.depth = 0
        self.iterations = 1  # the most times that the current block can run
        self.regular = False  # keep to the loops that a front end makes of `for`
        self.dense = False  # and to those over whole rows and columns

    def statements(self, count: int) -> None:
        for kind in self.random.choices(list(self.menu), list(self.menu.values()), k=count):
            too_much = self.depth >= 3 or len(self.lines) > 120
            getattr(self, "update" if too_much and kind in ("loop", "branch") else kind)()

    def branch(self) -> None:
        """An if, an if-else or a switch, whose arms merge an integer and perhaps a pointer."""
        join, arms = self.fresh("join"), [self.fresh("arm") for _ in range(self.random.choice((1, 1, 2, 2, 3)))]
        with_pointer = self.chance(0.3)
        incoming = []
        if len(arms) == 1:
            incoming.append((self.pick("i32").name, self.passed().name if with_pointer else "", self.block))
        if len(arms) == 3:
            selector = self.let("i8", f"and {self.pick('i8', literal=0)}, 3")
            cases = f"i8 0, label %{arms[1]} i8 1, label %{arms[2]} i8 3, label %{arms[1]}"
            self.do(f"switch {selector}, label %{arms[0]} [ {cases} ]")
        else:
            self.do(f"br {self.condition()}, label %{arms[0]}, label %{[*arms, join][1]}")
        self.depth += 1
        for arm in arms:
            self.start(arm)
            with self.scope():
                first = len(self.values)
                self.statements(self.random.randint(1, 2))
                value, pointer = self.digest(first).name, self.passed().name if with_pointer else ""
            incoming.append((value, pointer, self.block))
            self.do(f"br label %{join}")
        self.depth -= 1
        self.start(join)
        self.keep(self._phi("i32", [(value, block) for value, _, block in incoming]))
        if with_pointer:
            self.received(self._phi(self.passed_type, [(name, block) for _, name, block in incoming]).name)

    def choose(self) -> None:
        """A branch that does nothing but pick one of two integers."""
        join, arm, first, second = self.fresh("join"), self.fresh("arm"), self.pick("i32"), self.pick("i32")
        self.do(f"br {self.condition()}, label %{arm}, label %{join}")
        entry = self.block
        self.start(arm)
        self.do(f"br label %{join}")
        self.start(join)
        self.keep(self._phi("i32", [(first.name, arm), (second.name, entry)]))

    def _phi(self, type_: str, incoming: list[tuple[str, str]]) -> Value:
        return self.let(type_, f"phi {type_} " + ", ".join(f"[ {v}, %{block} ]" for v, block in incoming))

    def _range(self) -> tuple[Value, Value, int]:
        """Start, end and step of a loop that stays within the budget of iterations."""
        random, index = self.random, self.unit.platform.index
        if self.dense:
            return constant(index, random.randrange(2)), self.resize(self.extents[self.chance(0.2)], index), 1
        type_ = random.choice((index, index, "i32") if self.regular else (index, index, "i32", "i16", "i8"))
        limits = [v for v in self.extents if v.bounds and v.bounds[1] * self.iterations <= _MOST_ITERATIONS]
        low, high = constant(type_, random.choice((0, 0, 0, 0, 1, 2, -1))), constant(type_, random.randint(2, 5))
        if limits and self.chance(0.8):
            high = self.resize(random.choice(limits), type_)
            outer = [v for v in self.counters if v.bounds and v.bounds[0] >= 0 and v.bounds[1] < 24]
            if outer and self.chance(0.15):
                low = self.resize(random.choice(outer), type_)
        step = random.choice((1, 1, 1, 1, 1, 1, -1, -1, 2, 3, -2))
        return (low, high, step) if step > 0 else (high, low, step)

    def _exit_test(self, start: Value, end: Value, step: int, guarded: bool) -> str:
        assert start.bounds and end.bounds
        low, high = (start.bounds, end.bounds) if step > 0 else (end.bounds, start.bounds)
        order = "lt" if step > 0 else "gt"
        choices = [f"s{order}", f"s{order}"]
        if abs(step) == 1 and (guarded or low[1] <= high[0]):
            choices += ["ne", "ne"]
        if low[0] >= 0 and step >= -1:
            choices.append(f"u{order}")
        if not self.regular:
            choices.append(f"s{order[0]}e")
        return self.random.choice(choices)

    def loop(self) -> None:
        """A counted loop: tested at the top, or at the bottom with or without a test ahead of it."""
        start, end, step = self._range()
        assert start.bounds and end.bounds
        shape = "guarded" if self.dense else self.random.choice(("top", "guarded", "guarded", "bottom"))
        predicate = self._exit_test(start, end, step, shape == "guarded")
        if shape == "bottom" and predicate[0] != "s":
            shape = "guarded"
        bounds = (min(*start.bounds, *end.bounds), max(*start.bounds, *end.bounds))
        trips = (bounds[1] - bounds[0]) // abs(step) + 1
        header, done = self.fresh("loop"), self.fresh("done")
        initial = self.pick(self.random.choice(self.types))
        walker = self.base(16, True) if self.chance(0.1 if self.regular else 0.3) else None
        exits: list[tuple[str, str, str]] = []
        if shape == "guarded":
            enter, preheader = self.let("i1", f"icmp s{'lt' if step > 0 else 'gt'} {start}, {end.name}"), header
            exits.append((initial.name, start.name, self.block))
            if self.chance(0.7):
                preheader = self.fresh("before")
            self.do(f"br {enter}, label %{preheader}, label %{done}")
            if preheader != header:
                self.start(preheader)
                self.do(f"br label %{header}")
        else:
            self.do(f"br label %{header}")
        entry = self.block
        self.start(header)
        with self.scope():
            phis = len(self.lines)
            counter = Value(start.type, self.fresh("%i"), bounds, used=True)
            carried = Value(initial.type, self.fresh("%carried"), used=True)
            ring = Value("i8", self.fresh("%ring")) if not self.regular and self.chance(0.2) else None
            self.counters.append(self.keep(counter))
            if walker and min(walker.below, walker.above) >= 16 + trips * SIZES[walker.element]:
                reach, size = trips * SIZES[walker.element], SIZES[walker.element]
                walking = replace(walker, name=self.fresh("%walk"), align=min(walker.align, size))
                walking.below, walking.above = walker.below - reach, walker.above - reach
                self.pointers.append(walking)
                self.addresses.append(walking)
            else:
                walker = None
            if shape == "top":
                self._leave_unless(self.let("i1", f"icmp {predicate} {counter}, {end.name}"), done)
                exits.append((carried.name, counter.name, header))
            if ring:
                self.counters.append(self.resize(ring, "i32"))
            first = len(self.values)
            self._body(trips)
            if not self.regular and self.chance(0.15):
                stay = self.condition()
                exits.append((carried.name, counter.name, self.block))
                self._leave_unless(stay, done)
            following = self._carry(carried, first)
            stepped = self.arithmetic("add", counter, constant(start.type, step))
            recurrences = [(counter, start.name, stepped), (carried, initial.name, following)]
            if ring:
                wrapped = self.binary("add", ring, constant("i8", self.random.choice((1, 3, -1))))
                recurrences.append((ring, self.random.choice(("-3", "125", "1")), wrapped))
            if walker:
                moved = self.advance(walking, constant("i32", self.random.choice((1, -1))))
                recurrences.append((Value(walker.type, walking.name), walker.name, Value("", moved.name)))
            if shape == "top":
                self.do(f"br label %{header}")
            else:
                more = self.let("i1", f"icmp {predicate} {stepped}, {end.name}")
                self.do(f"br {more}, label %{header}, label %{done}")
                exits.append((following.name, stepped.name, self.block))
            self.lines[phis:phis] = [
                f"  {phi.name} = phi {phi.type} [ {before}, %{entry} ], [ {after.name}, %{self.block} ]"
                for phi, before, after in recurrences
            ]
        self.start(done)
        self._keep_exit_values(exits, initial.type, start.type)

    def _leave_unless(self, stay: Value, done: str) -> None:
        body = self.fresh("body")
        self.do(f"br {stay}, label %{body}, label %{done}")
        self.start(body)

    def _body(self, trips: int) -> None:
        outside = self.iterations
        self.depth += 1
        self.iterations *= trips
        if self.regular and self.depth < (2 if self.dense else 3) and self.chance(0.8 if self.depth == 1 else 0.4):
            self.statements(self.chance(0.3))
            self.loop()
            self.statements(self.chance(0.5))
        else:
            self.statements(self.random.randint(1, 3))
        self.depth -= 1
        self.iterations = outside

    def _carry(self, carried: Value, first: int) -> Value:
        """The value for the next iteration. One that is carried needlessly would tie a nest's loops."""
        unused = [value for value in self.values[first:] if not value.used]
        if self.regular and not unused:
            return carried
        if self.regular and self.depth == 0 and self.chance(0.7):
            pointer = self.address(unused[-1].type, writes=True)
            self.write(unused[-1], pointer)
            return carried
        if carried.type in INTEGERS and unused:
            self.keep(self.resize(self.digest(first), carried.type)).used = False
        return self.combine(carried)

    def _keep_exit_values(self, exits: list[tuple[str, str, str]], carried: str, counter: str) -> None:
        """Values that leave the loop: through phis, or directly where there is one way out."""
        direct = len(exits) == 1 and self.chance(0.6)
        for position, type_ in enumerate((carried, counter)[: 1 + self.chance(0.3)]):
            incoming = [(exit_[position], exit_[2]) for exit_ in exits]
            self.keep(Value(type_, incoming[0][0]) if direct else self._phi(type_, incoming))
