"""Figure 1: outputs in probability space against outputs in logit space (Appendix E)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from circuitcheck.experiments.settings import Copy, Design, Single, Text
from circuitcheck.learn.recipes import AdamW, Recipe

_NAMES = {
    "hmm": "HMM",
    "logit-hmm": "Logit-HMM",
    "transformer": "Transformer",
    "prob-transformer": "Prob-Transformer",
}
_PAPER = {
    "hmm": AdamW(0.01),
    "logit-hmm": AdamW(5e-4, 5e-6),
    "transformer": AdamW(1e-4, 0.1),
    "prob-transformer": AdamW(5e-4, 0.1),
}

_Recipes: TypeAlias = Callable[[str, int], Recipe]
"""The recipe for a kind of model at a width."""


def _paper(epochs: int, batch_size: int) -> _Recipes:
    return lambda kind, _: Recipe(_PAPER[kind], epochs, batch_size, patience=5)


def _quick(batch_size: int, epochs: int = 200) -> _Recipes:
    """Patience ends each run, long before the cap on epochs.

    A few thousand steps need higher rates than the paper's. Each is the best of two or three on
    Penn Treebank's validation rows at width 32. Narrower logit models take higher rates.
    """

    def recipe(kind: str, width: int) -> Recipe:
        rate = {
            "hmm": 0.1,
            "logit-hmm": 0.16 / width,
            "transformer": 0.1 / width,
            "prob-transformer": 0.03,
        }[kind]
        return Recipe(AdamW(rate, _PAPER[kind].weight_decay), epochs, batch_size, patience=3)

    return recipe


def _sweep(
    data: Copy | Text, widths: Sequence[int], recipes: _Recipes, dropout: float = 0.0
) -> Design:
    name = data.task if isinstance(data, Copy) else data.corpus
    options = {"heads": 2 if name in ("words", "local") else 4, "dropout": dropout}
    models = tuple(
        Single(title, kind, width, recipes(kind, width), options if "transformer" in kind else {})
        for kind, title in _NAMES.items()
        for width in widths
    )
    return Design(name, data, models, "validation", cuts=(f"X1..X{data.length // 2}",))


_BRIEF = _quick(32, epochs=1)
_WIDTHS = 8, 16, 32, 64, 128

PRESETS = {
    "smoke": (
        _sweep(Copy("local", 4, 4, 64, 32), (2, 4), _BRIEF),
        _sweep(Text("words", 24, max_rows=64), (4,), _BRIEF),
        _sweep(Text("ptb", 8, 50, max_rows=64), (4,), _BRIEF),
        _sweep(Text("wikitext", 8, 50, max_rows=64), (4,), _BRIEF),
    ),
    "quick": (
        _sweep(Copy("local", 8, 16, 2_000, 1_000), (4, 16), _quick(64)),
        _sweep(Text("words", 16, max_rows=8_000), (4, 10), _quick(128)),
        _sweep(Text("ptb", 16, 512, max_rows=4_000), (8, 32), _quick(64)),
        _sweep(Text("wikitext", 16, 512, max_rows=4_000), (8, 32), _quick(64)),
    ),
    # The copy task is our addition, so that the figure runs without a corpus.
    "paper": (
        _sweep(Copy("local", 8, 54, 50_000, 5_000), (4, 6, 8, 10), _paper(100, 64), 0.1),
        _sweep(Text("words", 24), (4, 6, 8, 10), _paper(100, 64), 0.1),
        _sweep(Text("ptb", 64, tokenizer="gpt2"), _WIDTHS, _paper(200, 32), 0.1),
        _sweep(Text("wikitext", 128, None, "gpt2", 200_000), _WIDTHS, _paper(150, 128), 0.1),
    ),
}
