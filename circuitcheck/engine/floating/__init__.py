"""Float64 evaluation in which every value carries an exponent of its own.

Nothing underflows or overflows, zero stays exactly zero, and signs are kept.
"""
