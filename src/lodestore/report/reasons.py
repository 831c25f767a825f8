"""The passes' reason codes in plain words. Ours are in `words/`, where every file is read; users add their own."""

from __future__ import annotations

import functools
import pkgutil
from collections.abc import Mapping
from importlib import import_module
from typing import Final, NamedTuple

from lodestore.ir import UsageError
from lodestore.report import words


class Left(NamedTuple):
    """Why something was left alone, and what the user can change. `python` is the advice for Numba, if other."""

    message: str
    advice: str
    python: str = ""


class Vocabulary(NamedTuple):
    outcome: str
    done: Mapping[str, str]
    left: Mapping[str, Left]
    tidies: bool = False
    on_loops: bool = False


_VOCABULARIES: Final[dict[str, Vocabulary]] = {}


def describe_pass(
    name: str,
    outcome: str,
    *,
    done: Mapping[str, str] | None = None,
    left: Mapping[str, Left] | None = None,
    tidies: bool = False,
    on_loops: bool = False,
) -> None:
    """Give `explain` the words for a pass's reason codes: `done` for `cx.attempt`, `left` for `cx.missed`.

    `outcome` says what a refusal means, as in "stayed generic". A code that is not given here takes the words that
    another pass has for it. If the pass `tidies`, its rewrites of anything but an access are counted, not listed.
    One that works `on_loops` has its remarks about other instructions of a loop listed with the nest.
    """
    for code, why in (left or {}).items():
        if not isinstance(why, Left):
            raise UsageError(f"the words for '{code}' must be Left(message, advice), not {type(why)}")
    _VOCABULARIES[name] = Vocabulary(outcome, done or {}, left or {}, tidies, on_loops)


@functools.cache
def vocabularies() -> Mapping[str, Vocabulary]:
    """By the name of the pass."""
    for file in pkgutil.iter_modules(words.__path__):
        import_module(f"{words.__name__}.{file.name}")
    return _VOCABULARIES


def vocabulary(pass_name: str) -> Vocabulary:
    return vocabularies().get(pass_name) or Vocabulary(f"left by {pass_name}", {}, {})


class Words(NamedTuple):
    outcome: str
    message: str
    advice: str


def word(pass_name: str, reason: str, applied: bool, detail: str, language: str) -> Words:
    """A code that has no words, as from a user's pass, is read as words."""
    own, plain = vocabulary(pass_name), reason.replace("-", " ")
    known = [own, *vocabularies().values()]
    ending = f"; {detail}" if detail else ""
    if applied:
        message = next((each.done[reason] for each in known if reason in each.done), f"{plain}, by {pass_name}")
        return Words("done", message + ending, "")
    left = next((each.left[reason] for each in known if reason in each.left), Left(plain, ""))
    return Words(own.outcome, left.message + ending, (language == "python" and left.python) or left.advice)
