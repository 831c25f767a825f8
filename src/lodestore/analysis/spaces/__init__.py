"""Which address spaces each generic pointer can be in.

One inference serves a single function, about whose callers and callees nothing is known, and a whole module.
"""
