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
    seed: int = 0,
) -> Dataset:
    """Independent draws from `families.copy`: `rows` to train on, and `held_out` for each of the
    other two splits. Every token is a target.

    >>> row = copy_data("induction", 6, 10).train.tokens[0]
    >>> row[:3].tolist() == row[3:].tolist()
    True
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
    train, valid, test = map(Sequences.whole, np.split(tokens, [rows, rows + held_out]))
    description = f"The {task} copy task: {rows:,} rows of {length} tokens, over {symbols} symbols."
    return Dataset(task, symbols, train, valid, test, description)
