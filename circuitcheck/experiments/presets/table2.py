"""Table 2: free attention against attention that follows a fixed tree (Section 6.2)."""

from __future__ import annotations

from circuitcheck.experiments.settings import Copy, Design, Published, Single, Text
from circuitcheck.learn.recipes import AdamW, Recipe

_MASKS = {"Vanilla": None, "Adjacent": "standard", "Distant": "shifted-induction"}
_FIGURES = {
    "mixed": (Published(3.077, 0.057), Published(3.312, 0.461), Published(3.154, 0.016)),
    "ptb": (Published(3.818, 0.008), Published(3.827, 0.007), Published(3.871, 0.006)),
}


def _masks(data: Copy | Text, width: int, recipe: Recipe, dropout: float = 0.0) -> Design:
    name = data.task if isinstance(data, Copy) else data.corpus
    options = {"layers": data.length.bit_length() - 1, "dropout": dropout, "tied": True}
    models = tuple(
        Single(title, "transformer", width, recipe, options | {"layout": layout}, figure)
        for (title, layout), figure in zip(_MASKS.items(), _FIGURES[name], strict=True)
    )
    return Design(name, data, models, "validation")


_BRIEF = Recipe(AdamW(0.01), 1, 32)

PRESETS = {
    "smoke": (
        _masks(Copy("mixed", 4, 4, 64, 32), 4, _BRIEF),
        _masks(Text("ptb", 4, 50, max_rows=64), 4, _BRIEF),
    ),
    "quick": (
        _masks(Copy("mixed", 16, 16, 50_000, 4_000), 32, Recipe(AdamW(0.003), 1, 64)),
        _masks(Text("ptb", 16, 1_000, max_rows=32_000), 32, Recipe(AdamW(0.005), 1, 64)),
    ),
    # The paper gives the masked models' depth. The other settings are borrowed, or our choice.
    "paper": (
        _masks(
            Copy("mixed", 32, 512, 200_000, 10_000), 256, Recipe(AdamW(1e-4, 0.1), 30, 64, 5), 0.1
        ),
        _masks(Text("ptb", 32, 10_000), 256, Recipe(AdamW(1e-4, 0.1), 200, 32, 5), 0.1),
    ),
}
