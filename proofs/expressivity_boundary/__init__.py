"""The Expressivity Boundary of Probabilistic Circuits: A Comparison with Large Language Models.

The notation is that of the paper's Appendices A.1 and B. The entries after Appendix D are not the
paper's claims. They are figures of ours that help in reading it.
"""
