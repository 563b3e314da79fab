"""A smaller circuit, with a certain bound on its total variation from the original.

The result is a *quotient* of the original: each unit that is kept is sent to one unit of the
result. Heuristics choose the quotient, and none of them need be right, since `bound.py` works out
the bound afterwards from the weights that were really written. See docs/compression.md.

| File | Job |
|---|---|
| `compressing.py`, `results.py` | `compress`: its arguments, and its result |
| `compressor.py` | Chooses among the results of the searches |
| `search.py` | Tries quotients until one meets the width or the budget |
| `quotient.py` | Which units must be merged alike, and where each unit is sent |
| `repeats.py` | Merges the repeated units of layers, exactly |
| `clustering.py` | Chooses the units to merge |
| `row_flows.py` | The flows of rows of data |
| `source.py`, `layered.py`, `scalar.py` | Write a quotient as a circuit of either form |
| `bound.py` | The bound |
"""
