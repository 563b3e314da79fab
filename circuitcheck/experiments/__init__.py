"""The experiments of "The Expressivity Boundary". `catalogue.experiment` runs one."""
