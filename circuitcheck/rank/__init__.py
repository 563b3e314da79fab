"""Separation rank: the rank, over the rationals, of a function's table across a cut."""
