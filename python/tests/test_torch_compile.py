"""The operator under `opcheck`, `torch.compile` and `DistributedDataParallel`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch._inductor.config
from manual import ROOT, run_examples
from torch import func
from torch_kernels import (
    agree,
    inputs,
    loss_of,
    mix,
    on_each_device,
    random,
    reference,
    swing_reference,
    swings,
)
from torch_worker import Model, batch, train

import kerngrad.torch

ALL = (0, 1, 2)


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def traced(function, **options):
    """Compiles through every stage that sees the operator, but generates no C++."""
    return torch.compile(function, fullgraph=True, backend="aot_eager", **options)


def value_and_gradients(loss, args):
    value = loss(*args)
    return value, torch.autograd.grad(value, [arg for arg in args if torch.is_tensor(arg)])


@on_each_device
def test_opcheck(device):
    x, w, a = inputs(device, grad=True)
    for args in (x, w, a, 1), (x, w, 0.5, 2):
        report = torch.library.opcheck(*kerngrad.torch.operator(mix, *args))
        assert set(report.values()) == {"SUCCESS"}


@on_each_device
def test_inductor_keeps_the_layouts_that_the_kernel_needs(device):
    def weighted(f):
        return lambda x, w: f((2 * x.t()).contiguous(), w, 0.5, 1)[0].t() * x

    def flat_reference(x, w, a, shift):
        return [reference(x.view(-1), w.view(-1), a, shift)[0].view(x.shape)]

    args = [random(*shape, device=device).requires_grad_() for shape in [(2, 3), (3, 2)]]
    # Probing the instruction set and precompiling headers would take most of the time.
    quick = {"cpp.vec_isa_ok": False, "cpp_cache_precompile_headers": False, "compile_threads": 1}
    with torch._inductor.config.patch(quick):
        compiled = torch.compile(weighted(mix), fullgraph=True)
        found = value_and_gradients(lambda *args: compiled(*args).sum(), args)
    expected = value_and_gradients(lambda *args: weighted(flat_reference)(*args).sum(), args)
    torch.testing.assert_close(found, expected)


def test_one_graph_serves_every_size():
    loss = traced(lambda x, w, a: mix(x, w, a, x.shape[0] - 1)[0].sum(), dynamic=True)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for n in 4, 5, 9:
            args = inputs(n=n, grad=True)
            expected = value_and_gradients(lambda *a: reference(*a, len(a[0]) - 1)[0].sum(), args)
            torch.testing.assert_close(value_and_gradients(loss, args), expected)


def test_numbers_may_change_between_calls():
    x, w, _ = inputs()
    compiled = traced(lambda *args: mix(*args))
    for a, shift in (0.5, 1), (1.5, 2), (2.5, 3):
        torch.testing.assert_close(compiled(x, w, a, shift), reference(x, w, a, shift))


def test_a_recording_is_compiled_for_each_size_and_count():
    compiled = traced(lambda x, dt, steps: swings(x, dt, steps).sum(), dynamic=True)
    for n, dt, steps in (4, 0.1, 2), (5, 0.2, 3):
        args = random(n).requires_grad_(), dt, steps
        expected = value_and_gradients(lambda *args: swing_reference(*args).sum(), args)
        torch.testing.assert_close(value_and_gradients(compiled, args), expected)


def test_transforms_are_compiled_too():
    def transformed(f):
        gradient = func.grad(loss_of(f), ALL)
        return traced(lambda args, tangents: func.jvp(gradient, args, tangents))

    agree(lambda f: transformed(f)(inputs(), inputs(seed=1)))


def test_two_processes_train_as_one(tmp_path):
    worker = Path(__file__).with_name("torch_worker.py")
    environment = {
        **os.environ,
        "PYTHONPATH": str(ROOT / "python"),
        "GLOO_SOCKET_IFNAME": loopback(),
    }
    commands = [[sys.executable, worker, str(rank), tmp_path] for rank in range(2)]
    workers = [subprocess.Popen(command, env=environment) for command in commands]
    try:
        assert [worker.wait(timeout=600) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()

    expected = train(Model(reference), lambda model: (model(batch(0)) + model(batch(1))) / 2)
    for rank in range(2):
        for trained in torch.load(tmp_path / f"{rank}.pt"):
            torch.testing.assert_close(trained, expected)


def test_the_manual():
    run_examples("docs/pytorch.md")


def loopback():
    return "lo0" if sys.platform == "darwin" else "lo"


def test_compiled_autograd_takes_over_an_eager_graph():
    def gradients(function, recording, n, a):
        x, w, _ = inputs(n=n, grad=True)
        loss = function(x, w, a, 1)[0].sum() + function(x, x, a, 2)[1].sum()
        loss = loss + recording(w, a, 3).sum()
        with torch._dynamo.config.patch(compiled_autograd=function is mix):
            torch.compile(lambda: loss.backward(), backend="aot_eager")()
        return x.grad, w.grad

    for n, a in (4, 0.5), (4, 0.7), (5, 0.7):
        due = gradients(reference, swing_reference, n, a)
        torch.testing.assert_close(gradients(mix, swings, n, a), due)
