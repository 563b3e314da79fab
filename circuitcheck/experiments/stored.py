"""Results that an earlier call stored: reading them, and adding a later call's to them."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from circuitcheck._numerals import parse_integer
from circuitcheck.errors import InputError
from circuitcheck.experiments.results import (
    FORMAT,
    VERSION,
    Call,
    Cell,
    EffectiveRank,
    ExperimentResult,
    Rank,
    Run,
    Study,
)
from circuitcheck.formats.envelope import require_version
from circuitcheck.formats.files import read_bytes

_MISSHAPEN = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


def read_results(path: Path) -> ExperimentResult | None:
    """What a results.json holds, or None if it is some other kind of file."""
    content = read_bytes(path)
    try:
        document = json.loads(content)
        if document["format"] != FORMAT:
            return None
    except _MISSHAPEN:
        return None
    require_version(document.get("version"), VERSION)
    try:
        return _result(document)
    except _MISSHAPEN:
        raise InputError(
            "these results are damaged, so none can be added to them. Move the file, and the "
            "runs are read from their checkpoints."
        ) from None


def read_run(path: Path) -> Run | None:
    """The note of one run, or None if the file is missing or holds anything else."""
    try:
        return _run(json.loads(read_bytes(path)))
    except _MISSHAPEN:
        return None


def _result(found: dict[str, Any]) -> ExperimentResult:
    converted: dict[str, Any] = {
        "seeds": tuple(map(int, found["seeds"])),
        "without_data": tuple(found["without_data"]),
        "studies": tuple(map(_study, found["studies"])),
        "calls": tuple(map(_call, found.get("calls", ()))),
    }
    result = ExperimentResult(**found | converted)
    return result if result.calls else with_its_call(result)


def with_its_call(result: ExperimentResult) -> ExperimentResult:
    """The result of a single call, with `calls` filled in."""
    call = Call(
        seeds=result.seeds,
        studies=tuple(study.name for study in result.studies),
        device=result.device,
        threads=result.threads,
        versions=result.versions,
    )
    return replace(result, calls=(call,))


def _call(found: dict[str, Any]) -> Call:
    converted: dict[str, Any] = {key: tuple(found[key]) for key in ("seeds", "studies")}
    return Call(**found | converted)


def _study(found: dict[str, Any]) -> Study:
    converted: dict[str, Any] = {
        "data_ranks": tuple(map(_rank, found["data_ranks"])),
        "data_effective_ranks": tuple(map(_effective, found.get("data_effective_ranks", ()))),
        "cells": tuple(map(_cell, found["cells"])),
    }
    return Study(**found | converted)


def _cell(found: dict[str, Any]) -> Cell:
    return Cell.of(**found | {"runs": tuple(map(_run, found["runs"]))})


def _run(found: dict[str, Any]) -> Run:
    """A seed, a rank and a loss that is not finite are written as text."""
    converted: dict[str, Any] = {
        "seed": int(found["seed"]),
        "losses": {key: float(loss) for key, loss in found["losses"].items()},
        "valid_losses": tuple(map(float, found["valid_losses"])),
        "ranks": tuple(map(_rank, found["ranks"])),
        "effective_ranks": tuple(map(_effective, found.get("effective_ranks", ()))),
    }
    return Run(**found | converted)


def _rank(found: dict[str, Any]) -> Rank:
    converted: dict[str, Any] = {key: parse_integer(str(found[key])) for key in ("lower", "upper")}
    return Rank(**found | converted)


def _effective(found: dict[str, Any]) -> EffectiveRank:
    """One past the range of floats is written as text."""
    converted: dict[str, Any] = {
        key: float(value) for key, value in found.items() if key.startswith("effective_rank")
    }
    return EffectiveRank(**found | converted)


def merged(earlier: ExperimentResult, later: ExperimentResult) -> ExperimentResult:
    """The runs of both. Where both have a model at one seed, the later run stands."""
    studies = {study.name: study for study in earlier.studies}
    for study in later.studies:
        before = studies.get(study.name)
        studies[study.name] = study if before is None else _merged_study(before, study)
    last, left_out = later.calls[-1], dict.fromkeys([*earlier.without_data, *later.without_data])
    corpora = {study.configuration["data"].get("corpus") for study in studies.values()}
    return replace(
        later,
        seeds=tuple(dict.fromkeys([*earlier.seeds, *later.seeds])),
        without_data=tuple(name for name in left_out if name not in corpora),
        studies=tuple(studies.values()),
        calls=(*(call for call in earlier.calls if not last.repeats(call)), last),
    )


def _merged_study(earlier: Study, later: Study) -> Study:
    cells = {(cell.model, cell.width): cell for cell in earlier.cells}
    for cell in later.cells:
        before = cells.get((cell.model, cell.width), cell)
        runs = {run.seed: run for run in (*before.runs, *cell.runs)}
        floors = (one.width_floor for one in (before, cell) if one.width_floor is not None)
        both = replace(cell, runs=tuple(runs.values()), width_floor=min(floors, default=None))
        cells[cell.model, cell.width] = Cell.of(**vars(both))
    return replace(later, cells=tuple(cells.values()))
