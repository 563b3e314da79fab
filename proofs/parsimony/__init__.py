"""Parsimony and the rank of a flattening matrix.

By Jandre Snyman, Colin Fox and David Bryant, <https://arxiv.org/abs/2111.14961>. It is about models
of evolution on a tree, which are circuits of Hadamard layers, and its flattening is our matrix
across a cut. We read only its abstract, which also credits an earlier, equivalent result to
Casanellas and Fernández-Sánchez. The premises below are therefore ours, and so is the second entry.
"""
