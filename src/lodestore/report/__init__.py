"""Explaining a run of the passes: what became of each access and loop nest, as text, JSON or HTML."""

from lodestore.report.explanation import Explanation, explain
from lodestore.report.reasons import Left, describe_pass

__all__ = ["Explanation", "Left", "describe_pass", "explain"]
