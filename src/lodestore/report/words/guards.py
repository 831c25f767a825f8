"""Plain words for the passes that guard code and keep values in registers."""

from lodestore.report.reasons import Left, describe_pass

describe_pass(
    "form-selects", "stayed a branch", tidies=True, done={"selected": "turned into a choice without a branch"}
)

describe_pass(
    "blend-stores",
    "may become a masked store",
    done={
        "blended": "kept from becoming a masked store",
        "kept-scalar": "kept scalar, as its store has no masked form",
    },
    left={},
)

describe_pass(
    "drop-reference-counts",
    "kept its reference counting",
    on_loops=True,
    done={"counts-cancel": "freed from counting references to arrays that outlive it"},
    left={},
)

describe_pass(
    "forward-temporaries",
    "stayed an array",
    done={"computed-where-read": "never allocated: each element is computed where it is read"},
    left={},
)

describe_pass(
    "stack-temporaries", "stayed on the heap", done={"on-stack": "kept on the stack when it is small"}, left={}
)

describe_pass(
    "version-array-expressions",
    "got no copy for operands that are not broadcast",
    on_loops=True,
    done={"guarded": "given a faster copy for operands that are not broadcast and do not overlap the result"},
)

describe_pass(
    "version-loops",
    "got no overlap check",
    on_loops=True,
    done={"guarded": "given a faster copy, chosen by a test before the loop"},
    left={
        "cannot-copy": Left(
            "the loop holds something that must not be copied, such as a barrier or an exception edge",
            "move the arithmetic into an inner loop of its own",
        ),
        "ring-index": Left(
            "an index wraps within a few bits, and LLVM can vectorize such a loop wrongly once it is free of overlap",
            "run the part before the wrap and the part after it as two loops",
        ),
        "guard-costs-more": Left(
            "the test would cost more than it saves", "nothing to do, unless the loop is longer than it looks"
        ),
        "unbounded-index": Left(
            "no test made beforehand can bound an index",
            "declare the pointers __restrict__ if they never overlap",
            "give index arrays an unsigned type, and keep sums in local variables",
        ),
    },
)

describe_pass(
    "split-loops",
    "was not split",
    on_loops=True,
    done={
        "interior": "split, so that the interior runs without the tests for the boundary",
        "split-at-store": "split where it overwrites a value that it keeps reading",
    },
    left={},
)

describe_pass(
    "separate-rows",
    "was not guarded",
    on_loops=True,
    done={"rows-apart": "given a copy that can be vectorized, for when its rows do not overlap"},
    left={},
)

describe_pass(
    "version-kernels",
    "stayed writable",
    done={"guarded-launch": "read-only in a copy of the kernel, chosen by a test of the launch's addresses"},
    left={
        "may-be-signalled": Left(
            "the kernel may write through a call, or wait for memory that the host or another launch writes",
            "declare the pointers that are only read const __restrict__",
        )
    },
)

describe_pass(
    "promote-scalars",
    "stayed in the loop",
    on_loops=True,
    done={"kept-in-register": "kept in a register while the loop runs", "hoisted-load": "loaded once, before the loop"},
    left={
        "tangled-loops": Left(
            "the function jumps into the middle of a loop, or nests loops more than 32 deep",
            "move that part to a function of its own",
        ),
        "may-not-return": Left(
            "a call in the loop may throw or never return, and memory must be up to date by then",
            "keep the value in a local variable, and store it after the loop",
        ),
        "may-not-run": Left(
            "the loop may never access this address, so it is not safe to load beforehand",
            "load it into a local variable before the loop",
        ),
        "unusual-edge": Left(
            "the loop is entered or left by an exception edge or an indirect branch",
            "keep the value in a local variable",
        ),
    },
)
