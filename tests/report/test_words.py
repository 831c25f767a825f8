"""Every reason that a pass gives has plain words in `report/words/`, and every refusal has advice."""

import ast
import re

import pytest

import lodestore
from lodestore.catalog import shipped_names
from lodestore.report import Left, describe_pass, reasons
from tests.support import ROOT

SOURCE = ROOT / "src" / "lodestore"
#: Strings in the passes' code that look like a reason, and are not.
NOT_REASONS = {"alias-tags", "gen-lto", "numba-cuda", "numba-cuda-mlir"}
HINT = "give these their words with describe_pass, in a file of src/lodestore/report/words/"


def ours():
    names = {*shipped_names(), "no-alias", "keep-fusion"}
    return {name: each for name, each in reasons.vocabularies().items() if name in names}


def codes(applied):
    return {code for each in ours().values() for code in (each.done if applied else each.left)}


def trees():
    folders = ("analysis", "rewrite", "passes", "numba_cuda")
    return [ast.parse(path.read_text()) for folder in folders for path in (SOURCE / folder).rglob("*.py")]


def strings(node):
    return {each.value for each in ast.walk(node) if isinstance(each, ast.Constant) and isinstance(each.value, str)}


def literal_choices(node):
    if isinstance(node, ast.IfExp):
        return literal_choices(node.body) | literal_choices(node.orelse)
    return {node.value} if isinstance(node, ast.Constant) else set()


def test_every_pass_is_described():
    assert not set(shipped_names()) - set(ours()), HINT


def test_every_code_in_the_source_has_words():
    lacking, known = set(), codes(True) | codes(False) | set(ours()) | NOT_REASONS
    for tree in trees():
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("attempt", "missed") and node.args[1:]:
                lacking |= literal_choices(node.args[1]) - codes(node.func.attr == "attempt")
        # Many codes reach the gate through a variable.
        lacking |= {text for text in strings(tree) - known if re.fullmatch(r"[a-z]{2,}(-[a-z]+)+", text)}
    assert not lacking, f"{HINT}, or add them to NOT_REASONS"


def test_every_remark_on_the_file_tests_has_words():
    lacking, known = set(), {applied: codes(applied) for applied in (False, True)}
    for path in (ROOT / "tests" / "files").glob("*/*.ll"):
        if path.parent.name in ours():
            remarks = lodestore.optimize(lodestore.load(path), path.parent.name).remarks
            lacking |= {(each.pass_name, each.reason) for each in remarks if each.reason not in known[each.applied]}
    assert not lacking, HINT


def test_every_refusal_has_advice_and_no_words_hold_a_code():
    for name, each in ours().items():
        for code, left in each.left.items():
            assert left.advice and not left.advice.endswith("."), f"{name}: {code}"
        for code, message in [*each.done.items(), *[(code, left.message) for code, left in each.left.items()]]:
            assert " " in message and not message.endswith("."), f"{name}: {code}"


def test_a_users_pass_may_have_words_or_none():
    assert reasons.word("mine", "too-odd", False, "", "c") == ("left by mine", "too odd", "")
    describe_pass("worded", "stayed odd", left={"too-odd": Left("it is odd", "add one", "add 1")})
    assert reasons.word("worded", "too-odd", False, "3", "c") == ("stayed odd", "it is odd; 3", "add one")
    assert reasons.word("worded", "too-odd", False, "", "python").advice == "add 1"
    with pytest.raises(lodestore.UsageError, match="must be Left"):
        describe_pass("worded", "stayed odd", left={"too-odd": "it is odd"})
