"""`experiment`: the names that it knows, and the checks that need no PyTorch."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace

from circuitcheck.errors import InputError, needing, require_choice
from circuitcheck.experiments.presets import EXPERIMENTS
from circuitcheck.experiments.results import ExperimentResult
from circuitcheck.experiments.settings import Design, Text
from circuitcheck.experiments.sources import Sources, sources_of
from circuitcheck.formats.files import PathLike
from circuitcheck.limits import Budget, Listener
from circuitcheck.seeds import chosen_seed

_RUNNING_TEXT = {"ptb", "wikitext"}


def experiment(
    name: str,
    out: PathLike,
    *,
    preset: str = "quick",
    data: Sources = None,
    tokenizer: str | None = None,
    seeds: Iterable[int] = (0, 1, 2),
    device: str = "cpu",
    threads: int | None = None,
    time_limit: float | None = None,
    progress: Listener = None,
) -> ExperimentResult:
    """Rerun `figure1`, `table1`, `table2` or `table3` of "The Expressivity Boundary".

    The folder `out` gets results.json, table.md, plot.svg, checkpoints and circuits. A call that
    finds checkpoints there goes on from them. The files keep the runs of other seeds, and the
    result has only this call's. A file that another program wrote is never replaced: that raises
    `InputError`, before any training. Running out of memory raises `BudgetError`.

    `data` adds real text: a folder to search, or `CORPUS=SOURCE`, or a list or mapping of those.
    `tokenizer` replaces the preset's for running text. At the time limit, the result has an
    `obstacle`; Ctrl-C raises `Interrupted` with it.
    """
    require_choice("experiment", name, list(EXPERIMENTS))
    require_choice(f"preset of {name}", preset, list(EXPERIMENTS[name]))
    chosen = tuple(dict.fromkeys(map(chosen_seed, seeds))) if isinstance(seeds, Iterable) else ()
    if not chosen or max(chosen) >= 2**32:
        raise InputError("give a list of at least one seed, each below 2^32.")
    designs, budget = EXPERIMENTS[name][preset], Budget(time_limit, progress)
    corpora = [design.data.corpus for design in designs if isinstance(design.data, Text)]
    sources = sources_of(data, corpora)
    if tokenizer is not None:
        if not sources.keys() & _RUNNING_TEXT:
            raise InputError("a tokenizer is for ptb and wikitext, and --data gives neither.")
        designs = tuple(_tokenized(design, tokenizer) for design in designs)
    with needing("torch"):
        from circuitcheck.experiments.conducting import conduct
    return conduct(name, preset, designs, sources, out, chosen, device, threads, budget, progress)


def _tokenized(design: Design, tokenizer: str) -> Design:
    if not (isinstance(design.data, Text) and design.data.corpus in _RUNNING_TEXT):
        return design
    return replace(design, data=replace(design.data, tokenizer=os.fspath(tokenizer)))
