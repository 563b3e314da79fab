"""Giving up the light assignments of a deterministic circuit, and counting what that costs."""
