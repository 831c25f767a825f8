"""Common subexpressions, repeated loads and needless stores, in one walk of the dominator tree.

An instruction gives way to an equal one that dominates it, which then keeps only the promises that both made.
What a load read or a store wrote is still there if alias analysis rules out every write, call and synchronization
on the paths between. Volatile and ordered accesses stay, an atomic load is never fed by a plain access, and
convergent calls merge only within a block, where the same threads run both.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.alias import AliasAnalysis, Footprint, Location
from lodestore.analysis.history import CHANGES_STATE, History
from lodestore.analysis.masks import is_lanewise, lanes_include, overwrites
from lodestore.engine import Context, function_pass
from lodestore.ir import (
    VOID,
    Access,
    Alloca,
    Block,
    Builder,
    Call,
    FloatType,
    Function,
    GlobalVariable,
    Instruction,
    Undef,
    Value,
    VectorType,
)
from lodestore.ir import effects as fx
from lodestore.ir.accesses import INVARIANT_START
from lodestore.ir.types import TOKEN
from lodestore.rewrite.cleanup import erase_unused
from lodestore.rewrite.fold import fold_load
from lodestore.rewrite.merge import calls_agree, expression_key, keep_common_promises
from lodestore.rewrite.reinterpret import is_plain_bytes, reinterpret
from lodestore.rewrite.simplify import simplify

_SEES_STORES: Final = fx.READS | fx.SYNCHRONIZES | fx.MAY_LEAVE


@function_pass("early-cse", "Reuse computed and loaded values, and drop stores that change nothing.")
def early_cse(function: Function, cx: Context) -> None:
    _Walk(function, cx).run()


class _Fact:
    """At `time` in the history, `inst` read or wrote memory. It holds for the blocks that `block` dominates."""

    __slots__ = ("access", "block", "inst", "older", "time")

    def __init__(self, inst: Instruction, access: Access | None, block: Block, time: int, older: _Fact | None) -> None:
        self.inst: Final = inst
        self.access: Final = access
        self.block: Final = block
        self.time: Final = time
        self.older: Final = older


def _value_of(access: Access) -> Value:
    return access.inst if access.data is None else access.data.value


def _may_go(access: Access) -> bool:
    return not access.volatile and (access.ordering is None or access.ordering == "unordered")


def _may_retype(store: Access, source: Access) -> bool:
    """Whether `store` may give the memory another type for `!tbaa` than `source` shows, though it changes no bit."""
    shown = source.inst.attached.get("tbaa")
    return shown != store.inst.attached.get("tbaa") and (shown is not None or source.reads)


def _is_used_once(value: Value) -> bool:
    return isinstance(value, Instruction) and value.use_count == 1


def _has_own_operand(inst: Instruction) -> bool:
    """Then nothing else computes the same, which is far quicker to see than to look up."""
    operands = inst.operands
    return bool(operands) and (_is_used_once(operands[0]) or _is_used_once(operands[-1]))


class _Walk:
    def __init__(self, function: Function, cx: Context) -> None:
        self._function = function
        self._cx = cx
        self._dominators = cx.dominators(function)
        self._alias = AliasAnalysis(function, cx.target, self._dominators)
        self._history = History(self._dominators, self._alias)
        self._block = function.entry
        self._expressions: dict[object, Instruction] = {}
        self._facts: dict[object, _Fact] = {}
        self._frozen: dict[object, _Fact] = {}
        #: The stores of this block that nothing has been able to see yet.
        self._unseen: dict[object, Access] = {}
        self._orphans: list[Value] = []

    def run(self) -> None:
        blocks, times = [self._block], [0]
        while blocks:
            block = self._block = blocks.pop()
            self._history.enter(block, times.pop())
            if self._unseen:
                self._unseen = {}
            inst = block.first
            while inst is not None:
                following = inst.next
                self._visit(inst)
                inst = following
            for child in reversed(self._dominators.children(block)):
                blocks.append(child)
                times.append(self._history.now)
        erase_unused(self._orphans)

    def _erase(self, inst: Instruction, result: Value | None = None) -> None:
        if result is not None:
            if isinstance(result, Instruction) and result.use_count == 1:
                self._remember(result.users[0], inst)
            inst.replace_all_uses_with(result)
        self._orphans.extend(inst.operands)
        inst.erase()

    def _remember(self, user: Instruction, at: Instruction) -> None:
        """Enter an instruction that `_compute` passed over, since it may get a twin after all."""
        if user is at or user.type is VOID or user.effects or isinstance(user, (Alloca, Call)):
            return
        if self._dominators.is_available(user, at):
            self._expressions[expression_key(user)] = user

    def _visit(self, inst: Instruction) -> None:
        effects = inst.effects
        is_call = isinstance(inst, Call)
        if (inst.type is not VOID or is_call) and not inst.use_count and inst.is_removable:
            if self._cx.attempt(inst, "unused"):
                self._erase(inst)
                return
        elif not effects and not is_call:
            if inst.type is not VOID and not isinstance(inst, Alloca):
                self._compute(inst)
            return
        accesses = inst.accesses if effects & (fx.READS | fx.WRITES) else []
        access = accesses[0] if len(accesses) == 1 and is_lanewise(accesses[0]) else None
        if access is not None and not effects & fx.UNLISTED:
            self._access(access, effects)
            return
        if isinstance(inst, Call) and not effects & CHANGES_STATE:
            self._call(inst, effects)
        elif isinstance(inst, Call) and effects & fx.ARGUMENTS_ONLY and not inst.use_count:
            self._note_invariance(inst.marker)
        if inst.parent is not None:
            self._note_effects(inst, effects)

    def _note_effects(self, inst: Instruction, effects: int) -> None:
        if effects & CHANGES_STATE:
            self._history.add(inst)
        if effects & _SEES_STORES and self._unseen:
            self._unseen = {}

    def _compute(self, inst: Instruction) -> None:
        simpler = simplify(inst, self._dominators)
        if simpler is not None:
            if self._cx.attempt(inst, "folded"):
                self._erase(inst, simpler)
            return
        if not isinstance(inst, Call) and _has_own_operand(inst):
            return
        key = expression_key(inst)
        twin = self._expressions.get(key)
        if twin is None or not self._dominators.dominates(twin.block, self._block) or not self._merge(twin, inst):
            self._expressions[key] = inst

    def _merge(self, twin: Instruction, inst: Instruction) -> bool:
        if isinstance(inst, Call) and isinstance(twin, Call):
            if not calls_agree(twin, inst):
                return False
            if inst.effects & fx.CONVERGENT and twin.parent is not inst.parent:
                return False
        if not self._cx.attempt(inst, "common-subexpression"):
            return False
        if twin.flags & ~inst.flags:
            self._alias.addresses.note_flags_dropped(twin)
        keep_common_promises(twin, inst)
        self._erase(inst, twin)
        return True

    def _call(self, call: Call, effects: int) -> None:
        if call.type is VOID or call.type is TOKEN or call.opcode != "call" or call.tail == "musttail":
            return
        if call.result_has("noalias"):
            return
        if not effects & fx.READS_HIDDEN and call.attributes.has("strictfp"):
            return  # a target's intrinsic may follow the rounding mode without saying so
        if not effects & (fx.READS | fx.READS_HIDDEN):
            self._compute(call)
            return
        key = expression_key(call)
        fact = self._in_force(self._facts, key)
        is_current = fact is not None and self._still_holds(fact, self._alias.footprint(call), self._history.now)
        if fact is not None and is_current and self._merge(fact.inst, call):
            self._renew(key, fact)
        else:
            self._facts[key] = _Fact(call, None, self._block, self._history.now, fact)

    def _in_force(self, facts: dict[object, _Fact], key: object) -> _Fact | None:
        """The newest fact from a dominating block. The walk never comes back under the others."""
        newest = fact = facts.get(key)
        while fact is not None and not self._dominators.dominates(fact.block, self._block):
            fact = fact.older
        if fact is not newest:
            if fact is None:
                del facts[key]
            else:
                facts[key] = fact
        return fact

    def _still_holds(self, fact: _Fact, subject: Location | Footprint, until: int) -> bool:
        return fact.time >= until or self._history.preserves(subject, fact.time, until)

    def _renew(self, key: object, fact: _Fact) -> None:
        """So that the next question need not go as far back."""
        if fact.time != self._history.now:
            self._facts[key] = _Fact(fact.inst, fact.access, self._block, self._history.now, fact)

    def _note_invariance(self, marker: Access | None) -> None:
        """An `invariant.start` that nothing ends."""
        if marker is not None and marker.kind == INVARIANT_START:
            location = self._alias.location(marker)
            if location.size > 0:
                self._freeze((location.anchor, location.offset, location.size), marker.inst)

    def _freeze(self, key: object, inst: Instruction) -> None:
        """From here on, the memory does not change."""
        if self._in_force(self._frozen, key) is None:
            self._frozen[key] = _Fact(inst, None, self._block, self._history.now, None)

    def _access(self, access: Access, effects: int) -> None:
        inst = access.inst
        location = self._alias.location(access)
        key: object = (location.anchor, location.offset, location.size if location.size >= 0 else access.type)
        fact = self._in_force(self._facts, key)
        if not _may_go(access):
            if fact is not None and access.reads:
                self._cx.missed(inst, "volatile-or-atomic")
        elif access.writes:
            if fact is not None and self._drop_idle_store(access, location, key, fact):
                return
            self._drop_overwritten_store(access, key)
        else:
            if access.mask is None and "invariant.load" in inst.attached:
                self._freeze(key, inst)
            if self._fold_load(access, location) or (fact is not None and self._forward(access, location, key, fact)):
                return
        self._note_effects(inst, effects)
        self._facts[key] = _Fact(inst, access, self._block, self._history.now, fact)

    def _holds_value(self, fact: _Fact, location: Location, key: object) -> bool:
        frozen = self._in_force(self._frozen, key) if self._frozen else None
        if "invariant.load" in fact.inst.attached:
            return True
        return self._still_holds(fact, location, self._history.now if frozen is None else frozen.time)

    def _fold_load(self, load: Access, location: Location) -> bool:
        variable = location.anchor.base
        if not isinstance(variable, GlobalVariable) or location.anchor.terms or load.mask is not None:
            return False
        contents = variable.known_contents
        value = None if contents is None else fold_load(contents, location.offset, load.inst.type, self._cx.layout)
        if value is None or not self._cx.attempt(load.inst, "constant-load"):
            return False
        self._erase(load.inst, value)
        return True

    def _can_supply(self, source: Access, load: Access) -> bool:
        if load.ordering is not None and source.ordering is None:
            return False
        have, want = _value_of(source).type, load.inst.type
        if have is want:
            return lanes_include(source, load)
        layout = self._cx.layout
        if source.mask is not None or have.space != want.space:
            return False
        # Poison in one lane would have spoilt all of a wider value that was loaded.
        if source.reads and isinstance(want, VectorType):
            return False
        if source.reads and isinstance(have.scalar, FloatType) and not self._cx.target.keeps_float_bits:
            return False
        return is_plain_bytes(have, layout) and is_plain_bytes(want, layout)

    def _forward(self, load: Access, location: Location, key: object, fact: _Fact) -> bool:
        source, inst = fact.access, load.inst
        if source is None or source.inst.parent is None:
            return False
        if not self._can_supply(source, load):
            self._cx.missed(inst, "different-shape", source.inst)
            return False
        if "invariant.load" not in inst.attached and not self._holds_value(fact, location, key):
            self._explain(inst)
            return False
        if not self._cx.attempt(inst, "repeated-load" if source.reads else "forwarded-store"):
            return False
        value = _value_of(source)
        if source.reads:
            keep_common_promises(source.inst, inst)
        if value.type is not inst.type:
            value = reinterpret(Builder(inst), value, inst.type)
        mask, other = load.mask, load.passthrough
        is_right = (isinstance(other, Undef) and other.is_poison) or (
            mask is source.mask and other is source.passthrough
        )
        if mask is not None and other is not None and not is_right:
            value = Builder(inst).select(mask, value, other, inst.name)
        self._erase(inst, value)
        self._renew(key, fact)
        return True

    def _explain(self, load: Instruction) -> None:
        if not self._cx.explaining:
            return
        blocker = self._history.blocker
        if blocker is None:
            self._cx.missed(load, "out-of-budget")
        elif self._alias.is_barrier(blocker):
            self._cx.missed(load, "synchronizes", blocker)
        else:
            is_opaque = isinstance(blocker, Call) and not blocker.intrinsic
            self._cx.missed(load, "call-may-write" if is_opaque else "may-overlap", blocker)

    def _drop_idle_store(self, store: Access, location: Location, key: object, fact: _Fact) -> bool:
        source = fact.access
        if source is None or source.inst.parent is None or _value_of(source) is not _value_of(store):
            return False
        if _may_retype(store, source):
            return False
        # A store may give memory a new type, so its own tags say nothing about what was written before.
        untagged = Location(location.pointer, location.anchor, location.offset, location.size, None)
        if not lanes_include(source, store) or not self._holds_value(fact, untagged, key):
            return False
        if not self._cx.attempt(store.inst, "idle-store"):
            return False
        self._erase(store.inst)
        self._renew(key, fact)
        return True

    def _drop_overwritten_store(self, store: Access, key: object) -> None:
        earlier = self._unseen.get(key)
        if earlier is not None and overwrites(store, earlier) and self._cx.attempt(earlier.inst, "overwritten-store"):
            self._erase(earlier.inst)
        self._unseen[key] = store
