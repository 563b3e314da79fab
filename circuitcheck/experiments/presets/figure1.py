"""Figure 1: outputs in probability space against outputs in logit space (Appendix E)."""

from __future__ import annotations

from collections.abc import Sequence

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


def _optimiser(kind: str, width: int, is_paper: bool) -> AdamW:
    """A few hundred steps need far higher rates. Those of dense layers fall with their width."""
    if is_paper:
        return _PAPER[kind]
    return AdamW(0.2 if kind == "hmm" else (0.16 if kind == "transformer" else 0.32) / width)


def _sweep(
    data: Copy | Text, widths: Sequence[int], epochs: int, batch_size: int, is_paper: bool = False
) -> Design:
    name = data.task if isinstance(data, Copy) else data.corpus
    options = {"heads": 2 if name in ("words", "local") else 4, "dropout": 0.1 * is_paper}
    models = tuple(
        Single(
            title,
            kind,
            width,
            Recipe(_optimiser(kind, width, is_paper), epochs, batch_size, patience=5),
            options if "transformer" in kind else {},
        )
        for kind, title in _NAMES.items()
        for width in widths
    )
    return Design(name, data, models, "validation", cuts=(f"X1..X{data.length // 2}",))


PRESETS = {
    "smoke": (
        _sweep(Copy("local", 4, 4, 64, 32), (2, 4), 1, 32),
        _sweep(Text("words", 24, max_rows=64), (4,), 1, 32),
        _sweep(Text("ptb", 8, 50, max_rows=64), (4,), 1, 32),
        _sweep(Text("wikitext", 8, 50, max_rows=64), (4,), 1, 32),
    ),
    "quick": (
        _sweep(Copy("local", 8, 16, 8_000, 2_000), (4, 8, 16), 3, 128),
        _sweep(Text("words", 16, max_rows=48_000), (4, 6, 10), 1, 128),
        _sweep(Text("ptb", 16, 512, max_rows=12_000), (8, 16, 32), 1, 32),
        _sweep(Text("wikitext", 16, 512, max_rows=12_000), (8, 16, 32), 1, 32),
    ),
    # The copy task is our addition, so that the figure runs without a corpus.
    "paper": (
        _sweep(Copy("local", 8, 54, 50_000, 5_000), (4, 6, 8, 10), 100, 64, True),
        _sweep(Text("words", 24), (4, 6, 8, 10), 100, 64, True),
        _sweep(Text("ptb", 64, tokenizer="gpt2"), (8, 16, 32, 64, 128), 200, 32, True),
        _sweep(Text("wikitext", 128, None, "gpt2", 200_000), (8, 16, 32, 64, 128), 150, 128, True),
    ),
}
