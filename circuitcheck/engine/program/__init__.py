"""One schedule for every arithmetic.

A circuit is lowered to a `program` for one cut (`lower`, `lower_layers`), shortened by a backward
pass where it is linear in one side (`adjoints`), and laid out on tapes with buffers that are reused
(`schedule`). A `plan` is those three steps. The `interpreter` runs a tape in any arithmetic.

For training, `gradient` follows a program with its whole backward pass, and `waves` orders that for
PyTorch, which must compute many values in each call.
"""
