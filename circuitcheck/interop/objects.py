"""Recognising and reading the objects of a library that is not imported."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from circuitcheck.errors import InputError
from circuitcheck.ir.arrays import Int64s


class Library(NamedTuple):
    """A library by its top-level package, and the release whose meaning of each class we follow."""

    package: str
    release: str

    def name_of(self, cls: type) -> str | None:
        """The name of one of the library's own classes. A subclass may compute anything."""
        return cls.__name__ if cls.__module__.partition(".")[0] == self.package else None

    @contextmanager
    def reading(self, layer: object) -> Iterator[None]:
        """Around work on one layer, so that every refusal names it."""
        subject = f"cannot import {type(layer).__module__}.{type(layer).__qualname__}"
        try:
            yield
        except InputError as error:
            raise type(error)(f"{subject}: {error.message}") from None
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"{subject}: its parts do not fit together as they do in {self.release} ({error})."
            ) from error


def unknown_layer() -> InputError:
    return InputError(
        "it is not a supported layer. docs/interop.md lists those, and a subclass does not count "
        "as its base."
    )


def floats(tensor: Any) -> NDArray[np.floating[Any]]:
    """A tensor's values in its own precision, which on the CPU takes no copy."""
    dtype = str(tensor.dtype).removeprefix("torch.")
    if "complex" in dtype:
        raise InputError("its weights are complex, and a circuit's weights are rational.")
    if "float" in dtype and dtype not in ("float32", "float64"):
        raise InputError(f"its weights are {dtype}. Convert the model with `model.float()`.")
    values: NDArray[Any] = tensor.detach().cpu().numpy()
    return values if "float" in dtype else values.astype(np.float64)


def integers(tensor: Any) -> Int64s:
    values = tensor.detach().cpu().numpy()
    if not (np.isfinite(values) & (values == np.floor(values))).all():
        raise InputError("it has a count or an index that is not a whole number.")
    return np.asarray(values, np.int64)


def require_shape(array: NDArray[Any], *shape: int) -> None:
    """NumPy would broadcast many a wrong shape into a wrong answer."""
    if array.shape != shape:
        raise ValueError(f"found the shape {array.shape} in the place of {shape}")


def children_first(root: Any, inputs: Callable[[Any], Iterable[Any]]) -> list[Any]:
    """Each object below `root` once, however it is shared and however deep it lies."""
    objects, below, waiting = {id(root): root}, {}, [root]
    while waiting:
        parent = waiting.pop()
        children = list(inputs(parent))
        below[id(parent)] = list(map(id, children))
        for child in children:
            if id(child) not in objects:
                objects[id(child)] = child
                waiting.append(child)
    return [objects[key] for key in TopologicalSorter(below).static_order()]
