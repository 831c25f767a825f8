"""A seeded slice of the nest fuzzer, and proof that it would notice a wrong pass."""

import collections
import re

import numpy as np
import pytest

pytest.importorskip("numba")

import numba

import lodestore
import lodestore.numba
from harness.nests import compare, temporaries


def test_generated_nests_match_stock_numba():
    counts = collections.Counter()
    for seed in range(14):
        verdict = compare.check(seed, case_count=40)
        assert verdict.failure is None, f"python -m harness.nests --seed {seed} --count 1"
        counts += verdict.counts
    assert counts["kernels"] == 14


def test_generated_temporaries_match_stock_numba():
    counts = collections.Counter()
    for seed in range(40, 47):
        verdict = compare.check(seed, 20, temporaries.generate)
        assert verdict.failure is None, f"python -m harness.nests --kind temporaries --seed {seed} --count 1"
        counts += verdict.counts
    assert {"counts-cancel", "computed-where-read", "on-stack"} <= set(counts)


def test_the_fuzzer_catches_a_leak(monkeypatch):
    parse = lodestore.parse
    monkeypatch.setattr(lodestore, "parse", lambda text: parse(re.sub(r".*call void @NRT_decref.*\n", "", text)))
    assert "leaked" in compare.check(40, 20, temporaries.generate).failure


def test_the_fuzzer_catches_an_unguarded_noalias(monkeypatch):
    parse = lodestore.parse

    def promise_no_overlap(text):
        return parse(
            re.sub(r"^define .*", lambda line: re.sub(r"(%arg\.\w\.4\b)", r"noalias \1", line[0]), text, flags=re.M)
        )

    monkeypatch.setattr(lodestore, "parse", promise_no_overlap)
    assert any(compare.check(seed, case_count=40).failure for seed in range(8))


def test_conversions_and_shifts_out_of_range_give_what_stock_numba_does():
    def column_sums(image, small, signed, unsigned, shifted):
        for j in range(image.shape[1]):
            total = 0.0
            for k in range(image.shape[0]):
                total += image[k, j]
            small[j] = total
            signed[j] = total * 100
            unsigned[j] = total
            shifted[j] = (j << int(total)) + (-j >> int(total))

    def results(kernel):
        outputs = [np.zeros(50, dtype) for dtype in (np.uint8, np.int16, np.uint32, np.int64)]
        kernel(np.random.default_rng(0).normal(0, 200, (9, 50)), *outputs)
        return [output.tolist() for output in outputs]

    assert results(lodestore.numba.njit(column_sums)) == results(numba.njit(column_sums))
