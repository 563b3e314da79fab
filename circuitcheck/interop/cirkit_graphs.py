"""The folded graphs in which cirkit holds a compiled circuit's layers, and each layer's weights."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from circuitcheck.errors import InputError
from circuitcheck.interop.objects import Library, integers
from circuitcheck.ir.arrays import Indices

CIRKIT = Library("cirkit", "cirkit 0.3.1")
SEMIRINGS = ("SumProductSemiring", "LSESumSemiring", "ComplexLSESumSemiring")
"""These hold values in different ways, but all compute the same sums and products."""


def address_book(model: Any) -> Any:
    """The layers in order, each with where its inputs are. A last entry has the outputs."""
    if CIRKIT.name_of(type(model)) != "TorchCircuit":
        raise InputError(
            "it is not a TorchCircuit. Pass what cirkit's `compile` returns, "
            "which holds the trained weights."
        )
    return model.address_book


def gathered(entry: Any, results: list[Indices]) -> Indices:
    """A layer's inputs, by fold and input. This undoes folding."""
    (picked,) = _operands(entry, results)
    return picked


def _operands(entry: Any, results: list[Indices]) -> list[Indices]:
    operands = []
    for sources, index in zip(entry.in_module_ids, entry.in_fold_idx, strict=True):
        folds = np.concatenate([results[source] for source in sources])
        operands.append(folds[index if isinstance(index, tuple) else integers(index)])
    return operands


class Formula(NamedTuple):
    """One fold of a parameter: its value, and the class and operands of the step that gave it."""

    value: Any
    step: str | None
    operands: tuple[Formula, ...]


def formulas(parameter: Any) -> list[Formula]:
    """For each fold of a parameter."""
    book, values = parameter.address_book, list[Any]()
    results, made = list[Indices](), list[Formula]()
    for entry, (step, inputs) in zip(book, book.lookup(values), strict=True):
        operands = _operands(entry, results)
        if step is None:
            break
        values.append(step(*inputs).detach())
        results.append(np.arange(len(made), len(made) + len(values[-1])))
        for fold, value in enumerate(values[-1]):
            below = tuple(made[operand[fold]] for operand in operands)
            made.append(Formula(value, CIRKIT.name_of(type(step)), below))
    return [made[number] for number in operands[0].tolist()]
