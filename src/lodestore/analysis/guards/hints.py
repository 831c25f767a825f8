"""What metadata says about loops and branches."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.expressions import Expr
from lodestore.analysis.loops import Loop
from lodestore.ir import Argument, Block, Branch, Call, DominatorTree, Function, Instruction, Unreachable, Value
from lodestore.ir import effects as fx

if TYPE_CHECKING:
    from lodestore.engine.context import Context

#: LLVM's own mark for a loop that must not be copied under a guard again.
FALLBACK: Final = "llvm.loop.licm_versioning.disable"
#: On the loop in which fused sweeps take turns.
TURNS: Final = "lodestore.loop.turns"
#: The name of the alias scopes that a guard has made true.
DOMAIN: Final = '!"lodestore.guard"'
#: On a `dereferenceable` assumption: the memory is not freed while code that accesses it can still be reached.
LASTING: Final = "lodestore.lasting"
#: On a parameter that is a stride in bytes: the value that it nearly always has, or "0" if there is none.
USUAL_STRIDE: Final = '"lodestore.usual-stride"'
#: Likewise, but other values are common enough to deserve fast code too.
LIKELY_STRIDE: Final = '"lodestore.likely-stride"'
#: On a parameter that is a stride: it may well be negative.
MAY_BE_REVERSED: Final = '"lodestore.reversible"'
_UNLIKELY: Final = 50


def has_hint(loop: Loop, name: str) -> bool:
    for latch in loop.latches:
        node = latch.terminator.attached.get("llvm.loop")
        if node is not None:
            metadata = latch.function.module.metadata
            if any(metadata.operands(hint)[:1] == [f'!"{name}"'] for hint in metadata.operands(node)[1:]):
                return True
    return False


def is_fallback(loop: Loop) -> bool:
    """Whether `loop` runs only where a guard has failed."""
    return has_hint(loop, FALLBACK)


def is_unlikely(branch: Branch, target: Block) -> bool:
    """Whether the way from a two-way branch to `target` is for errors."""
    if isinstance(target.terminator, Unreachable):
        return True
    operands = branch.function.module.metadata.operands(branch.attached.get("prof", "!{}"))
    weights = [operand.removeprefix("i32 ") for operand in operands if operand.startswith("i32 ")]
    if (
        operands[:1] != ['!"branch_weights"']
        or len(weights) != 2
        or not all(one.lstrip("-").isdecimal() for one in weights)
    ):
        return False
    side = 0 if branch.if_true is target else 1
    # Weights are unsigned, but are printed with a sign.
    return int(weights[side]) % (1 << 32) * _UNLIKELY < int(weights[1 - side]) % (1 << 32)


def has_mark(value: Value | None, mark: str) -> bool:
    return isinstance(value, Argument) and value.attributes.has(mark)


def is_view_stride(step: Expr | None) -> bool:
    """Whether `step` is the last stride of a view, which no guard has fixed but which is usually short."""
    values = [] if step is None or len(step.terms) != 1 else [atom.value for atom in step.atoms]
    return len(values) == 1 and (has_mark(values[0], LIKELY_STRIDE) or has_mark(values[0], MAY_BE_REVERSED))


def is_guarded(inst: Instruction) -> bool:
    """Whether a guard has already said what `inst` does not overlap."""
    scopes = inst.attached.get("alias.scope")
    if scopes is None:
        return False
    metadata = inst.function.module.metadata
    domains = [domain for scope in metadata.operands(scopes) for domain in metadata.operands(scope)[1:2]]
    return any(DOMAIN in metadata.operands(domain) for domain in domains)


def stated_extent(base: Value, loop: Loop, dominators: DominatorTree) -> Value | None:
    """How many bytes an assumption before the loop says can be read at `base` throughout it."""
    for user in base.users if isinstance(base, (Argument, Instruction)) else []:
        if isinstance(user, Call) and user.intrinsic == "llvm.assume" and not loop.defines(user):
            operands = user.bundle("dereferenceable") or []
            if len(operands) == 2 and operands[0] is base and dominators.dominates(user.block, loop.header):
                is_lasting = LASTING in user.attached or not any(map(_may_free, user.function.instructions()))
                return operands[1] if is_lasting else None
    return None


def _may_free(inst: Instruction) -> bool:
    """By its own doing, or by letting another thread go on."""
    effects = inst.effects
    return bool(effects & fx.SYNCHRONIZES or (effects & fx.UNLISTED and effects & fx.WRITES))


def may_grow(function: Function, cx: Context) -> bool:
    """Whether the function has loops, all of them natural, and does not ask to be small."""
    if len(function.blocks) == 1 or function.attributes.has("optsize") or function.attributes.has("minsize"):
        return False
    forest = cx.loops(function)
    return forest.is_reducible and bool(forest.loops)
