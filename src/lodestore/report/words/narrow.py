"""Words for the promotion of narrow integers."""

from lodestore.report.reasons import Left, describe_pass

_WIDER = "keep the running values in int or unsigned, and narrow them only when they are stored"

describe_pass(
    "type-promotion",
    "stayed narrow",
    tidies=True,
    done={
        "counts-to-limit": "the narrow counter is compared with its last value",
        "feedback-as-mask": "a shift register's feedback is applied with a mask, not a choice",
        "fewer-extensions": "narrow arithmetic is done at the register's width, which saves extensions",
    },
    left={
        "left-to-back-end": Left("LLVM's back end widens this loop itself", "nothing needs to change"),
        "no-place-for-cast": Left("there is no place to put a conversion", _WIDER),
        "not-profitable": Left("working at the register's width would not pay", _WIDER),
    },
)
