"""Singular values and mutual information across a cut, and the floors that they imply."""
