"""Eager calls that keep a tape: recordings, and kernels whose atomics decide where they write."""

import pytest
import torch
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from torch_kernels import agree, inputs, on_each_device, random, swing_reference, swings

import kerngrad

compact = kerngrad.function(
    """kernel void compact(global const double* x, global double* y, global double* twice,
                           global int* count) {
         int i = get_global_id(0);
         if (x[i] > 0) y[atomic_inc(count)] = x[i] * x[i];
         twice[i] = 2 * x[i];
       }""",
    inputs=["x"],
    outputs={"y": "x", "twice": "x", "count": ()},
    global_size="x",
    local_size=64,
)


def loss(x):
    return compact(x)[0].square().sum()


@on_each_device
def test_a_compaction_is_differentiated_in_the_order_that_it_had(device):
    x = random(1 << 16, device=device).requires_grad_()
    losses = [loss(x), loss(x)]
    for value in *losses, losses[0]:
        assert_close(*torch.autograd.grad(value, x, retain_graph=True), 4 * x.relu() ** 3)


def test_a_compaction_is_refused_wherever_it_would_run_again():
    x = random(64).requires_grad_()

    def with_new_storage():
        value = loss(x)
        x.data = x.data.clone()
        value.backward()

    for use in (
        lambda: torch.autograd.grad(loss(x), x, create_graph=True),
        lambda: torch.func.grad(loss)(x),
        lambda: torch.func.jvp(loss, (x,), (x,)),
        lambda: checkpoint(loss, x, use_reentrant=False).backward(),
        lambda: checkpoint(loss, x, use_reentrant=True).backward(),
        with_new_storage,
    ):
        with pytest.raises(kerngrad.RefusedError, match="a second run would differ"):
            use()


@on_each_device
@pytest.mark.parametrize("create_graph", [False, True])
def test_a_recording_gives_the_same_with_and_without_its_tape(device, create_graph):
    x, w, dt = inputs(device, grad=True)

    def gradients(f):
        return torch.autograd.grad(f(x, dt, 7).mul_(w).sum(), (x, dt), create_graph=create_graph)

    agree(gradients, swings, swing_reference)


def test_a_backward_pass_frees_the_tape():
    x = random(4).requires_grad_()
    y = swings(x, 0.1, 7)
    y.sum().backward(retain_graph=True)
    assert y.grad_fn.tape is not None
    y.sum().backward()
    assert y.grad_fn.tape is None


def test_a_tape_does_not_hide_a_changed_input():
    x = random(4).requires_grad_().clone()
    y = swings(x, 0.1, 7)
    x.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()
