"""`circuitcheck compile`."""

from __future__ import annotations

from typing import Any

import click

import circuitcheck
from circuitcheck.api.loading import FORMS
from circuitcheck.cli import options
from circuitcheck.cli.progress import Display
from circuitcheck.cli.saving import Destination, destination
from circuitcheck.ir.vtree import SHAPES
from circuitcheck.limits import DEFAULT_SEARCH_SECONDS


@click.command("compile", short_help="A formula, a network or a table as a circuit.")
@click.argument("source", metavar="[FILE]", type=click.Path(readable=False), required=False)
@click.option("--formula", metavar="TEXT", help="A formula such as 'a & (b | ~c) -> d'.")
@click.option("--vtree", metavar="FILE", help=f"A .vtree file, or a shape: {', '.join(SHAPES)}.")
@click.option(
    "--form",
    type=click.Choice(FORMS, case_sensitive=False),
    default=FORMS[0],
    show_default=True,
    help="minimal has signed weights, and at each vtree node a width equal to the rank there. "
    "support is 1 wherever the input is not 0.",
)
@click.option(
    "--variables",
    metavar="N|NAMES",
    callback=lambda _, __, text: (
        text
        and (
            int(text)
            if text.isdecimal() and len(text) < 19
            else [n.strip() for n in text.split(",")]
        )
    ),
    help="--formula's variables in order, used or not; or their number, for a file that lacks it.",
)
@options.reading
@options.time_limit(DEFAULT_SEARCH_SECONDS)
@destination
def command(source: str | None, out: Destination, quiet: bool, **settings: Any) -> None:
    """Compile FILE or a formula to a smooth, structured circuit with its vtree.

    FILE is a CNF, a formula, a .bif or .uai network, a CSV table, or a circuit to put on another
    vtree. If the time or the memory runs out, it says how far it came and exits with 3.

    \b
    Examples:
      circuitcheck compile --formula 'a & (b | ~c) -> d' -o formula.json
      circuitcheck compile examples/sprinkler.bif -o sprinkler.json
      circuitcheck compile examples/model.json --vtree balanced --form minimal -o minimal.json
    """
    with Display(quiet) as display:
        circuit = circuitcheck.compile(source, progress=display, **settings)
        out.save(circuit, display, settings["time_limit"])
    out.report(circuit)
