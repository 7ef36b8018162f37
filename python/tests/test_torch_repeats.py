"""A call that follows a similar one is still looked at for all that differs."""

import gc
import weakref

import pytest
import torch
from torch import func
from torch.autograd import forward_ad
from torch.testing import assert_close
from torch_kernels import (
    inputs,
    make_mix,
    on_each_device,
    random,
    reference,
    swing_reference,
    swings,
)

import kerngrad
from kerngrad._torch import shortcut


def warm(device="cpu", grad=False):
    mix = make_mix()
    x, w, _ = inputs(device, grad=grad)
    mix(x, w, 0.5, 1)
    return mix, x, w


@on_each_device
def test_each_call_has_its_own_numbers_tensors_and_sizes(device):
    mix = make_mix()
    sizes = [4, 4, *range(1, 12), 4]
    calls = [(*inputs(device, n, i, True)[:2], 0.1 * i, i % 3) for i, n in enumerate(sizes)]
    # All the graphs exist before any is used.
    for args, outputs in [(args, mix(*args)) for args in calls]:
        due = reference(*args)
        assert_close(outputs, due)
        assert_close(*(torch.autograd.grad(it[0].sum(), args[:2]) for it in (outputs, due)))


@on_each_device
def test_repeated_calls_and_their_backward_passes_take_the_shortcut(device, monkeypatch):
    mix = make_mix()
    calls = [inputs(device, n, grad=True)[:2] for n in range(1, 20)]
    for x, w in calls:
        mix(x, w, 0.5, 1)
        assert_close(mix(x, x, 0.5, 1), reference(x, x, 0.5, 1))
    for long_way in "pack", "pull_back":
        monkeypatch.delattr(shortcut, long_way)
    for x, w in calls:
        outputs = mix(x, w, 0.3, 2), reference(x, w, 0.3, 2)
        assert "Shortcut" in outputs[0][0].grad_fn.name()
        assert_close(*(torch.autograd.grad(y.sum(), (x, w)) for y, _ in outputs))


def test_constants_of_a_recording_are_compared():
    x = random(4)
    for steps in 2, 3, 2:
        assert_close(swings(x, 0.1, steps), swing_reference(x, 0.1, steps))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda w: w.float(), "`w`.*float32"),
        (lambda w: random(8)[::2], "`w`.*contiguous"),
        (lambda w: w.to_sparse(), "`w`.*contiguous"),
        (lambda w: w.to("meta"), "`w` is on meta"),
        (lambda w: 1.0, "`w` takes an array"),
    ],
)
def test_a_wrong_argument_is_still_named(change, message):
    mix, x, w = warm()
    with pytest.raises(kerngrad.ArgumentError, match=message):
        mix(x, change(w), 0.5, 1)


def test_a_lazy_negation_is_still_seen():
    mix, x, w = warm()
    assert_close(mix(x, torch._neg_view(w), 0.5, 1), reference(x, -w, 0.5, 1))


def test_a_graph_is_made_just_when_one_is_wanted():
    mix, x, w = warm()
    for mode in torch.no_grad, torch.enable_grad, torch.inference_mode, torch.enable_grad:
        for is_wanted in False, True, False:
            w.requires_grad_(is_wanted)
            with mode():
                y, _ = mix(x, w, 0.5, 1)
            assert y.requires_grad == (is_wanted and mode is torch.enable_grad)


@pytest.mark.parametrize("grad", [False, True])
def test_forward_mode_and_transforms_are_still_seen(grad):
    mix, x, w = warm(grad=grad)

    def use(f):
        with forward_ad.dual_level():
            y, _ = f(forward_ad.make_dual(x, w), w, 0.5, 1)
            tangent = forward_ad.unpack_dual(y).tangent
        of_x = lambda x: f(x, w, 0.5, 1)[0]  # noqa: E731
        return tangent, func.vmap(of_x)(random(3, 4)), func.jacrev(of_x)(x), func.jacfwd(of_x)(x)

    assert_close(use(mix), use(reference))


def test_a_backward_pass_sees_what_has_become_of_its_inputs():
    mix, x, w = warm(grad=True)
    y, _ = mix(x, w, 0.5, 1)
    w.data = random(8)[::2]
    with pytest.raises(kerngrad.ArgumentError, match="`w`.*contiguous"):
        y.sum().backward(retain_graph=True)
    w.data = random(4, seed=7)
    due, _ = reference(x, w, 0.5, 1)
    assert_close(*(torch.autograd.grad(it.sum(), x) for it in (y, due)))


def test_numbers_may_stand_before_and_between_the_tensors():
    source = """kernel void k(double a, global const double* x, int n, double b,
                              global const double* w, global double* y) {
      int i = get_global_id(0);
      y[i] = a * x[i] + b * x[i] * w[i];
    }"""
    names = ["a", "x", "n", "b", "w"]
    k = kerngrad.function(source, inputs=names, outputs={"y": lambda n: n}, global_size=lambda n: n)
    x, w, _ = inputs(grad=True)
    for a, n, b in (2.0, 4, 3.0), (5.0, 4, 7.0), (5.0, 2, 7.0):
        y, due = k(a, x, n, b, w), (a * x + b * x * w)[:n]
        assert_close(*([it, *torch.autograd.grad(it.sum(), (x, w))] for it in (y, due)))


def test_a_graph_keeps_the_function_and_the_function_keeps_no_tensor():
    mix, x, w = warm(grad=True)
    other = random(4)
    mix(x, other, 0.5, 1)
    other = weakref.ref(other)
    assert other() is None
    y, _ = mix(x, w, 0.5, 1)
    del mix
    gc.collect()
    due, _ = reference(x, w, 0.5, 1)
    assert_close(*(torch.autograd.grad(it.sum(), x) for it in (y, due)))
