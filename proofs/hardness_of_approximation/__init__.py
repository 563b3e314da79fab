"""On the Hardness of Approximating Distributions with Tractable Probabilistic Models.

TV is total variation, MC a model count, and logarithms are natural. The entries after Appendix
A.3.3 are not the paper's claims. They are ours: a construction that mends Section 4, two floors on
the error of a model of low rank, and figures for Sauerhoff's function.
"""
