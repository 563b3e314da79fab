"""Formulas, networks and tables to circuits, and a circuit onto another vtree."""
