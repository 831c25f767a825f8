"""Words for stepped pointers and addressing modes."""

from lodestore.report.reasons import Left, describe_pass

describe_pass(
    "loop-reduce",
    "kept its address arithmetic",
    on_loops=True,
    tidies=True,
    done={"stepped": "addresses advance by a step, in place of being worked out in each iteration"},
    left={
        "already-cheapest": Left("no other choice of counters takes fewer instructions", "nothing needs changing"),
        "index-may-wrap": Left(
            "an index is narrower than an address and may wrap round",
            "give the index a signed type, or size_t",
            "keep the index in int64",
        ),
        "several-back-edges": Left("more than one branch starts the next iteration", "run simplify-cfg first"),
        "no-place-for-steps": Left(
            "an exception handler or a computed goto leaves no place for new code",
            "move the loop into a function of its own",
        ),
        "too-many-strides": Left(
            "the loop has too many unrelated addresses to weigh", "split the loop, or unroll less"
        ),
        "outside-deep-nest": Left("only the four innermost levels of a nest are reduced", "nothing needs changing"),
    },
)
describe_pass(
    "address-modes",
    "kept its form",
    tidies=True,
    done={
        "offset-folded": "the constant part of the address is added by the access itself",
        "address-beside-access": "the address is worked out beside the access, which can absorb it",
        "load-beside-user": "the load stands beside its only user, which can read memory itself",
    },
    left={
        "base-must-stay-inside": Left(
            "a generic address picks its memory by the base register, so no constant can be split off",
            "run infer-address-spaces first, or give the pointer its address space",
        ),
        "offset-out-of-range": Left(
            "the constant part of the address is more than the instruction can hold",
            "keep fields that are used together close to each other",
        ),
        "write-before-user": Left(
            "memory may change between the load and its user", "read the value just where it is needed"
        ),
    },
)
