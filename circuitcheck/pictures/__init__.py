"""Pictures, the report, and how objects show themselves in a notebook.

A picture is a `Scene`, which knows what to show and imports no optional package. It paints itself
on a `Sheet`, which is matplotlib, or writes itself as DOT. A `Survey` runs the searches that scenes
and the report need.
"""
