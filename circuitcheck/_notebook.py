"""How an object shows itself in a notebook, without importing any of that until it is asked to."""


class Shown:
    """A picture where the object has one and matplotlib is installed, and else a table or text."""

    def _repr_svg_(self) -> str | None:
        from circuitcheck.pictures.notebook import as_svg

        return as_svg(self)

    def _repr_html_(self) -> str | None:
        from circuitcheck.pictures.notebook import as_html

        return as_html(self)
