"""A seeded slice of the nest fuzzer, and proof that it would notice a wrong pass."""

import collections
import re

import pytest

pytest.importorskip("numba")

import lodestore
from harness.nests import compare


def test_generated_nests_match_stock_numba():
    counts = collections.Counter()
    for seed in range(14):
        verdict = compare.check(seed, case_count=40)
        assert verdict.failure is None, f"python -m harness.nests --seed {seed} --count 1"
        counts += verdict.counts
    assert counts["kernels"] == 14


def test_the_fuzzer_catches_an_unguarded_noalias(monkeypatch):
    parse = lodestore.parse

    def promise_no_overlap(text):
        return parse(
            re.sub(r"^define .*", lambda line: re.sub(r"(%arg\.\w\.4\b)", r"noalias \1", line[0]), text, flags=re.M)
        )

    monkeypatch.setattr(lodestore, "parse", promise_no_overlap)
    assert any(compare.check(seed, case_count=40).failure for seed in range(8))
