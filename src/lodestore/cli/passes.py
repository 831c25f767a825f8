"""`lodestore passes`."""

from __future__ import annotations

from lodestore.catalog import find_pass, pass_names
from lodestore.cli import options as common
from lodestore.ir import UsageError
from lodestore.pipeline import DEFAULT_PIPELINES, EXTENSIONS


def run(arguments: list[str]) -> int:
    parser = common.new_parser("passes", "List the passes and each target's default pipeline.")
    common.load_plugins(parser.parse_args(arguments))
    names = pass_names()
    width = max(map(len, names), default=0) + 2
    for name in names:
        print(f"{name:<{width}}{_summary(name)}")
    print("\nDefault pipelines:")
    for target, pipeline in DEFAULT_PIPELINES.items():
        print(f"  {target:<9}{','.join(pipeline + EXTENSIONS)}")
    return 0


def _summary(name: str) -> str:
    try:
        return find_pass(name).summary
    except UsageError as error:  # one broken package should not hide the other passes
        return f"({error})"
