"""The Expressivity Boundary of Probabilistic Circuits: A Comparison with Large Language Models."""
