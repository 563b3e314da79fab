from hypothesis import strategies as st

LARGEST = 2**50 - 27
SMALLEST = 2**49 + 69
PRIMES = [LARGEST, SMALLEST, 2**31 - 1, 101]


def extreme_residues(prime):
    """Residues in the kernels' form, and often the largest that it allows."""
    edge = (prime + 1) // 2
    return st.sampled_from([edge, -edge, edge - 1, 1 - edge, 0, 1, -1]) | st.integers(-edge, edge)
