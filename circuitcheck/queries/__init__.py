"""Inference. A query checks what it needs, takes a slower sound route, or refuses."""
