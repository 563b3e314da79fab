"""Values of variables as a person reads them, and can type them back as evidence."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import islice

from circuitcheck.ir.variables import Variables


def assignment_text(variables: Variables, values: Mapping[str, int], most: int = 8) -> str:
    """The first `most` settings. A label stands for its index, which could be another's label.

    >>> assignment_text(Variables({"Die": ["1", "2", "3"], "x": 2}), {"Die": 1, "x": 0})
    'Die=2, x=0'
    """
    settings = []
    for name, value in islice(values.items(), most):
        labels = variables.labels(name) if name in variables else None
        settings.append(f"{name}={labels[value] if labels else value}")
    if len(values) > most:
        settings.append("...")
    return ", ".join(settings)
