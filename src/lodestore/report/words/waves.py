"""Plain words for `skew-loops`. Its other reasons are those of `jam-loops`."""

from lodestore.report.reasons import Left, describe_pass

describe_pass(
    "skew-loops",
    "is not run as a wavefront",
    on_loops=True,
    done={"wavefront": "runs several rows together as the lanes of vectors, each a few columns behind the last"},
    left={
        "irregular-table": Left(
            "the inner loop does not store to each element of a row in turn",
            "make the inner loop walk along the last dimension, and store in every branch",
        ),
        "uneven-inner-loop": Left("its rows differ in length", "nothing to do, unless the lengths can be made equal"),
    },
)
