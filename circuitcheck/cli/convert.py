"""`circuitcheck convert`."""

from __future__ import annotations

import click

import circuitcheck
from circuitcheck.cli import options
from circuitcheck.cli.output import print_json, size_of, sizes
from circuitcheck.cli.progress import Display
from circuitcheck.formats import WRITABLE

_TARGETS = (*WRITABLE, "vtree")


@click.command("convert", short_help="Write a circuit, or its vtree, in another format.")
@options.circuit_file
@click.argument("out", type=click.Path(readable=False))
@click.option(
    "--to",
    type=click.Choice(_TARGETS, case_sensitive=False),
    help="OUT's format, where its extension does not tell.",
)
@options.as_json
def command(file: options.CircuitFile, out: str, to: str | None, as_json: bool) -> None:
    """Write the circuit in FILE to OUT, exactly. A name that ends in .gz is compressed.

    OUT is replaced only once the new file is whole. A .vtree gets the circuit's own vtree, or else
    one that it respects.

    \b
    Example:
      circuitcheck convert examples/model.json model.npz
    """
    with Display(file.quiet) as display:
        circuit = circuitcheck.convert(
            file.path,
            out,
            format=file.format,
            to=to,
            vtree=file.vtree,
            variables=file.variables,
            progress=display,
        )
    if as_json:
        print_json(sizes(circuit))
    else:
        click.echo(f"Wrote {out} from a circuit of {size_of(circuit)}.")
