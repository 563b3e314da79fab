"""Rows from the copy tasks of "The Expressivity Boundary", Appendix B.2."""

from __future__ import annotations

import numpy as np

from circuitcheck.errors import LimitError
from circuitcheck.families.arguments import require_count
from circuitcheck.families.sequences import copied_pairs, require_copy_task
from circuitcheck.learn.sequences import Dataset, Sequences
from circuitcheck.limits import MAX_DATA_CELLS
from circuitcheck.seeds import chosen_seed


def copy_data(
    task: str,
    length: int,
    symbols: int,
    *,
    rows: int = 10_000,
    held_out: int = 2_000,
    loss_mask: bool = False,
    seed: int = 0,
) -> Dataset:
    """A data set of independent draws from `families.copy`.

    Args:
        task: `local`, `induction`, or `mixed`, whose rows are of either kind with equal chance.
        length: The tokens in a row, which is an even number.
        symbols: The values of a token.
        rows: How many to train on.
        held_out: How many to validate on, and how many to test on.
        loss_mask: Score each induction row only on its second half, as the paper's Appendix B.2
            does. Otherwise every token is a target. The tokens are the same either way.
        seed: Repeats the draws.

    Raises:
        LimitError: The rows would have too many tokens.

    >>> row = copy_data("induction", 6, 10).train.tokens[0]
    >>> row[:3].tolist() == row[3:].tolist()
    True
    >>> copy_data("induction", 6, 10, rows=100, loss_mask=True).train.targets
    300
    """
    require_copy_task(length, symbols, task)
    require_count("rows", rows)
    require_count("held_out", held_out)
    if (count := rows + 2 * held_out) * length > MAX_DATA_CELLS:
        raise LimitError(f"that is more than {MAX_DATA_CELLS:,} tokens; ask for fewer rows.")
    random, patterns = np.random.default_rng(chosen_seed(seed)), copied_pairs(length, task)
    tokens = random.integers(symbols, size=(count, length), dtype=np.int32)
    chosen = random.integers(len(patterns), size=count)
    for number, pairs in enumerate(patterns):
        own, (sources, copies) = np.flatnonzero(chosen == number)[:, None], np.transpose(pairs)
        tokens[own, copies] = tokens[own, sources]
    first = np.zeros(count, np.int32)
    description = f"The {task} copy task: {rows:,} rows of {length} tokens, over {symbols} symbols."
    if loss_mask and task != "local":
        # Induction is the last pattern, also in the mixed task.
        first[chosen == len(patterns) - 1] = length // 2
        description += " Induction rows are trained only on their second half."
    drawn = Sequences(tokens, first)
    train, valid, test = drawn[:rows], drawn[rows:-held_out], drawn[-held_out:]
    return Dataset(task, symbols, train, valid, test, description)
