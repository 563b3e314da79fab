"""The training loop: batches, early stopping, and checkpoints that resume where they left off."""

from __future__ import annotations

import dataclasses
import math
import signal
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from circuitcheck.errors import DivergedError, InputError
from circuitcheck.formats.files import PathLike, require_writable
from circuitcheck.learn import checkpoints
from circuitcheck.learn.model import Model, Rows, rows_at_once, seeded
from circuitcheck.learn.optimisers import stepper
from circuitcheck.learn.recipes import EM, Recipe, describe
from circuitcheck.learn.sequences import Sequences, as_sequences, digest
from circuitcheck.limits import Budget, Listener, OutOfTime, timed
from circuitcheck.seeds import chosen_seed

CHECKPOINT_SECONDS = 30.0


@dataclass(frozen=True)
class TrainingResult:
    """Losses are in nats a target, and there is one for each epoch."""

    train_losses: tuple[float, ...]
    """The mean over an epoch's batches, each before its step."""
    valid_losses: tuple[float, ...]
    best_epoch: int
    """From 1. The model has this epoch's weights. Without validation rows, it is the last."""
    seconds: float
    """With those before any resumption."""


def train(
    model: Model,
    rows: Sequences | Rows,
    valid: Sequences | Rows | None = None,
    *,
    recipe: Recipe | None = None,
    seed: int = 0,
    checkpoint: PathLike | None = None,
    time_limit: float | None = None,
    progress: Listener = None,
) -> TrainingResult:
    """Fit `model` on its own device, and leave it in evaluation mode.

    `checkpoint` is written every half minute, after validation, at the time limit, at Ctrl-C and at
    the end. If it exists, training goes on from it, to the result of a run that was never stopped.
    Raises `DivergedError` at a loss that is not finite, and `BudgetError` at the time limit.
    """
    splits = as_sequences(rows), None if valid is None else as_sequences(valid)
    with timed(time_limit, progress) as budget:
        return Training(model, *splits, recipe or Recipe(), seed, checkpoint).run(budget)


def evaluate(
    model: Model,
    rows: Sequences | Rows,
    *,
    time_limit: float | None = None,
    progress: Listener = None,
) -> float:
    """The negative log-likelihood, in nats a target, without dropout."""
    with timed(time_limit, progress) as budget:
        return mean_loss(model, as_sequences(rows), budget)


def mean_loss(model: Model, rows: Sequences, budget: Budget) -> float:
    with torch.no_grad(), _evaluating(model):
        return -math.fsum(part.item() for part in _parts(model, rows, budget)) / rows.targets


@contextmanager
def _evaluating(model: Model) -> Iterator[None]:
    was_training = model.training
    model.eval()
    try:
        yield
    finally:
        model.train(was_training)


def _parts(model: Model, rows: Sequences, budget: Budget) -> Iterator[Tensor]:
    """The log-likelihood, in as many pieces as memory needs."""
    step = rows_at_once(model, rows.length)
    for start in range(0, len(rows), step):
        budget.step("scoring rows", start, len(rows))
        part = rows[start : start + step]
        yield model.log_prob(part.tokens, part.first).sum(dtype=torch.float64)


@dataclass
class _State:
    """With the tensors, this is all that a checkpoint needs to go on."""

    batch: int = 0
    log_likelihood: float = 0.0
    train_losses: list[float] = field(default_factory=list)
    valid_losses: list[float] = field(default_factory=list)
    seconds: float = 0.0


class Training:
    """One run. Its order of rows and its dropout depend only on the seed and the step."""

    def __init__(
        self,
        model: Model,
        rows: Sequences,
        valid: Sequences | None,
        recipe: Recipe,
        seed: int,
        checkpoint: PathLike | None,
        context: Mapping[str, Any] | None = None,
    ) -> None:
        self._model, self._rows, self._valid, self._recipe = model, rows, valid, recipe
        self._seed, self._path = chosen_seed(seed), checkpoint
        self._stepper = stepper(recipe.optimiser, model)
        if isinstance(recipe.optimiser, EM) and rows.first.any():
            raise InputError("EM fits whole rows, and these have given tokens; use AdamW.")
        self._state, self._best = _State(), checkpoints.Tensors()
        self._configuration = {
            "model": model._identity(),
            "frozen": [name for name, own in model.named_parameters() if not own.requires_grad],
            "data": digest(rows, *[valid] if valid else []),
            "recipe": describe(recipe),
            "seed": self._seed,
            **(context or {}),
        }
        if checkpoint is not None:
            require_writable(checkpoint)
            if Path(checkpoint).exists():
                self._resume(checkpoint)

    def run(self, budget: Budget) -> TrainingResult:
        self._clock = self._saved_at = time.monotonic()
        self._saving_seconds = 0.0
        is_new = not self._is_finished
        try:
            while not self._is_finished:
                self._epoch(budget)
        except (OutOfTime, KeyboardInterrupt):
            self._save()
            raise
        finally:
            self._model.eval()
        if self._best:
            self._model.load_state_dict(self._best)
        if is_new:
            self._save()
        state = self._state
        losses = tuple(state.train_losses), tuple(state.valid_losses)
        return TrainingResult(*losses, self._best_epoch, state.seconds)

    @property
    def _best_epoch(self) -> int:
        losses = self._state.valid_losses
        return 1 + losses.index(min(losses)) if losses else len(self._state.train_losses)

    @property
    def _is_finished(self) -> bool:
        done, patience = len(self._state.train_losses), self._recipe.patience
        return done >= self._recipe.epochs or done - self._best_epoch >= (patience or math.inf)

    def _epoch(self, budget: Budget) -> None:
        state, size, epoch = self._state, self._recipe.batch_size, len(self._state.train_losses)
        random = np.random.default_rng([self._seed, epoch])
        order, count = random.permutation(len(self._rows)), math.ceil(len(self._rows) / size)
        seeds = random.integers(2**63, size=count).tolist()
        stage, total = f"training, epoch {epoch + 1}", count * self._recipe.epochs
        self._model.train()
        while state.batch < count:
            inner = budget.within(stage, epoch * count + state.batch, total)
            batch = self._rows[order[state.batch * size : (state.batch + 1) * size]]
            with seeded(seeds[state.batch], self._model.device):
                found = self._stepper.measure(
                    _parts(self._model, batch, inner), max(1, batch.targets)
                )
            self._require_finite(found, "training")
            if time.monotonic() - self._saved_at >= CHECKPOINT_SECONDS:
                self._save()
            with _uninterrupted():
                self._stepper.step()
                state.batch, state.log_likelihood = state.batch + 1, state.log_likelihood + found
        loss = None
        if self._valid is not None:
            loss = mean_loss(
                self._model, self._valid, budget.within(stage, (epoch + 1) * count, total)
            )
            self._require_finite(loss, "validation")
        with _uninterrupted():
            if loss is not None:
                if loss < min(state.valid_losses, default=math.inf):
                    self._best = {k: v.clone() for k, v in self._model.state_dict().items()}
                state.valid_losses.append(loss)
            state.train_losses.append(-state.log_likelihood / self._rows.targets)
            state.batch, state.log_likelihood = 0, 0.0
        # Validation has shown the weights to be good. Saving may take a tenth of the time.
        is_due = time.monotonic() - self._saved_at > 10 * self._saving_seconds
        if loss is not None and is_due and not self._is_finished:
            self._save()

    def _require_finite(self, value: float, what: str) -> None:
        if math.isfinite(value):
            return
        is_em = isinstance(self._recipe.optimiser, EM)
        cause = "the pseudocount too low" if is_em else "the learning rate too high"
        kept = self._path is not None and Path(self._path).exists()
        raise DivergedError(
            f"the {what} loss is not finite in epoch {len(self._state.train_losses) + 1}, so "
            f"training has stopped. A row may be impossible, or {cause}."
            f"{' This file is the last good checkpoint.' * kept}",
            file=str(self._path) if kept else None,
        )

    def _save(self) -> None:
        """A finished run keeps only its best weights."""
        now, weights = time.monotonic(), self._model.state_dict()
        self._state.seconds, self._clock = self._state.seconds + now - self._clock, now
        if self._path is None:
            return
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            self._require_finite(math.nan, "training")
        groups = {"model": weights, "best": self._best, "optimiser": self._stepper.state()}
        if self._is_finished:
            groups = {"model": self._best or weights}
        checkpoints.write(self._path, self._configuration, dataclasses.asdict(self._state), groups)
        self._saved_at = time.monotonic()
        self._saving_seconds = self._saved_at - now

    def _resume(self, path: PathLike) -> None:
        with checkpoints.opened(path) as checkpoint:
            checkpoint.require(self._configuration)
            state = checkpoint.state
            self._state = _State(
                int(state["batch"]),
                float(state["log_likelihood"]),
                [*map(float, state["train_losses"])],
                [*map(float, state["valid_losses"])],
                float(state["seconds"]),
            )
            self._best = checkpoint.group("best")
            self._stepper.restore(checkpoint.group("optimiser"))
            self._model.load_state_dict(checkpoint.group("model"))


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back until the block ends, so that half a step is never saved."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if held:
        signal.raise_signal(signal.SIGINT)
