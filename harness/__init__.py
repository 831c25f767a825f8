"""Differential testing for Lodestore: run programs before and after its passes. See docs/testing.md."""
