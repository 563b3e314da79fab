"""`circuitcheck spectrum`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

from circuitcheck import SpectrumResult, spectrum
from circuitcheck._numerals import format_rank
from circuitcheck.approximation.spectra.combining import METHODS
from circuitcheck.cli import options
from circuitcheck.cli.numbers import end, interval
from circuitcheck.cli.output import Exit, listed, print_json, print_report
from circuitcheck.queries.results import brief

_HOW = {"enumeration": "The table, in floating point", "gram": "Gram matrices, in floating point"}


@click.command("spectrum", short_help="Singular values, mutual information and their floors.")
@options.circuit_file
@click.option("--cut", required=True, metavar="VARS", help="One side, as for sep-rank.")
@click.option(
    "--rank",
    type=click.IntRange(min=1),
    default=1,
    show_default=True,
    metavar="D",
    help="Give the floors for models of this separation rank.",
)
@click.option(
    "--method",
    type=click.Choice(METHODS, case_sensitive=False),
    default="auto",
    help="Use the table, or Gram matrices, which need the cut at a node of a vtree.",
)
@options.sampling
@options.time_limit()
@options.threads
@options.as_json
def command(file: options.CircuitFile, cut: str, as_json: bool, **settings: Any) -> None:
    """The singular values and the mutual information of a distribution across a cut.

    They bound how close any model of a given rank can come. This is floating point throughout;
    sep-rank has the exact rank.

    \b
    Example:
      circuitcheck spectrum examples/model.json --cut A --rank 2
    """
    with file.open() as (circuit, display):
        result = spectrum(circuit, cut, progress=display, **settings)
    if as_json:
        print_json(result)
    else:
        rank = format_rank(result.numerical_rank)
        print_report(
            f"Numerical rank: {rank} (in floats; the exact rank may be higher)", _lines(result)
        )
    if result.obstacle:
        raise click.exceptions.Exit(Exit.UNKNOWN)


def _lines(result: SpectrumResult) -> Iterator[tuple[str, str]]:
    if result.ranked.reads_or_as_sum:
        yield "Function", result.ranked.description
    yield "Cut", f"{{{listed(result.cut)}}}"
    relative = listed([f"{value:.4g}" for value in result.relative_values], 12)
    yield "Singular values", f"{brief(None, result.log_largest).capitalize()} times {relative}"
    yield "Tolerance", f"Values under {result.tolerance:.1e} of the largest are lost in rounding"
    surety = f", with confidence {result.confidence}" if result.confidence else ""
    information = f"From {interval(result.information_lower, result.information_upper, 4)} nats"
    if result.obstacle:
        information += f"{surety}; sampling stopped when {result.obstacle}"
    elif result.status == "estimated":
        information += f"{surety} ({result.samples:,} draws, seed {result.seed})"
    else:
        information = f"{result.mutual_information:.10g} nats"
    yield "Mutual information", information
    kl, tv = (end(floor, up=False) for floor in (result.kl_floor, result.tv_floor))
    yield f"At rank {result.model_rank}", f"TV is at least {tv}, and KL at least {kl}{surety}"
    yield "Method", _HOW[result.method]
