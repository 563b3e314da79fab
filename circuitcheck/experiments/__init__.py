"""The experiments of "The Expressivity Boundary of Probabilistic Circuits"."""
