"""The bounds that `sep-rank` prints as certain.

These are from no paper. [Width and upper bounds](../docs/bounds.md) and
[Peeling](../docs/peeling.md) describe them, and `tests/rank/` tests the program at greater length.
"""
