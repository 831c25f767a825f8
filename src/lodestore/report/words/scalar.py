"""Words for the passes that work on stack slots, and on loads and stores that need not happen."""

from lodestore.report.reasons import Left, describe_pass

_RESTRICT = "if they never overlap, declare the pointers __restrict__; or keep the value in a local variable"
_LOCAL = "keep the value in a local variable, and write it back once"

describe_pass(
    "early-cse",
    "stayed repeated",
    tidies=True,
    done={
        "common-subexpression": "reuses the same result from earlier",
        "constant-load": "replaced by the constant that it reads",
        "folded": "replaced by a simpler value",
        "forwarded-store": "replaced by the value that was just stored there",
        "idle-store": "removed, as the memory holds that value already",
        "overwritten-store": "removed, as a later store overwrites it before it is read",
        "repeated-load": "replaced by the value that was loaded earlier",
        "unused": "removed, as its result is not used",
    },
    left={
        "call-may-write": Left(
            "a call in between may change it",
            "keep the value in a local variable; or let the callee be inlined, or declare it pure",
            _LOCAL,
        ),
        "different-shape": Left(
            "the earlier access has another type or other lanes, or is not atomic as this one is",
            "access this memory in one way throughout",
        ),
        "may-overlap": Left("another access may overlap it", _RESTRICT, _LOCAL),
        "out-of-budget": Left("the function is too large to analyse this in the time allowed", "split the function"),
        "synchronizes": Left(
            "other threads may change memory at a barrier, fence or atomic operation",
            "if they do not change this value, read it into a local variable before that",
        ),
        "volatile-or-atomic": Left(
            "it is volatile or atomic, and so must happen just as written",
            "if no other thread or device uses this memory meanwhile, make it a plain access",
        ),
    },
)
describe_pass(
    "dse",
    "stayed a store",
    done={"dead-store": "removed, as nothing reads what it writes"},
    left={"may-be-read": Left("what it writes may be read before it is overwritten", _RESTRICT, _LOCAL)},
)
describe_pass(
    "sroa",
    "stayed on the stack",
    tidies=True,
    done={
        "known-member": "uses the member directly",
        "load-before-merge": "loads from each candidate and then chooses, so that neither needs an address",
        "never-read": "removed, as the stack slot is never read",
        "never-written": "removed, as the stack slot is never written",
        "promoted-slot": "the stack slot became a register",
        "split-aggregate": "the structure is handled member by member",
        "split-slot": "the stack slot is split into its members",
    },
    left={
        "address-escapes": Left(
            "the variable's address is passed on or stored",
            "pass it by value, let the callee be inlined, or hand out the address of a copy",
            "use scalars or a tuple instead of an array that is passed on",
        ),
        "address-merged": Left(
            "the variable's address is one of several that a pointer may hold", "choose between values, not addresses"
        ),
        "mixed-types": Left("the variable is accessed in pieces that overlap", "read and write it as one type"),
        "too-large": Left("the variable has too many parts for registers", "make it smaller, or split it"),
        "variable-index": Left(
            "the array is indexed by a value that is known only at run time",
            "give the loop a constant bound and unroll it, or use separate variables",
            "use separate variables",
        ),
    },
)
