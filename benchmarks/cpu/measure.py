"""Time several builds of one kernel on the same memory, and compare what they compute."""

import hashlib
import time

import numpy as np

# A tiny call is shorter than reading the clock, so a sample runs over this many sets of arguments.
TINY_BATCH = 100


def _copy(arguments):
    return [argument.copy() if isinstance(argument, np.ndarray) else argument for argument in arguments]


def _restore(arguments, originals):
    for argument, original in zip(arguments, originals, strict=True):
        if isinstance(argument, np.ndarray):
            argument[...] = original


def _digest(values):
    digest = hashlib.sha1()
    for value in values:
        if value is not None:
            digest.update(np.ascontiguousarray(value))
    return digest.digest()


def measure(builds, originals, batch, budget):
    """The least CPU seconds a call, and a digest of the result and every argument, for each build.

    The builds take turns until `budget` seconds are spent, each time on restored inputs.
    """
    argument_sets = [_copy(originals) for _ in range(batch)]
    calls = {variant: [bind(arguments) for arguments in argument_sets] for variant, bind in builds.items()}
    seconds = dict.fromkeys(builds, np.inf)
    digests = {}
    spent, rounds = 0.0, 0
    while spent < budget or (rounds < 3 and spent < 10 * budget):
        rounds += 1
        for variant in builds:
            before_restoring = time.thread_time()
            for arguments in argument_sets:
                _restore(arguments, originals)
            start = time.thread_time()
            for call in calls[variant]:
                result = call()
            end = time.thread_time()
            if end > start:  # a virtual machine's clock can stand still
                seconds[variant] = min(seconds[variant], (end - start) / batch)
            spent += end - before_restoring
            if variant not in digests:
                digests[variant] = _digest([result, *argument_sets[-1]])
            del result  # or the next build would pay for freeing it
    return seconds, digests
