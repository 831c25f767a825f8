"""`lodestore passes`."""

from __future__ import annotations

import argparse

from lodestore.pipeline import DEFAULT_PIPELINES, find_pass, pass_names


def run(arguments: list[str]) -> int:
    description = "List the passes and each target's default pipeline."
    argparse.ArgumentParser(prog="lodestore passes", description=description).parse_args(arguments)
    names = pass_names()
    width = max(map(len, names)) + 2
    for name in names:
        print(f"{name:<{width}}{find_pass(name).summary}")
    print("\nDefault pipelines:")
    for target, pipeline in DEFAULT_PIPELINES.items():
        print(f"  {target:<9}{','.join(pipeline)}")
    return 0
