"""Which vtree suits a target, how wide a circuit on it must be, and what loss none can beat."""
