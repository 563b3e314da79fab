"""A model's loss on rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from circuitcheck.errors import InputError
from circuitcheck.ir.samples import Samples
from circuitcheck.learn.matching import matched
from circuitcheck.learn.memory import within_memory
from circuitcheck.learn.model import Model, Rows, TractableModel, rows_at_once
from circuitcheck.learn.sequences import Sequences, as_sequences
from circuitcheck.limits import Budget, Listener, timed


@within_memory()
def evaluate(
    model: Model,
    rows: Sequences | Samples | Rows,
    *,
    time_limit: float | None = None,
    progress: Listener = None,
) -> float:
    """The negative log-likelihood, in nats a target, without dropout."""
    require_model(model)
    with timed(time_limit, progress) as budget:
        return mean_loss(model, rows_for(model, rows), budget)


def require_model(model: object) -> None:
    if not isinstance(model, Model):
        raise InputError(
            f"expected a learn.Model, not a {type(model).__name__}. "
            'For a circuit, that is learn.CircuitModule(circuit, form="softmax").'
        )


def rows_for(model: Model, rows: Sequences | Samples | Rows) -> Sequences:
    if isinstance(model, TractableModel):
        return as_sequences(matched(rows, model._variables))
    if not isinstance(rows, Samples):
        return as_sequences(rows)
    if any(map(rows.variables.labels, rows.variables)):
        raise InputError(
            f"these samples have labels, and a {type(model).__name__} knows only indices. Give it "
            "their `rows`, and see that every file numbers its labels alike."
        )
    return as_sequences(rows.rows)


def mean_loss(model: Model, rows: Sequences, budget: Budget, step: int | None = None) -> float:
    """The loss on rows, `step` of them at a time, or by default as many as suit the device."""
    parts = log_likelihood_parts(
        model,
        rows,
        step or rows_at_once(model, rows.length),
        lambda done: budget.step("scoring rows", done, len(rows)),
    )
    with torch.no_grad(), _evaluating(model):
        return -math.fsum(part.item() for part in parts) / rows.targets


@contextmanager
def _evaluating(model: Model) -> Iterator[None]:
    was_training = model.training
    model.eval()
    try:
        yield
    finally:
        model.train(was_training)


def log_likelihood_parts(
    model: Model, rows: Sequences, step: int, report: Callable[[int], None]
) -> Iterator[Tensor]:
    """The log-likelihood, in pieces of `step` rows. `report` is told the rows done."""
    for start in range(0, len(rows), step):
        report(start)
        part = rows[start : start + step]
        yield model.log_prob(part.tokens, part.first).sum(dtype=torch.float64)
