"""The passes: `a-b` lives in `a_b.py`, and none imports another."""
