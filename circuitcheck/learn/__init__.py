"""Circuits and sequence models in PyTorch."""
