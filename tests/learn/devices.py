import pytest
import torch

_NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")

on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=_NO_GPU)])
