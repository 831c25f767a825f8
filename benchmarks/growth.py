"""How time and memory grow when an input grows tenfold: `python -m benchmarks.growth`."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.shapes import SHAPES, TRIPLES
from benchmarks.speed import best_of


def growth(name, target, options, folder):
    """The factors by which processor time and peak memory grow, with the cost of starting left out."""
    commands = []
    for size in (2, options.size, 10 * options.size):
        path = Path(folder, f"{size}.ll")
        with path.open("w") as file:  # in another process, since a child's peak memory starts from its parent's
            subprocess.run(
                [sys.executable, "-m", "benchmarks.shapes", name, str(size), target], stdout=file, check=True
            )
        commands.append([options.lodestore, "opt", path, "--passes", options.passes, "--jobs", "1"])
    (_, *start), (_, *small), (_, *large) = best_of(commands, options.repeats)
    time, memory = [
        (big - base) / max(little - base, 1e-3) for base, little, big in zip(start, small, large, strict=True)
    ]
    return f"{time:.1f} / {memory:.1f} ({large[0]:.1f} s)"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--targets", nargs="+", choices=TRIPLES, default=TRIPLES)
    parser.add_argument("--passes", default="default")
    parser.add_argument("--size", type=int, default=2000, help="of the smaller input")
    parser.add_argument("--lodestore", default="lodestore", help="the installed command")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(f"| Shape | {' | '.join(options.targets)} |\n|---|{'---|' * len(options.targets)}")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.shapes:
            cells = [growth(name, target, options, folder) for target in options.targets]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
