"""Words for the steps that only numba-cuda's kernels go through."""

from lodestore.report.reasons import Left, describe_pass

describe_pass(
    "no-alias",
    "may still overlap",
    done={"checked-at-launch": "each launch checks that the arrays do not overlap, and the faster build relies on it"},
)
describe_pass(
    "keep-fusion",
    "optimized less",
    left={
        "fused-differently": Left(
            "NVIDIA's compiler would fuse other multiplications and additions, which changes the last bits",
            "pass fastmath=True if that is acceptable",
        )
    },
)
