"""Evaluation of circuits: one fold for any arithmetic, and kernels for the hot ones."""
