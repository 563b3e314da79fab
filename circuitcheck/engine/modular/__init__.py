"""The matrix of a circuit across a cut, and its rank, modulo a prime.

A circuit is lowered to a `program` for one cut, shortened by `adjoints` where it is linear in one
side, and scheduled onto `tapes`. `matrix` runs the tapes, in NumPy or in the `kernels`, and
`elimination` ranks the result. `spreading` sends the long parts of a matrix to a cluster.
"""
