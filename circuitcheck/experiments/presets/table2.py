"""Table 2: free attention against attention that follows a fixed tree (Section 6.2)."""

from __future__ import annotations

from circuitcheck.experiments.settings import Copy, Design, Published, Single, Text
from circuitcheck.learn.recipes import AdamW, Recipe

_LAYOUTS = {"Vanilla": None, "Adjacent": "standard", "Distant": "shifted-induction"}
_FIGURES = {
    "mixed": (Published(3.077, 0.057), Published(3.312, 0.461), Published(3.154, 0.016)),
    "ptb": (Published(3.818, 0.008), Published(3.827, 0.007), Published(3.871, 0.006)),
}


def _routings(
    data: Copy | Text, recipes: dict[int, Recipe], heads: int = 2, dropout: float = 0.0
) -> Design:
    """At each width in `recipes`, three models with the same depth, parameters and recipe."""
    name = data.task if isinstance(data, Copy) else data.corpus
    shared: dict[str, object] = {"heads": heads, "dropout": dropout, "tied": True}
    depth = data.length.bit_length() - 1

    def model(title: str, width: int, figure: Published) -> Single:
        if (layout := _LAYOUTS[title]) is None:
            kind, options = "transformer", shared | {"layers": depth}
        else:
            kind, options = "tree-transformer", shared | {"layout": layout}
        return Single(title, kind, width, recipes[width], options, figure)

    models = tuple(
        model(title, width, figure)
        for width in recipes
        for title, figure in zip(_LAYOUTS, _FIGURES[name], strict=True)
    )
    return Design(name, data, models, "validation")


def _until_no_better(rate: float, patience: int) -> Recipe:
    """The cap on epochs is far above what patience lets a run take."""
    return Recipe(AdamW(rate, 0.1), 200, 64, patience)


_BRIEF = {4: Recipe(AdamW(0.01), 1, 32)}

PRESETS = {
    "smoke": (
        _routings(Copy("mixed", 4, 4, 64, 32), _BRIEF),
        _routings(Text("ptb", 4, 50, max_rows=64), _BRIEF),
    ),
    # Half a row of the copy task fits easily in a summary of width 32, and hardly in one of 8.
    "quick": (
        _routings(
            Copy("mixed", 8, 16, 8_000, 2_000),
            {8: _until_no_better(0.007, 5), 32: _until_no_better(0.003, 3)},
        ),
        _routings(Text("ptb", 16, 512, max_rows=4_000), {32: _until_no_better(0.005, 3)}),
    ),
    # The paper gives the masked models' depth. The other settings are borrowed, or our choice.
    "paper": (
        _routings(
            Copy("mixed", 32, 512, 200_000, 10_000),
            {256: Recipe(AdamW(1e-4, 0.1), 200, 64, 5)},
            heads=4,
            dropout=0.1,
        ),
        _routings(
            Text("ptb", 32, 10_000),
            {256: Recipe(AdamW(1e-4, 0.1), 200, 32, 5)},
            heads=4,
            dropout=0.1,
        ),
    ),
}
