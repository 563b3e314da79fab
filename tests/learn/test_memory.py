"""Batches run in parts that suit the memory. Running out of it is never a checkpoint's fault."""

import errno
import os
from types import SimpleNamespace

import pytest
import safetensors.torch
import torch
from click.testing import CliRunner

import circuitcheck as cc
from circuitcheck import learn
from circuitcheck.cli import main
from circuitcheck.learn.checkpoints import Checkpoint
from circuitcheck.learn.model import floats_at_once, rows_at_once
from circuitcheck.parallel import devices

ROWS = learn.copy_data("local", 4, 2, rows=8, held_out=8).train
ONE_EPOCH, TWO_EPOCHS = (learn.Recipe(learn.AdamW(), epochs) for epochs in (1, 2))


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def allocate_too_much(*_, **__):
    torch.empty(2**60, dtype=torch.uint8)


FAULTS = {
    "allocator": raising(torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")),
    "driver": raising(RuntimeError("CUDA error: out of memory")),
    "cublas": raising(RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublas`")),
    "cpu": allocate_too_much,
    "cpu, mapping a file": raising(OSError(errno.ENOMEM, os.strerror(errno.ENOMEM))),
}


@pytest.fixture(params=FAULTS)
def runs_out(request, monkeypatch):
    """`with runs_out(owner, name)` makes that function fail, and expects the right error."""

    def runs_out(owner, name):
        monkeypatch.setattr(owner, name, FAULTS[request.param])
        machine = "this machine" if request.param.startswith("cpu") else "the GPU"
        return pytest.raises(cc.BudgetError, match=f"^{machine} ran out of memory")

    return runs_out


def model():
    return learn.HMM(4, 2, 2, seed=0)


@pytest.fixture
def checkpoint(tmp_path):
    learn.train(model(), ROWS, recipe=ONE_EPOCH, checkpoint=(path := tmp_path / "a.safetensors"))
    return path


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (learn.HMM, "log_prob"),
        (Checkpoint, "group"),
        (torch.Tensor, "copy_"),  # load_state_dict wraps what this raises
        (safetensors.torch, "save"),
    ],
    ids=["a step", "reading", "moving to the device", "saving"],
)
def test_training_leaves_its_checkpoint_whole(runs_out, checkpoint, owner, name):
    before, fresh = checkpoint.read_bytes(), model()
    with runs_out(owner, name):
        learn.train(fresh, ROWS, recipe=TWO_EPOCHS, checkpoint=checkpoint)
    assert [path.read_bytes() for path in checkpoint.parent.iterdir()] == [before]


def test_loading_weights(runs_out, checkpoint):
    with runs_out(Checkpoint, "group"):
        learn.load_weights(model(), checkpoint)


def test_evaluating(runs_out):
    with runs_out(learn.HMM, "log_prob"):
        learn.evaluate(model(), ROWS)


def test_building_a_module(runs_out):
    with runs_out(torch.nn.Module, "to"):
        learn.CircuitModule(cc.families.copy(4))


def test_the_torch_backend(runs_out):
    with runs_out(learn.CircuitModule, "forward"):
        cc.likelihood(cc.families.copy(4), ROWS.tokens, backend="torch")


def test_an_experiment_exits_with_3(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.nn.Module, "to", FAULTS["allocator"])
    result = CliRunner().invoke(main, ["experiment", "table2", "--preset=smoke", f"-o{tmp_path}"])
    assert result.exit_code == 3
    assert result.stderr.startswith("circuitcheck: error: the GPU ran out of memory.")


def test_another_fault_of_the_gpu_is_not_blamed_on_the_checkpoint(monkeypatch, checkpoint):
    monkeypatch.setattr(Checkpoint, "group", raising(RuntimeError("CUDA error: unknown error")))
    with pytest.raises(cc.InputError, match=r"^the GPU has failed"):
        learn.load_weights(model(), checkpoint)


def test_python_s_own_error(monkeypatch, checkpoint):
    monkeypatch.setattr(Checkpoint, "group", raising(MemoryError()))
    with pytest.raises(cc.BudgetError, match="this machine ran out of memory"):
        learn.load_weights(model(), checkpoint)


def test_other_errors_pass_unchanged(monkeypatch):
    monkeypatch.setattr(learn.HMM, "log_prob", raising(RuntimeError("shapes differ")))
    with pytest.raises(RuntimeError, match="shapes differ"):
        learn.evaluate(model(), ROWS)


def give_memory(monkeypatch, count):
    monkeypatch.setattr("circuitcheck.learn.model.total_memory", lambda _: count)


def test_parts_grow_with_a_gpu_s_memory(monkeypatch):
    def properties(device):
        return SimpleNamespace(total_memory=[8 << 30, 96 << 30][device.index])

    monkeypatch.setattr(torch.cuda, "get_device_properties", properties)
    monkeypatch.setattr("circuitcheck.learn.model.total_memory", devices.total_memory.__wrapped__)
    small, large = (floats_at_once(torch.device("cuda", i), torch.float32) for i in (0, 1))
    assert large == 12 * small and 4 * small < 8 << 30
    assert floats_at_once(torch.device("cuda", 0), torch.float64) == small // 2


def test_parts_shrink_with_a_machine_s_memory_but_do_not_grow_with_it(monkeypatch):
    counts = []
    for memory in (1, 1 << 20, 1 << 22, 1 << 34, 1 << 40):
        give_memory(monkeypatch, memory)
        counts.append(rows_at_once(model(), 4))
    assert 1 == counts[0] < counts[1] < counts[2] < counts[3] == counts[4]


def test_a_run_resumes_with_its_own_parts_if_they_fit(tmp_path, monkeypatch):
    def trained(memory, recipe, name=None):
        give_memory(monkeypatch, memory)
        with_dropout = learn.Transformer(4, 4, 2, seed=0)
        learn.train(with_dropout, ROWS, recipe=recipe, checkpoint=name and tmp_path / name)
        return torch.nn.utils.parameters_to_vector(with_dropout.parameters())

    little, much = 1, 1 << 34
    straight = trained(little, TWO_EPOCHS)
    assert not torch.equal(straight, trained(much, TWO_EPOCHS))
    trained(little, ONE_EPOCH, "grown")
    assert torch.equal(straight, trained(much, TWO_EPOCHS, "grown"))
    trained(much, ONE_EPOCH, "shrunk")
    with pytest.warns(cc.CircuitCheckWarning, match="not reach the very same weights"):
        trained(little, TWO_EPOCHS, "shrunk")
