"""Trees of narrow integer arithmetic over two bytes, defined for all 65,536 inputs.

`main` runs the tree on every input and prints a hash for each value of the first byte.
"""

from random import Random

from harness.generator.emitter import PLATFORMS, Emitter, Unit, Value, constant, width
from harness.generator.expressions import PREDICATES

TREE = "tree"
DRIVER = r"""@format = private constant [7 x i8] c"%d %x\0A\00"
declare i32 @printf(ptr, ...)
define i32 @main() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %hash = phi i32 [ 0, %entry ], [ %carry, %latch ]
  %high = lshr i32 %i, 8
  %a = trunc i32 %high to i8
  %b = trunc i32 %i to i8
  %result = call i32 @tree(i8 zeroext %a, i8 zeroext %b)
  %mixed = xor i32 %hash, %result
  %spread = mul i32 %mixed, 16777619
  %turned = call i32 @llvm.fshl.i32(i32 %spread, i32 %spread, i32 13)
  %last = icmp eq i8 %b, -1
  br i1 %last, label %print, label %latch
print:
  %printed = call i32 (ptr, ...) @printf(ptr @format, i32 %high, i32 %turned)
  br label %latch
latch:
  %carry = phi i32 [ %turned, %loop ], [ 0, %print ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 65536
  br i1 %more, label %loop, label %done
done:
  ret i32 0
}
declare i32 @llvm.fshl.i32(i32, i32, i32)
define zeroext i8 @scramble(i8 zeroext %x, i8 signext %y) noinline {
  %wide = sext i8 %y to i32
  %sign = lshr i32 %wide, 27
  %low = trunc i32 %sign to i8
  %r = sub i8 %x, %low
  ret i8 %r
}"""


def _ones(type_: str) -> int:
    return (1 << width(type_)) - 1


class _Tree(Emitter):
    """Here a value's bounds are unsigned. They decide which wrap flags are true for every input."""

    def __init__(self, unit: Unit) -> None:
        super().__init__(unit)
        self.types = self.random.choice((["i8"], ["i8"], ["i8", "i16"], ["i16"], ["i8", "i12"], ["i5", "i16"]))

    def literal(self, type_: str) -> Value:
        ones = _ones(type_)
        number = self.random.choice((1, 2, ones, ones - 1, ones // 2, ones // 2 + 1, *self.random.randbytes(3)))
        return Value(type_, constant(type_, number).name, (number & ones, number & ones))

    def pick(self, type_: str, literal: float = 0.0) -> Value:
        if self.chance(literal):
            return self.literal(type_)
        value = self.random.choice([v for v in self.values if not v.used] or self.values[-5:])
        value.used = True
        return self.convert(value, type_)

    def convert(self, value: Value, type_: str) -> Value:
        if value.type == type_:
            return value
        if width(type_) < width(value.type):
            flags = self.maybe(" nuw", 0.5 * (self.limits(value)[1] <= _ones(type_)))
            return self.let(type_, f"trunc{flags} {value} to {type_}")
        if self.chance(0.2):
            return self.let(type_, f"sext {value} to {type_}")
        return self.let(type_, f"zext {value} to {type_}", self.limits(value))

    def limits(self, value: Value) -> tuple[int, int]:
        return value.bounds or (0, _ones(value.type))

    def binary(self, type_: str) -> Value:
        random, ones = self.random, _ones(type_)
        opcode = random.choice(("add", "add", "sub", "sub", "mul", "and", "or", "xor", "shift", "divide"))
        left, right = self.pick(type_, 0.1), self.pick(type_, 0.4)
        if opcode == "shift":
            opcode = random.choice(("shl", "lshr", "lshr", "ashr"))
            right = constant(type_, random.randrange(1, width(type_)))
        elif opcode == "divide":
            opcode, right = random.choice(("udiv", "urem", "sdiv", "srem")), constant(type_, random.randint(2, 11))
        (a, b), (c, d) = self.limits(left), self.limits(right)
        least, greatest = {
            "add": lambda: (a + c, b + d),
            "sub": lambda: (a - d, b - c),
            "mul": lambda: (a * c, b * d),
            "shl": lambda: (a << c, b << d),
            "lshr": lambda: (a >> d, b >> c),
            "udiv": lambda: (a // d, b // c),
            "urem": lambda: (0, d - 1),
            "and": lambda: (0, min(b, d)),
            "or": lambda: (max(a, c), (1 << max(b, d).bit_length()) - 1),
        }.get(opcode, lambda: (0, ones))()
        fits, flags = least >= 0 and greatest <= ones, ""
        if fits and opcode in ("add", "sub", "mul", "shl"):
            flags = self.maybe(" nuw", 0.7) + self.maybe(" nsw", 0.5 * (max(b, d, greatest) <= ones // 2))
        return self.let(type_, f"{opcode}{flags} {left}, {right.name}", (least, greatest) if fits else None)

    def test(self, type_: str) -> Value:
        left, right = self.pick(type_, 0.1), self.pick(type_, 0.6)
        return self.let("i1", f"icmp {self.random.choice(PREDICATES)} {left}, {right.name}")

    def select(self, type_: str) -> Value:
        return self.let(type_, f"select {self.test(type_)}, {self.pick(type_)}, {self.pick(type_, 0.4)}")

    def conditional_step(self, type_: str) -> Value:
        """`if (a >= b) a -= b` or `if (a < b) a++` as a front end leaves them, under any comparison."""
        a, b = self.pick(type_), self.pick(type_, 0.3)
        tested = [self.convert(value, "i32") for value in (a, b)] if self.chance(0.3) else [a, b]
        self.random.shuffle(tested)
        test = self.let("i1", f"icmp {self.random.choice(PREDICATES)} {tested[0]}, {tested[1].name}")
        opcode, shape = self.random.choice(("add", "sub", "sub")), self.random.randrange(3)
        if shape == 0:
            return self.let(type_, f"select {test}, {self.let(type_, f'{opcode} {a}, {b.name}')}, {a}")
        choice = f"select {test}, {b}, {type_} 0"
        step = self.let(type_, choice if shape == 1 else f"{self.random.choice('zs')}ext {test} to {type_}")
        return self.let(type_, f"{opcode} {a}, {step.name}")

    def feedback(self, type_: str) -> Value:
        """A step of a CRC."""
        value, bit = self.pick(type_), constant(type_, 1 << self.random.randrange(width(type_)))
        if self.chance(0.4):
            test = self.let("i1", f"icmp {self.random.choice(('slt {}, 0', 'sgt {}, -1')).format(value)}")
        else:
            masked = self.let(type_, f"and {value}, {bit.name}")
            test = self.let("i1", f"icmp {self.random.choice(('eq', 'ne'))} {masked}, 0")
        shifted = self.let(type_, f"{self.random.choice(('shl', 'lshr'))} {value}, 1")
        arms = [shifted, self.let(type_, f"xor {shifted}, {self.literal(type_).name}")]
        self.random.shuffle(arms)
        return self.let(type_, f"select {test}, {arms[0]}, {arms[1]}")

    def extreme(self, type_: str) -> Value:
        name = self.random.choice(("umin", "umax", "smin", "smax", "abs"))
        first, second = self.pick(type_), Value("i1", "false") if name == "abs" else self.pick(type_, 0.5)
        self.unit.declarations[f"{name}.{type_}"] = f"declare {type_} @llvm.{name}.{type_}({type_}, {second.type})"
        return self.let(type_, f"call {type_} @llvm.{name}.{type_}({first}, {second})")

    def by_variable(self, type_: str) -> Value:
        """A shift or a division by an amount from 1 to 3."""
        opcode = self.random.choice(("shl", "lshr", "ashr", "udiv", "urem", "sdiv", "srem"))
        amount = self.let(type_, f"or {self.let(type_, f'and {self.pick(type_)}, 3')}, 1")
        return self.let(type_, f"{opcode} {self.pick(type_, 0.2)}, {amount.name}")

    def guarded(self, type_: str) -> Value:
        """A value that is made before a branch on its operand, and used on one side only."""
        value, side, join = self.pick(type_), self.fresh("side"), self.fresh("join")
        early = self.convert(value, "i32")
        test = self.let("i1", f"icmp {self.random.choice(PREDICATES)} {value}, {self.literal(type_).name}")
        other, entry = self.pick("i32", 0.5), self.block
        self.do(f"br {test}, label %{side}, label %{join}")
        self.start(side)
        late = self.let("i32", f"mul {early}, 771")
        self.do(f"br label %{join}")
        self.start(join)
        return self.let("i32", f"phi i32 [ {late.name}, %{side} ], [ {other.name}, %{entry} ]")

    def lookup(self, type_: str) -> Value:
        """A table read at a byte index, which a GEP takes as signed."""
        address = self.let("ptr", f"getelementptr i8, ptr getelementptr (i8, ptr @table, i32 128), {self.pick('i8')}")
        numbers = "".join(f"\\{byte:02X}" for byte in Random(0).randbytes(256))
        self.unit.declarations["table"] = f'@table = constant [256 x i8] c"{numbers}"'
        return self.convert(self.let("i8", f"load i8, {address}"), type_)

    def scramble(self, type_: str) -> Value:
        x, y = self.pick("i8").name, self.pick("i8").name
        return self.convert(self.let("i8", f"call zeroext i8 @scramble(i8 zeroext {x}, i8 signext {y})"), type_)

    def switch(self, type_: str) -> Value:
        join, arms = self.fresh("join"), [self.fresh("arm"), self.fresh("arm")]
        cases = dict.fromkeys(self.literal(type_).name for _ in range(3))
        table = " ".join(f"{type_} {case}, label %{arms[1]}" for case in cases)
        self.do(f"switch {self.pick(type_)}, label %{arms[0]} [ {table} ]")
        incoming = []
        for arm in arms:
            self.start(arm)
            incoming.append(f"[ {self.binary(type_).name}, %{arm} ]")
            self.do(f"br label %{join}")
        self.start(join)
        return self.let(type_, f"phi {type_} {', '.join(incoming)}")

    def loop(self, type_: str) -> Value:
        """A few rounds on a carried value, under a byte counter that may wrap on its way."""
        random, header, done = self.random, self.fresh("loop"), self.fresh("done")
        start = self.pick("i8") if self.chance(0.3) else constant("i8", random.choice((0, 0, 2, 126, 254)))
        step, rounds = random.choice((1, 1, -1, -1, 2, -4)), self.let("i8", f"and {self.pick('i8', 0.5)}, 3")
        way = self.let("i8", f"mul {self.let('i8', f'add {rounds}, 1')}, {step}")
        limit = self.let("i8", f"add {start}, {way.name}")
        if start.name[0] != "%" and self.chance(0.6):
            limit = constant("i8", int(start.name) + step * random.randint(2, 5))
        initial, entry = self.pick(type_, 0.3), self.block
        self.do(f"br label %{header}")
        self.start(header)
        phis = len(self.lines)
        counter, carried = self.keep(Value("i8", self.fresh("%i"))), self.keep(Value(type_, self.fresh("%x")))
        steps = (self.binary, self.binary, self.binary, self.select, self.conditional_step, self.feedback, self.extreme)
        for _ in range(random.randint(1, 3)):
            following = self.keep(random.choice(steps)(type_))
        stepped = self.let("i8", f"add {counter}, {step}")
        # An odd step reaches every number, so the loop ends whatever the comparison.
        order = random.choice(("ne", "ne", random.choice("su") + ("lt" if step > 0 else "gt"))) if step % 2 else "ne"
        more = self.let("i1", f"icmp {order} {stepped}, {limit.name}")
        self.do(f"br {more}, label %{header}, label %{done}")
        self.lines[phis:phis] = [
            f"  {counter.name} = phi i8 [ {start.name}, %{entry} ], [ {stepped.name}, %{header} ]",
            f"  {carried.name} = phi {type_} [ {initial.name}, %{entry} ], [ {following.name}, %{header} ]",
        ]
        self.start(done)
        return following


def generate(seed: int) -> str:
    random = Random(seed)
    unit = Unit(random, PLATFORMS["arm"], typed=False)
    tree = _Tree(unit)
    tree.values += [Value("i8", "%a"), Value("i8", "%b")]
    kinds = [tree.binary, tree.select, tree.lookup, tree.scramble, tree.switch, tree.loop]
    kinds += [tree.conditional_step, tree.feedback, tree.extreme, tree.by_variable, tree.guarded]
    for kind in random.choices(kinds, (12, 3, 1, 1, 1, 3, 2, 1, 1, 1, 1), k=random.randint(3, 10)):
        tree.keep(kind(random.choice(tree.types)))
    total = tree.let("i32", f"zext {tree.test(tree.values[-1].type)} to i32")
    for value in [value for value in tree.values[:-1] if not value.used] + tree.values[-1:]:
        scaled = tree.let("i32", f"mul {total}, 65599")
        total = tree.let("i32", f"add {scaled}, {tree.convert(value, 'i32').name}")
    tree.do(f"ret {total}")
    return unit.text([f"define i32 @{TREE}(i8 zeroext %a, i8 zeroext %b) noinline {{", *tree.lines, "}", DRIVER])
