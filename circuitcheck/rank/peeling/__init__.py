"""Bounds on ranks that are too large for any matrix. docs/peeling.md has the arguments.

| File | Job |
|---|---|
| `tree`, `scalar_tree`, `terms` | Write the circuit as a tree of matrices, or as a sum of such |
| `tree_cut`, `spans` | The upper bound: the tree's min-cut, with proved ranks as capacities |
| `rule`, `cores` | The two kinds of state that a subtree can be reduced to |
| `tensors`, `machine` | The steps of a pass up the tree, which gives the lower bound |
| `plan`, `options`, `rehearsal`, `lossless` | Which steps to take |
| `tree_search`, `search` | Rounds with ever larger cores, for one tree and for a sum |
| `evidence` | What goes into a certificate |

They are imported late, since most small jobs need none of them.
"""

from circuitcheck.limits import MAX_CORE_CELLS

QUICK_ROUNDS = (0, 1 << 16)
"""The most entries of a core in each round. The first has no cores."""
LONG_ROUNDS = (1 << 18, 1 << 20, 1 << 22, 1 << 24, MAX_CORE_CELLS)

LAYER_CUT = "the min-cut through its layers"
