"""Exact answers about probabilistic circuits, with evidence."""
