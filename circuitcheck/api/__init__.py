"""The public functions that span the layers below, such as `load`, which may compile."""
