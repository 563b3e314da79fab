"""Memory for a pass's two large arrays, which the next pass uses again.

Fresh memory is faulted in and cleared, which takes up to half of a pass. PyTorch keeps a pool for a
GPU, and none for the CPU.
"""

from __future__ import annotations

import math
import weakref
from collections import deque
from contextlib import suppress

import numpy as np
import torch
from torch import Tensor

from circuitcheck.ir.arrays import Bytes

_LEAST_BYTES, _MOST_BYTES = 1 << 22, 1 << 28
_spare: deque[Bytes] = deque(maxlen=2)


def buffer(like: Tensor, *shape: int) -> Tensor:
    """Like `like.new_empty(shape)`."""
    if like.device.type != "cpu" or (size := math.prod(shape) * like.itemsize) < _LEAST_BYTES:
        return like.new_empty(shape)
    memory = _spare_of(size)
    view = memory[:size]
    # The view lives exactly as long as the tensor's storage, whoever has saved that.
    if len(memory) <= _MOST_BYTES:
        weakref.finalize(view, _spare.append, memory)
    return torch.from_numpy(view).view(like.dtype).view(shape)


def _spare_of(size: int) -> Bytes:
    with suppress(IndexError):  # another thread may have taken it
        for _ in range(len(_spare)):
            if size <= len(memory := _spare.popleft()) <= 2 * size:
                return memory
            _spare.append(memory)
    return np.empty(size, np.uint8)  # which asks for huge pages, as PyTorch does not
