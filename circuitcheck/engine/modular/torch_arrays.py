"""Residues as float64 tensors on one of PyTorch's devices."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from circuitcheck.errors import BudgetError
from circuitcheck.ir.arrays import Floats
from circuitcheck.parallel.devices import (
    find_device,
    is_out_of_cpu_memory,
    is_out_of_gpu_memory,
    torch_threads,
)


class DeviceMemoryError(BudgetError):
    """A device's memory ran out, which is no fault of the circuit's file."""

    _blames_a_file = False


class TorchArrays:
    """The `Arrays` of PyTorch.

    Args:
        name: The device: cpu, cuda or cuda:N.
    """

    def __init__(self, name: str) -> None:
        self._device, self._owner = find_device(name), threading.get_ident()

    @contextmanager
    def in_use(self, threads: int) -> Iterator[None]:
        """A block around all the work, in which a lack of memory raises `DeviceMemoryError`.

        Args:
            threads: The most that PyTorch may use on the CPU. A user's lower setting is kept.
        """
        try:
            with torch_threads(min(threads, torch.get_num_threads())):
                yield
        except RuntimeError as error:
            if is_out_of_gpu_memory(error):
                message = (
                    f"the device {self._device} ran out of memory. Free some, use fewer threads, "
                    "or leave the device out."
                )
            elif is_out_of_cpu_memory(error):
                message = "this machine ran out of memory."
            else:
                raise
            raise DeviceMemoryError(message) from None

    def from_numpy(self, values: Floats, *, copy: bool = False) -> Tensor:
        self._keep_to_one_thread_in_a_pool()
        if not values.flags.writeable or min(values.strides) < 0:  # a tensor can be neither
            values = values.copy()
        return torch.from_numpy(values).to(self._device, torch.float64, copy=copy)

    def _keep_to_one_thread_in_a_pool(self) -> None:
        """The threads of `Workers` already fill the cores, and PyTorch would give each a team."""
        if threading.get_ident() != self._owner and torch.get_num_threads() > 1:
            torch.set_num_threads(1)

    def to_numpy(self, values: Tensor) -> Floats:
        return values.cpu().numpy()

    def reduce(self, values: Tensor, prime: int, out: Tensor | None = None) -> Tensor:
        # CUDA divides by a Python number through its reciprocal, which rounds twice and could leave
        # a residue too large. By a tensor on the device, it divides as NumPy does.
        multiples = values / values.new_full((), float(prime))
        multiples.round_()
        return torch.sub(values, multiples, alpha=float(prime), out=out)

    def round_in_place(self, values: Tensor) -> None:
        values.round_()

    def to_int64(self, values: Tensor) -> Tensor:
        return values.to(torch.int64)

    def elementwise(self, function: Callable[..., Tensor], *arrays: Tensor, out: Tensor) -> Tensor:
        return function(*arrays, out)
