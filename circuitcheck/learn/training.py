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

from circuitcheck.errors import DivergedError, InputError
from circuitcheck.formats.files import PathLike, require_writable, warn
from circuitcheck.ir.samples import Samples
from circuitcheck.learn import checkpoints
from circuitcheck.learn.losses import log_likelihood_parts, mean_loss, require_model, rows_for
from circuitcheck.learn.memory import within_memory
from circuitcheck.learn.model import Model, Rows, TractableModel, rows_at_once, seeded
from circuitcheck.learn.optimisers import stepper
from circuitcheck.learn.recipes import EM, Recipe, describe
from circuitcheck.learn.sequences import Sequences, digest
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


@within_memory()
def train(
    model: Model,
    rows: Sequences | Samples | Rows,
    valid: Sequences | Samples | Rows | None = None,
    *,
    recipe: Recipe | None = None,
    seed: int = 0,
    checkpoint: PathLike | None = None,
    time_limit: float | None = None,
    progress: Listener = None,
) -> TrainingResult:
    """Fit `model` on its own device, and leave it in evaluation mode.

    `checkpoint` is written every half minute, after an epoch, at the time limit, at Ctrl-C and at
    the end. If it exists, training goes on from it, with more epochs if the recipe now has them.
    Raises `DivergedError` at a loss that is not finite, and `BudgetError` at the time limit or if
    the memory runs out.
    """
    require_model(model)
    if not isinstance(recipe, Recipe | None):
        raise InputError("the recipe is a learn.Recipe, as in Recipe(EM(), epochs=10).")
    if isinstance(rows, Samples) and isinstance(valid, Samples):
        _require_same_order(model, rows, valid)
    splits = rows_for(model, rows), None if valid is None else rows_for(model, valid)
    with timed(time_limit, progress) as budget:
        return Training(model, *splits, recipe or Recipe(), seed, checkpoint).run(budget)


def _require_same_order(model: Model, rows: Samples, valid: Samples) -> None:
    """A model without variables reads columns by position, so it cannot match them by name."""
    names, others = rows.variables.names, valid.variables.names
    if not isinstance(model, TractableModel) and names != others and set(names) == set(others):
        raise InputError(
            "the validation rows have their columns in another order, and a "
            f"{type(model).__name__} reads them by position. Put both files' columns in one order."
        )


@dataclass
class _State:
    """With the tensors, this is all that a checkpoint needs to go on."""

    rows_at_once: int
    """The size of a batch's parts, on which rounding and dropout depend."""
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
        if recipe.patience and valid is None:
            raise InputError("patience needs validation rows.")
        for split in filter(None, (rows, valid)):
            model._require_trainable(split.tokens)
        longest = max(split.length for split in filter(None, (rows, valid)))
        self._state, self._best = _State(rows_at_once(model, longest)), checkpoints.Tensors()
        self._configuration = {
            "model": model._identity(),
            "dtype": str(next(model.parameters()).dtype),
            "frozen": checkpoints.digest_of_frozen(model),
            "data": digest(rows, *[valid] if valid else []),
            "recipe": {key: value for key, value in describe(recipe).items() if key != "epochs"},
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
        stage, total = f"training, epoch {epoch + 1}", len(order) * self._recipe.epochs

        def report(done: int) -> None:
            budget.step(stage, epoch * len(order) + state.batch * size + done, total)

        self._model.train()
        while state.batch < count:
            batch = self._rows[order[state.batch * size : (state.batch + 1) * size]]
            with seeded(seeds[state.batch], self._model.device):
                found = self._stepper.measure(
                    log_likelihood_parts(self._model, batch, state.rows_at_once, report),
                    max(1, batch.targets),
                )
            self._require_finite(found, "training")
            if time.monotonic() - self._saved_at >= CHECKPOINT_SECONDS:
                self._save()
            with _uninterrupted():
                self._stepper.step(len(batch) / min(size, len(order)))
                state.batch, state.log_likelihood = state.batch + 1, state.log_likelihood + found
        # Without validation rows, a batch still shows that the last step did no harm.
        inner = budget.within(stage, (epoch + 1) * len(order), total)
        loss = mean_loss(
            self._model, self._valid or self._scored_rows(size), inner, state.rows_at_once
        )
        self._require_finite(loss, "training" if self._valid is None else "validation")
        with _uninterrupted():
            if self._valid is not None:
                if loss < min(state.valid_losses, default=math.inf):
                    self._keep_as_best()
                state.valid_losses.append(loss)
            state.train_losses.append(-state.log_likelihood / self._rows.targets)
            state.batch, state.log_likelihood = 0, 0.0
        # Saving may take a tenth of the time.
        if self._is_finished or time.monotonic() - self._saved_at > 10 * self._saving_seconds:
            self._save()

    def _scored_rows(self, count: int) -> Sequences:
        return some if (some := self._rows[:count]).targets else self._rows

    def _keep_as_best(self) -> None:
        self._best = {name: tensor.clone() for name, tensor in self._model.state_dict().items()}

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
        now, weights = time.monotonic(), self._model.state_dict()
        self._state.seconds, self._clock = self._state.seconds + now - self._clock, now
        if self._path is None:
            return
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            self._require_finite(math.nan, "training")
        is_best = not self._state.batch and self._best_epoch == len(self._state.train_losses)
        best = {} if is_best else self._best
        groups = {"model": weights, "best": best, "optimiser": self._stepper.state()}
        checkpoints.write(self._path, self._configuration, dataclasses.asdict(self._state), groups)
        self._saved_at = time.monotonic()
        self._saving_seconds = self._saved_at - now

    def _resume(self, path: PathLike) -> None:
        with checkpoints.opened(path) as checkpoint:
            checkpoint.require(self._configuration)
            state, fitting = checkpoint.state, self._state.rows_at_once
            if (parts := int(state.get("rows_at_once", fitting))) < 1:
                raise ValueError(parts)
            self._state = _State(
                min(parts, fitting),
                int(state["batch"]),
                float(state["log_likelihood"]),
                [*map(float, state["train_losses"])],
                [*map(float, state["valid_losses"])],
                float(state["seconds"]),
            )
            if len(self._state.train_losses) + bool(self._state.batch) > self._recipe.epochs:
                raise InputError(f"this checkpoint is past epoch {self._recipe.epochs} already.")
            self._stepper.restore(checkpoint.group("optimiser"))
            self._model.load_state_dict(checkpoint.group("best") or checkpoint.group("model"))
            if self._state.valid_losses:
                self._keep_as_best()
            self._model.load_state_dict(checkpoint.group("model"))
        if fitting < min(parts, self._recipe.batch_size, len(self._rows)) and not self._is_finished:
            warn(
                f"this device takes {fitting:,} rows at once, where the run took {parts:,}. It "
                "goes on, but will not reach the very same weights.",
                path,
            )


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
