"""Random loops over integers so narrow that they wrap all the time, with wrap flags that may be false."""

from random import Random

import numpy as np

_PREDICATES = "ne ne ne slt slt sle sgt sge ult ult ule ugt uge eq".split()
_OPCODES = "add add add add sub sub mul shl lshr ashr and or xor udiv urem sdiv srem".split()
_INVERSE = {"ne": "eq", "eq": "ne", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}
_BUFFER = 1 << 14


class _Writer:
    def __init__(self, seed):
        self.random = random = Random(seed)
        self.narrow, self.wide = random.choice([(4, 8), (5, 32), (6, 32), (8, 32)])
        self.values = [(self.narrow, "%a"), (self.narrow, "%b"), (self.narrow, "%c")]
        self.flag_rate = random.choice([0, 0.3, 0.8])
        self.lines, self.block, self.count = [], "entry", 0

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def let(self, text, bits=0):
        name = self.fresh("%v")
        self.lines.append(f"  {name} = {text}")
        if bits:
            self.values.append((bits, name))
        return name

    def start(self, block):
        self.lines.append(f"{block}:")
        self.block = block

    def flags(self, *words):
        return "".join(f" {word}" for word in words if self.random.random() < self.flag_rate / (1 + (word != "nsw")))

    def pick(self, bits, literal=0.25):
        random = self.random
        if random.random() < literal:
            top = 1 << (self.narrow - 1)
            return str(random.choice([0, 0, 1, 1, 2, 3, 4, 7, -1, -2, top - 1, -top, random.randrange(-top, top)]))
        have, name = random.choice(self.values[-4:] if random.random() < 0.5 else self.values)
        if have == bits:
            return name
        cast = "trunc" + self.flags("nuw") if have > bits else random.choice(["sext", "zext" + self.flags("nneg")])
        return self.let(f"{cast} i{have} {name} to i{bits}", bits)

    def width(self):
        return self.random.choice([self.narrow, self.narrow, self.wide])

    def test(self):
        bits = self.width()
        return self.let(f"icmp {self.random.choice(_PREDICATES)} i{bits} {self.pick(bits, 0)}, {self.pick(bits, 0.5)}")

    def compute(self):
        random, bits = self.random, self.width()
        opcode, left, right = random.choice(_OPCODES), self.pick(bits, 0.1), self.pick(bits, 0.5)
        if random.random() < 0.15:
            test = self.let(f"icmp {random.choice(_PREDICATES)} i{bits} {left}, {right}")
            self.let(f"select i1 {test}, i{bits} {left}, i{bits} {random.choice([right, self.pick(bits)])}", bits)
            return
        if opcode.endswith(("shl", "shr", "div", "rem")) and random.random() < 0.9:
            right = random.randint(1, 3)
        flags = self.flags("nuw", "nsw") if opcode in ("add", "sub", "mul", "shl") else ""
        self.let(f"{opcode}{flags} i{bits} {left}, {right}", bits)

    def update(self):
        """Mix a value into the buffer, at an index that it is likely to hold."""
        bits, element = self.width(), self.random.choice(["i8", "i16", "i32", "[3 x i16]"])
        inbounds = " inbounds" * (self.random.random() < 0.7)
        pointer = self.let(f"getelementptr{inbounds} {element}, ptr %p, i{bits} {self.pick(bits, 0)}")
        if self.random.random() < 0.4:
            pointer = self.let(f"getelementptr i8, ptr {pointer}, i32 {self.random.choice([-300, -1, 2, 5, 1100])}")
        old = self.let(f"mul i8 {self.let(f'load i8, ptr {pointer}')}, 3")
        self.lines.append(f"  store i8 {self.let(f'add i8 {old}, 1')}, ptr {pointer}")

    def statements(self, depth):
        kinds = [self.compute] * 4 + [self.update] * 2
        if depth < 3:
            kinds += [lambda: self.branch(depth + 1), lambda: self.loop(depth + 1)]
        for kind in self.random.choices(kinds, k=self.random.randint(1, 3)):
            kind()

    def branch(self, depth, body=None):
        arm, join, bits = self.fresh("arm"), self.fresh("join"), self.width()
        other, test = self.pick(bits), self.test()
        self.lines.append(f"  br i1 {test}, label %{arm}, label %{join}")
        before, known = self.block, len(self.values)
        self.start(arm)
        (body or self.statements)(depth)
        incoming = f"[ {self.pick(bits)}, %{self.block} ], [ {other}, %{before} ]"
        self.lines.append(f"  br label %{join}")
        del self.values[known:]
        self.start(join)
        self.let(f"phi i{bits} {incoming}", bits)

    def leave(self, bits, value, limit, stay, done):
        random = self.random
        predicate = random.choice(_PREDICATES[:-1])
        sides = [value, limit] if random.random() < 0.8 else [limit, value]
        if random.random() < 0.5:
            predicate, stay, done = predicate[:-2] + _INVERSE[predicate[-2:]], done, stay
        test = self.let(f"icmp {predicate} i{bits} {sides[0]}, {sides[1]}")
        if random.random() < 0.1:
            test = self.let(f"{random.choice(['and', 'or'])} i1 {test}, {self.test()}")
        self.lines.append(f"  br i1 {test}, label %{stay}, label %{done}")

    def loop(self, depth):
        random = self.random
        header, done = self.fresh("loop"), self.fresh("done")
        widths = [self.width() for _ in range(random.randint(1, 3))]
        starts = [self.pick(bits, 0.6) for bits in widths]
        steps = [random.choice([1, 1, 1, -1, -1, 2, 3, 4, -2, self.pick(bits, 0)]) for bits in widths]
        bits, limit = widths[0], self.pick(widths[0])
        if random.random() < 0.5:
            preheader, skip = self.fresh("before"), self.fresh("skip")
            self.leave(bits, starts[0], limit, preheader, skip)
            self.start(skip)
            self.lines.append("  ret i32 0")
            self.start(preheader)
        self.lines.append(f"  br label %{header}")
        entry = self.block
        self.start(header)
        position, phis = len(self.lines), [self.fresh("%i") for _ in widths]
        self.values += zip(widths, phis, strict=True)
        visible, shape = None, random.choice(["top", "bottom", "bottom", "bottom", "both"])
        if shape != "bottom":
            body = self.fresh("body")
            self.leave(bits, phis[0] if random.random() < 0.7 else self.pick(bits, 0), limit, body, done)
            visible = len(self.values)
            self.start(body)
        self.statements(depth)
        self.update()
        nexts = []
        for width, phi, step in zip(widths, phis, steps, strict=True):
            opcode = random.choice(["add"] * 6 + ["sub"])
            stepped = self.let(f"{opcode}{self.flags('nuw', 'nsw')} i{width} {phi}, {step}", width)
            nexts.append(stepped if random.random() < 0.9 else self.pick(width, 0))
        if shape == "top":
            self.lines.append(f"  br label %{header}")
        else:
            self.leave(bits, random.choice([nexts[0]] * 3 + [phis[0], self.pick(bits, 0)]), limit, header, done)
        self.lines[position:position] = [
            f"  {phi} = phi i{width} [ {first}, %{entry} ], [ {following}, %{self.block} ]"
            for phi, width, first, following in zip(phis, widths, starts, nexts, strict=True)
        ]
        self.values = self.values[:visible]
        self.start(done)


def generate(seed):
    """A module with a function `f`, and inputs for it."""
    writer = _Writer(seed)
    random, bits = writer.random, writer.narrow
    if random.random() < 0.5:
        writer.compute()
    writer.loop(1)
    writer.statements(2)
    writer.lines.append(f"  ret i32 {writer.pick(32, 0) if writer.wide == 32 else 0}")
    layout = random.choice(["e-p:32:32-n32", "e-n32:64"])
    head = f'target datalayout = "{layout}"\ndefine i32 @f(ptr %p, i{bits} %a, i{bits} %b, i{bits} %c) {{\nentry:'
    buffer = np.zeros(_BUFFER, np.uint8)[_BUFFER // 2 :]
    edges = [0, 1, 2, 3, 5, -1, -2, 1 << (bits - 1), (1 << (bits - 1)) - 1, (1 << (bits - 1)) - 2]
    inputs = [[buffer, *(random.choice([*edges, random.getrandbits(bits)]) for _ in "abc")] for _ in range(10)]
    return "\n".join([head, *writer.lines, "}\n"]), inputs
