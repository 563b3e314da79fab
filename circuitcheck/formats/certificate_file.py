"""The outside of a certificate: its version, and the file that it is bound to."""

from __future__ import annotations

import json
from typing import Any

from circuitcheck.errors import InputError
from circuitcheck.formats import files
from circuitcheck.formats.envelope import require_version
from circuitcheck.formats.json_text import check_depth, check_keys, parse_json
from circuitcheck.ir.circuit import Circuit, Origin, require_numbers
from circuitcheck.limits import Budget

FORMAT = "circuitcheck-certificate"
NEWEST_VERSION = 2


def require_certifiable(circuit: object, path: files.PathLike) -> Origin:
    """Call this before the search, so that its work is not lost to a slip."""
    if not isinstance(circuit, Circuit) or circuit._origin is None:
        raise InputError(
            "a certificate is bound to the bytes of a circuit's file, and this function has none, "
            "as it was built, compiled or changed here; save it as a circuit, and load that."
        )
    require_numbers(circuit, "a certificate")
    files.require_writable(path)
    if files.digest_of_file(path) == circuit._origin.sha256:
        with files.naming(path):
            raise InputError("this is the circuit's own file; give the certificate another name.")
    return circuit._origin


def write(path: files.PathLike, circuit: Circuit, claims: dict[str, Any], version: int = 1) -> None:
    origin = require_certifiable(circuit, path)._asdict()
    document = {"format": FORMAT, "version": version, "file": origin, **claims}
    entries = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in document.items())
    with files.atomic_write(path) as stream:
        stream.write(("{\n" + ",\n".join(entries) + "\n}\n").encode())


def read(path: files.PathLike, budget: Budget) -> tuple[Origin, dict[str, Any]]:
    """The file that the certificate is about, and its claims, which are not looked at here."""
    with files.naming(path):
        text = files.read_text(path)
        document = parse_json(text, budget) if text.lstrip().startswith("{") else {}
        if document.pop("format", None) != FORMAT:
            raise InputError(
                "this is not a certificate. Give the certificate first, then the file."
            )
        require_version(document.pop("version", None), NEWEST_VERSION)
        if not isinstance(origin := document.pop("file", None), dict):
            raise InputError('"file" must say which file the certificate is about.')
        check_keys(origin, Origin._fields)
        check_depth(document, "the certificate")
        return Origin(**origin), document
