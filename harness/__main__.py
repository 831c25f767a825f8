"""python -m harness: run programs before and after Lodestore's passes. Exit status 1 means a failure was found."""

import argparse
import os
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from harness import cases, sqlite
from harness.check import Case, Failure, Outcome, Passes, check
from lodestore.catalog import pass_names, shipped_names
from lodestore.targets import TARGETS

_SEEDED = {
    "generated": (1000, "seeded IR rich in aliasing, loops, masks and narrow types, for every target"),
    "optimized": (200, "the generated programs, after LLVM has optimized them"),
    "narrow": (100, "trees of narrow arithmetic, on all 65,536 inputs"),
    "csmith": (50, "Csmith's C programs, through clang at four levels"),
}


def _parser() -> argparse.ArgumentParser:
    scratch = Path(tempfile.gettempdir(), f"lodestore-harness-{os.getuid()}")
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument(
        "--passes",
        action="append",
        help="a,b,c; 'default' (the target's pipeline); 'each' (every pass alone); or 'random' (another list for "
        "each program). May be repeated",
    )
    common.add_argument("--target", choices=TARGETS)
    common.add_argument("--jobs", type=int, default=1)
    common.add_argument("--max-failures", type=int, default=5)
    common.add_argument("--folder", type=Path, default=scratch, help="for the cache and for failures (%(default)s)")
    common.add_argument("--clang", default="clang-22")
    parser = argparse.ArgumentParser(prog="python -m harness", description=__doc__)
    kinds = parser.add_subparsers(dest="kind", required=True)
    for name, (count, summary) in _SEEDED.items():
        seeded = kinds.add_parser(name, parents=[common], help=summary)
        seeded.add_argument("--seed", type=int, default=0, help="the first seed")
        seeded.add_argument("--count", type=int, default=count)
    traps = kinds.add_parser("traps", parents=[common], help="small programs in the manner of real miscompiles")
    traps.add_argument("--filecheck", default="FileCheck-22")
    sweep = kinds.add_parser("sweep", parents=[common], help="no valid .ll file may become invalid")
    sweep.add_argument("paths", nargs="+", type=Path, help="files or folders")
    database = kinds.add_parser("sqlite", parents=[common], help="SQLite must answer a workload as before")
    database.add_argument("source", type=Path, help="sqlite3.c, the amalgamation")
    database.add_argument("--front", default="0", choices="012s", help="clang's -O before the passes")
    database.add_argument("--back", default="0", choices="012s", help="and after them")
    return parser


def _subjects(options: argparse.Namespace) -> list[Any]:
    if options.kind in _SEEDED:
        return list(range(options.seed, options.seed + options.count))
    if options.kind == "sqlite":
        return [options.source]
    paths = options.paths if options.kind == "sweep" else [cases.TRAPS]
    return [file for path in paths for file in (sorted(path.rglob("*.ll")) if path.is_dir() else [path])]


def _case(options: argparse.Namespace, subject: Any) -> Case | None:
    target, cache = options.target, options.folder / "cache"
    match options.kind:
        case "generated":
            return cases.generated(subject, target)
        case "optimized":
            return cases.generated(subject, target, options.clang)
        case "narrow":
            return cases.narrow_tree(subject, target)
        case "csmith":
            return cases.csmith_program(subject, target, options.clang, cache)
        case "traps":
            return cases.trap(subject, options.filecheck)
        case "sweep":
            return cases.valid_file(subject, target, shutil.which("opt-14"))
    return sqlite.case(subject, options.front, options.back, target, options.clang, cache)


def pass_lists(choice: str, case_name: str) -> list[Passes]:
    if choice == "each":
        return [[name] for name in shipped_names()]
    if choice == "random":
        random, names = Random(case_name), sorted(shipped_names())
        return [random.sample(names, random.randint((len(names) + 2) // 3, len(names)))]
    return [None if choice == "default" else choice.split(",")]


def _run(options: argparse.Namespace, subject: Any) -> list[Outcome]:
    case = _case(options, subject)
    if case is None:
        return []
    return [check(case, passes) for choice in options.passes for passes in pass_lists(choice, case.name)]


def _save(failure: Failure, folder: Path) -> Path:
    folder = folder / "failures" / re.sub(r"\W+", "-", failure.case).strip("-")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in (("good.ll", failure.good), ("bad.ll", failure.bad), ("report.txt", f"{failure}\n")):
        (folder / name).write_text(text, errors="surrogateescape")
    return folder


def _report(results: Iterable[list[Outcome]], options: argparse.Namespace) -> int:
    programs = skipped = changed = failures = 0
    rewrites: Counter[str] = Counter()
    for outcomes in results:
        programs += bool(outcomes)
        skipped += not outcomes
        changed += any(any(outcome.rewrites.values()) for outcome in outcomes)
        for outcome in outcomes:
            rewrites.update(outcome.rewrites)
        if failure := next((outcome.failure for outcome in outcomes if outcome.failure), None):
            failures += 1
            print(f"{failure}\nsaved in {_save(failure, options.folder)}\n", flush=True)
            if failures >= options.max_failures:
                break
    note = f" ({skipped} files were not valid to begin with)" if skipped else ""
    print(f"{options.kind}: {programs} programs{note}, {changed} changed, {failures} failed")
    print("rewrites:", ", ".join(f"{name} {number}" for name, number in sorted(rewrites.items())) or "none")
    return int(failures > 0)


def main(arguments: list[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    options.passes = options.passes or (["default", "each"] if options.kind in ("traps", "sweep") else ["default"])
    named = {name for choice in options.passes for passes in pass_lists(choice, "") for name in passes or ()}
    if unknown := sorted(named - {"default", *pass_names()}):
        parser.error(f"unknown pass '{unknown[0]}'")
    work, subjects = partial(_run, options), _subjects(options)
    if options.jobs == 1:
        return _report(map(work, subjects), options)
    pool = ProcessPoolExecutor(options.jobs)
    try:
        return _report(pool.map(work, subjects, chunksize=10), options)
    finally:
        pool.shutdown(cancel_futures=True)


if __name__ == "__main__":
    status = main()
    print(f"CPU time: {sum(os.times()[:4]):.0f} s")
    sys.exit(status)
