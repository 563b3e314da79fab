"""Bayesian and Markov networks, and whole tables: functions that are given by their entries."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from circuitcheck.ir.variables import Variables


class Factor(NamedTuple):
    """`table` holds fractions, and has an axis for each variable of `scope`."""

    scope: tuple[int, ...]
    table: NDArray[np.object_]


class Network(NamedTuple):
    """The product of its factors."""

    variables: Variables
    factors: list[Factor]


class Tabulated(NamedTuple):
    """`table` holds fractions, and has every assignment in turn, the last variable fastest."""

    variables: Variables
    table: NDArray[np.object_]
