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
"""
