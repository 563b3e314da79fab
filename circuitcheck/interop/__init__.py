"""Trained models of other libraries, as circuits. None of them is imported, nor is torch."""

from circuitcheck.interop.cirkit_layers import from_cirkit
from circuitcheck.interop.pyjuice_nodes import from_pyjuice
from circuitcheck.interop.spflow_modules import from_spflow

__all__ = ["from_cirkit", "from_pyjuice", "from_spflow"]
