"""Finds temporaries that mypyc frees on a path that never made them: `python -m harness.temporaries build/ops.txt`.

mypyc 2.5 does so in `x if a and f().final_attribute else y`, and the compiled package then crashes. Give the
condition or the attribute a name first.
"""

import re
import sys
from pathlib import Path

_FUNCTION = re.compile(r"^def ([^(]+)\(", re.MULTILINE)
_LABEL = re.compile(r"^(L\d+):", re.MULTILINE)
_MADE = re.compile(r"^    (r\d+) = ", re.MULTILINE)
_FREED = re.compile(r"^    dec_ref (r\d+)\b", re.MULTILINE)
_TARGET = re.compile(r"goto (L\d+)")


def _sections(heading, text):
    parts = heading.split(text)
    return list(zip(parts[1::2], parts[2::2], strict=True))


def _freed_unmade(body):
    blocks = dict(_sections(_LABEL, body))
    following = dict(zip(blocks, list(blocks)[1:], strict=False))
    # For each block, the temporaries that every path to it has made.
    made = {"L0": frozenset()}
    work = ["L0"]
    while work:
        label = work.pop()
        text = blocks[label]
        after = made[label].union(_MADE.findall(text))
        last = text.strip().rpartition("\n")[2].strip()
        falls_through = not last.startswith(("goto", "if ", "return", "unreachable")) and label in following
        for target in _TARGET.findall(text) + ([following[label]] if falls_through else []):
            known = made.get(target, after) & after
            if made.get(target) != known:
                made[target] = known
                work.append(target)
    return any(set(_FREED.findall(blocks[label])) - made[label] - set(_MADE.findall(blocks[label])) for label in made)


def faulty_functions(listing):
    """The names of such functions in mypyc's listing of its IR."""
    return [name for name, body in _sections(_FUNCTION, listing) if _freed_unmade(body)]


if __name__ == "__main__":
    names = faulty_functions(Path(sys.argv[1]).read_text())
    sys.exit(f"mypyc miscompiles {', '.join(names)}\n{__doc__}" if names else 0)
