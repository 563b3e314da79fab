"""PyTorch's ways of running out of memory, as one `BudgetError`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from safetensors import SafetensorError

from circuitcheck.errors import BudgetError

# Only the GPU's own allocator has an exception type. The driver, its libraries and the CPU's
# allocator raise a plain RuntimeError, and `load_state_dict` wraps any of them in another.
_ON_THE_CPU = re.compile(r"DefaultCPUAllocator|std::bad_alloc|Cannot allocate memory")
_ON_A_GPU = re.compile(
    r"CUDA out of memory|CUDA (driver )?error: out of memory|_ALLOC(ATION)?_FAILED"
)


class MemoryBudgetError(BudgetError):
    """The memory ran out, which is no fault of the file that was being read or written."""

    _blames_a_file = False


@contextmanager
def within_memory() -> Iterator[None]:
    """Raise `BudgetError` where the memory of a GPU or of this machine runs out.

    It also serves as a decorator.
    """
    try:
        yield
    except (MemoryError, RuntimeError, OSError, SafetensorError) as error:
        if isinstance(error, MemoryError) or _ON_THE_CPU.search(str(error)):
            message = "this machine ran out of memory. Free some, or use a smaller model"
        elif isinstance(error, torch.cuda.OutOfMemoryError) or _ON_A_GPU.search(str(error)):
            message = "the GPU ran out of memory. Free some, or use the CPU or a smaller model"
        else:
            raise
        raise MemoryBudgetError(f"{message}. Whatever was saved is still good.") from None
