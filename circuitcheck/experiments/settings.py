"""The shape of a preset: data, and the models to train on it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from circuitcheck.learn.recipes import Recipe

IF_SET = {"if_set": True}
"""Metadata for a field that a run's configuration has only where it is not at its default.

A stored run is bound to its configuration, so a field that is added later needs this.
"""


@dataclass(frozen=True)
class Copy:
    task: str
    length: int
    symbols: int
    rows: int
    held_out: int
    loss_mask: bool = field(default=False, metadata=IF_SET)
    """Whether induction rows are trained only on their second half, as in Appendix B.2."""


@dataclass(frozen=True)
class Text:
    corpus: str
    length: int
    vocabulary: int | None = None
    tokenizer: str | None = None
    max_rows: int | None = None
    full_vocabulary: bool = field(default=False, metadata=IF_SET)
    """Whether the models have all of `vocabulary` as symbols, even if the text has fewer words."""


@dataclass(frozen=True)
class Published:
    """A loss in one of the paper's tables, and the figure after its ±."""

    loss: float
    spread: float


@dataclass(frozen=True)
class Single:
    """One model. `kind` is a key of `lab.MODELS`, and `options` go to its constructor."""

    name: str
    kind: str
    width: int
    recipe: Recipe
    options: dict[str, Any] = field(default_factory=dict)
    paper: Published | None = None

    @property
    def run_name(self) -> str:
        return f"{self.name} {self.width}"


@dataclass(frozen=True)
class Mixtures:
    """Table 3's models over trees in these layouts. A recipe of None leaves its model out."""

    layouts: tuple[str, ...]
    width: int
    single: Recipe | None
    specialist: Recipe
    frozen: Recipe
    unfrozen: Recipe | None
    scratch: Recipe | None
    options: dict[str, Any] = field(default_factory=dict)
    paper: tuple[Published, Published, Published] | None = None
    """Its best single tree, its mixture of specialists and its mixture from scratch."""


@dataclass(frozen=True)
class Design:
    """A study to be run. The models that are circuits are exported, and ranked across `cuts`."""

    name: str
    data: Copy | Text
    models: tuple[Single | Mixtures, ...]
    split: str = "test"
    cuts: tuple[str, ...] = ()
    rank_seconds: float = 1.0
    numerical: bool = False
    """Whether to enumerate every model's table, for numerical ranks."""

    @property
    def has_circuits(self) -> bool:
        return bool(self.cuts) or any(isinstance(model, Mixtures) for model in self.models)


def corpora_of(designs: Iterable[Design]) -> list[str]:
    """The corpora that these studies read, each once."""
    return list(dict.fromkeys(x.data.corpus for x in designs if isinstance(x.data, Text)))


def telling_cuts(length: int) -> tuple[str, ...]:
    """A pair of siblings and a half in the standard layout, then the same in shifted induction.

    Each is a node of one layout's vtree, and splits siblings in the other's.
    """
    half = length // 2
    odd = ",".join(f"X{position}" for position in range(1, length, 2))
    return tuple(dict.fromkeys(["X1,X2", f"X1..X{half}", f"X1,X{half + 1}", odd]))
