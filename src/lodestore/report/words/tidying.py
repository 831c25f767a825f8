"""Words for the passes that bring unoptimized code into shape."""

from lodestore.report.reasons import Left, describe_pass

_BY_HAND = "if the call is in a hot loop, write its body there"

describe_pass(
    "inline",
    "stayed a call",
    tidies=True,
    done={"inlined": "the call is replaced by the function's body"},
    left={
        "argument-in-memory": Left("an argument is copied to memory for the call", "pass the structure by pointer"),
        "cannot-be-copied": Left("the function holds an instruction that must not be duplicated", _BY_HAND),
        "compiled-differently": Left("caller and callee have different target options", "compile both with the same"),
        "needs-own-frame": Left(
            "the function needs a stack frame of its own", "rid it of alloca, setjmp, va_start and exception handlers"
        ),
        "noinline": Left("the call or the function is marked not to be inlined", "remove that mark"),
        "recursive": Left("the function calls itself", "turn the recursion into a loop"),
        "replaceable-at-link-time": Left("the linker may replace the function", "make it static or inline"),
        "too-large": Left("the code would grow too much", "split the function, or mark it always_inline", _BY_HAND),
        "unusual-call": Left("the call is variadic, may unwind or is otherwise special", _BY_HAND),
    },
)
describe_pass("fold-constants", "not folded", tidies=True)
describe_pass(
    "fold-ranges",
    "not folded",
    tidies=True,
    done={
        "known-by-range": "decided by the range of its operands",
        "rounded-up-division": "the division is simplified",
    },
)
describe_pass(
    "drop-wraparound",
    "index check stayed",
    tidies=True,
    done={"never-negative": "the number is never negative, so the code for that case is removed"},
    left={
        "may-be-negative": Left(
            "the index may be negative, and then counts from the end", "index with an unsigned type, or test it first"
        )
    },
)
_UNCOPIED = Left(
    "that would duplicate a barrier, or too much code", "move the barrier or the long computation out of the condition"
)
describe_pass(
    "simplify-cfg",
    "branch stayed",
    tidies=True,
    done={
        "chosen-by-branch": "the branch on the same test says which value is chosen",
        "empty-block": "an empty block is removed",
        "known-branch": "the branch always goes the same way",
        "merged": "two blocks are joined",
        "threaded": "jumps straight to where the next test would lead",
        "unreachable": "removed, as it can never run",
    },
    left={"cannot-be-copied": _UNCOPIED},
)
describe_pass(
    "rotate-loops",
    "not rotated",
    tidies=True,
    done={"rotated": "the loop is tested at its end"},
    left={"cannot-be-copied": _UNCOPIED},
)
