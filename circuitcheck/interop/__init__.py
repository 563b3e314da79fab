"""Trained models of other libraries, as circuits. Neither library is imported."""
