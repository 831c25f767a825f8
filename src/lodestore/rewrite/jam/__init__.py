"""Emitting a loop that runs several iterations of another together."""
