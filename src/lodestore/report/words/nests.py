"""Plain words for the passes that reorder loop nests."""

from lodestore.report.reasons import Left, describe_pass

describe_pass(
    "jam-loops",
    "runs one iteration at a time",
    on_loops=True,
    done={
        "lanes": "runs several iterations together, as the lanes of vectors",
        "rows": "runs several iterations together, sharing the inner loops",
        "tile": "runs as a tile held in registers",
    },
    left={
        "carried-dependence": Left(
            "an iteration may read or overwrite what an earlier one has yet to finish with",
            "Write the results to an array that the nest does not read.",
        ),
        "carried-value": Left(
            "a value passes from one iteration to the next through the inner loops, and must keep its order",
            "Give each iteration a sum of its own, and add that to the total after the inner loop.",
        ),
        "early-exit": Left(
            "the loop, or one inside it, can end early",
            "Replace break and return with a flag, if few iterations are saved.",
        ),
        "loop-shape": Left(
            "its control flow is not that of nested counted loops and two-way branches",
            "Use plain for loops and if statements, and run the pass on IR that has been through -O1.",
            "Use range loops and if statements.",
        ),
        "no-gain": Left("running iterations together would not be faster", "Nothing to do."),
        "no-vector-form": Left(
            "an operation in the loop cannot be done in vector lanes",
            "Move it out of the condition, or out of the nest.",
        ),
        "not-countable": Left(
            "its number of iterations is not known when it starts", "Compute the bound before the loop."
        ),
        "side-effect": Left(
            "the nest calls something that may have an effect",
            "Make the function inlinable or const; for sqrt and the like, compile with -fno-math-errno.",
            "Allocate arrays before the nest, and index rows instead of slicing them.",
        ),
        "store-before-exit": Left(
            "the loop can raise an error after a store that could not be taken back",
            "Keep the running value in a local variable, and store it last.",
            "Keep the running value in a local variable, or pass error_model='numpy' if a divisor is never zero.",
        ),
        "uneven-inner-loop": Left(
            "an inner loop's length depends on the data", "Nothing to do, unless the lengths can be made equal."
        ),
        "unknown-extent": Left(
            "the loop can be left early, and the accesses of later iterations are not known to be valid",
            "Check for errors before the nest or after it.",
            "Pass error_model='numpy' if a divisor is never zero.",
        ),
    },
)

describe_pass(
    "forward-stores",
    "stayed in the loop",
    done={"carried-in-register": "taken from the previous iteration's store, in a register"},
    left={},
)
