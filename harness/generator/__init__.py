"""Seeded generators of IR. They write text and share no code with the optimizer."""
