"""How close two circuits are, and how much of one can be given up."""
