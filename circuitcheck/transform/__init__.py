"""Circuits from circuits. Each function says what it needs and what it keeps.

All of them work on symbolic weights unless they say otherwise, and their results can be
transformed again. Named cuts and the vtree are carried along where they still make sense.
"""

from circuitcheck.transform.cleaning import simplify
from circuitcheck.transform.combining import mix, rename
from circuitcheck.transform.products import multiply, square
from circuitcheck.transform.restriction import condition, marginalise
from circuitcheck.transform.reweighting import normalise, substitute, support
from circuitcheck.transform.smoothing import smooth
from circuitcheck.transform.splitting import binarise

__all__ = [
    "binarise",
    "condition",
    "marginalise",
    "mix",
    "multiply",
    "normalise",
    "rename",
    "simplify",
    "smooth",
    "square",
    "substitute",
    "support",
]
