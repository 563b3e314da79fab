"""A decomposable circuit with no negative weight, read as a model with latent variables.

Divide each unit by its mass. A sum then chooses one child at random, and a product goes on to all
of its children. `model.py` holds that form, which `of_layers.py` and `of_scalars.py` make. The
information at each vtree node and compression both work on it.
"""
