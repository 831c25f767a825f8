"""Plain words for the passes that reorder loop nests."""

from typing import Final

from lodestore.report.reasons import Left, describe_pass

_LEFT: Final = {
    "carried-dependence": Left(
        "an iteration may read or overwrite what an earlier one has yet to finish with",
        "write the results to an array that the nest does not read",
    ),
    "carried-value": Left(
        "a value passes from one iteration to the next through the inner loops, and must keep its order",
        "give each iteration a sum of its own, and add that to the total after the inner loop",
    ),
    "early-exit": Left(
        "the loop, or one inside it, can end early",
        "replace break and return with a flag, if few iterations are saved",
    ),
    "loop-shape": Left(
        "its control flow is not that of nested counted loops and two-way branches",
        "use plain for loops and if statements, and run the pass on IR that has been through -O1",
        "use range loops and if statements",
    ),
    "no-gain": Left("running iterations together would not be faster", "nothing to do"),
    "no-vector-form": Left(
        "an operation in the loop cannot be done in vector lanes",
        "move it out of the condition, or out of the nest",
    ),
    "not-countable": Left("its number of iterations is not known when it starts", "compute the bound before the loop"),
    "side-effect": Left(
        "the nest calls something that may have an effect",
        "make the function inlinable or const; for sqrt and the like, compile with -fno-math-errno",
        "allocate arrays before the nest, and index rows instead of slicing them",
    ),
    "store-before-exit": Left(
        "the loop can be left after an inner loop has stored, which later iterations must not have done by then",
        "keep the running value in a local variable, and store it last",
        "keep the running value in a local variable, or pass error_model='numpy' if a divisor is never zero",
    ),
    "uneven-inner-loop": Left(
        "an inner loop's length depends on the data", "nothing to do, unless the lengths can be made equal"
    ),
    "unknown-extent": Left(
        "the loop can be left early, and the accesses of later iterations are not known to be valid",
        "check for errors before the nest or after it",
        "pass error_model='numpy' if a divisor is never zero",
    ),
}

describe_pass(
    "jam-loops",
    "runs one iteration at a time",
    on_loops=True,
    done={
        "lanes": "runs several iterations together, as the lanes of vectors",
        "rows": "runs several iterations together, sharing the inner loops",
        "tile": "runs as a tile held in registers",
    },
    left=_LEFT,
)

describe_pass(
    "forward-stores",
    "stayed in the loop",
    done={"carried-in-register": "taken from the previous iteration's store, in a register"},
    left={},
)

describe_pass(
    "slide-loads",
    "loads each neighbour",
    on_loops=True,
    done={"shuffled": "loads each vector once, and makes its neighbours by shuffles"},
    left={},
)

describe_pass("allow-allocation", "was left alone", done={}, left={})

describe_pass(
    "interchange-loops",
    "keeps its place in the nest",
    on_loops=True,
    done={
        "along-rows": "moved inside the other loops, so that the nest walks along rows",
        "sum-innermost": "moved inside the other loops, so that its sum stays in a register",
        "product": "moved inside the other loops, so that the matrix product can be tiled",
    },
    left=_LEFT
    | {
        "imperfect-nest": Left(
            "there is work between it and the innermost loop that cannot move with it",
            "give that work a loop of its own, before or after the nest",
        )
    },
)

describe_pass(
    "fuse-loops",
    "finishes before the next loop starts",
    on_loops=True,
    done={"fused": "takes turns with the loops after it on large arrays, a few rows at a time"},
    left={
        "carried-dependence": Left(
            "a later loop needs results that lie far ahead, or walks the array another way",
            "let all the loops walk the rows in the same order",
        ),
    },
)
