"""Words for the passes on address spaces and read-only memory."""

from lodestore.report.reasons import Left, describe_pass

_BRANCH = "branch around the accesses instead of choosing the pointer"
_NOTHING = "nothing to change: the access is as cheap as it can be there"

describe_pass(
    "infer-address-spaces",
    "stayed generic",
    tidies=True,
    done={
        "known-answer": "the test of the address space is answered at compile time",
        "known-space": "uses its own address space",
        "round-trip": "a cast to the generic space and back is removed",
        "same-space": "compares the pointers in their own space",
        "tested-space": "relies on the program's own test of the address space",
    },
    left={
        "mixed-spaces": Left("which memory it reaches is decided at run time", _BRANCH),
        "no-such-access": Left(
            "its own address space does not have this kind of access", "keep the variable in global or shared memory"
        ),
        "no-volatile-form": Left("it is volatile", "use an atomic or a barrier instead of volatile"),
        "unknown-space": Left(
            "its address space cannot be traced",
            "make the function static if only this file calls it, or assert the space: __builtin_assume(__isGlobal(p))",
            "pass the array to the kernel as an argument of its own",
        ),
    },
)
describe_pass(
    "mark-readonly-load",
    "stayed writable",
    done={
        "constant-space": "marked read-only, as it reads constant memory",
        "read-only-source": "marked read-only, as nothing writes its memory while the kernel runs",
    },
    left={
        "may-alias": Left(
            "another pointer may write the same memory",
            "if none does, declare the argument __restrict__",
            "pass arrays that do not overlap, and write none that is also read",
        ),
        "not-a-kernel": Left("the function is not a kernel", "let it be inlined: make it static and drop noinline"),
        "not-global": Left("only global memory has a read-only cache", _NOTHING),
        "unknown-source": Left(
            "its pointer was loaded or computed, so what else reaches that memory is not known",
            "pass the pointer to the kernel as an argument of its own, const and __restrict__",
            "pass the array to the kernel as an argument of its own",
        ),
        "writable-global": Left("the variable may be written", "declare it const or __constant__"),
        "written": Left("the kernel also writes this memory", "read from one buffer and write to another"),
    },
)
describe_pass(
    "propagate-address-spaces",
    "stayed generic",
    tidies=True,
    done={"known-argument": "every caller passes a pointer into the same space"},
)
describe_pass(
    "specialize-calls",
    "stayed generic",
    done={"specialized": "calls a copy of the function that knows the spaces of these arguments"},
    left={
        "out-of-budget": Left(
            "the function has been copied too often", "split it, or call it with fewer mixtures of spaces"
        )
    },
)
describe_pass(
    "promote-arguments",
    "structure stayed in memory",
    done={"context-struct": "the fields are passed as arguments, instead of a pointer to the structure"},
    left={"not-profitable": Left("passing the fields one by one would not pay", "pass only those that it needs")},
)
describe_pass(
    "promote-out-arguments",
    "structure stayed in memory",
    done={"returned-fields": "the fields are passed and returned, instead of changed through a pointer"},
    left={"not-profitable": Left("passing the fields one by one would not pay", "pass only those that it needs")},
)
describe_pass(
    "expand-pointer-tables",
    "table stayed in memory",
    done={
        "shared-addresses": "the table of shared addresses is filled in by the kernel",
        "small-table": "chooses among the table's entries, so that their spaces are known",
    },
    left={
        "escapes": Left("the table's address is passed on or stored", "fill the table in inside the kernel"),
        "not-profitable": Left("choosing would cost more than the load", "store offsets from one base, not pointers"),
    },
)
describe_pass(
    "version-address-spaces",
    "stayed generic",
    done={"tested-space": "the pointer's space is tested once, and each space has its own copy of the code"},
    left={
        "not-profitable": Left("testing its space would not pay", _BRANCH),
        "untestable-space": Left("its space cannot be tested at run time", _BRANCH),
    },
)
describe_pass(
    "resolve-indirect-calls",
    "stayed indirect",
    done={"known-callees": "chooses among direct calls, so that the spaces of its arguments are known there"},
    left={
        "unknown-callee": Left(
            "it may reach any function, or too many", "use a switch, a template or a constant table of functions"
        ),
        "no-debug-location": Left(
            "it has no source line, which LLVM demands of a direct call", "compile without debug information"
        ),
    },
)
