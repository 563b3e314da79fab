"""One schedule for every arithmetic.

A circuit is lowered to a program for one cut (`lower`), shortened by a backward pass where it is
linear in one side (`adjoints`), and laid out on tapes with buffers that are reused (`schedule`).
"""
