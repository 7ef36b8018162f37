"""What the operator takes: types, layouts, devices and streams."""

import copy
import gc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch
from kernels import make_blend
from torch import func
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch_kernels import (
    agree,
    inputs,
    loss_of,
    make_mix,
    mix,
    needs_gpu,
    on_each_device,
    random,
    reference,
    swing,
    swing_reference,
    swings,
)

import kerngrad


@on_each_device
def test_an_updated_buffer_is_a_new_tensor(device):
    x, _, dt = inputs(device)
    before = x.clone()
    agree(lambda f: func.jacrev(f, (0, 1))(x, dt, 5), swing, swing_reference)
    assert_close(x, before)


@on_each_device
def test_a_recording_has_first_derivatives_only(device):
    x, v, _ = inputs(device)
    for jacobian in func.jacrev, func.jacfwd:
        agree(lambda f, of=jacobian: of(f)(x, 0.1, 5), swings, swing_reference)
    product = torch.autograd.functional.jvp
    agree(lambda f: product(lambda x: f(x, 0.1, 5), x, v), swings, swing_reference)
    with pytest.raises(kerngrad.Error, match="recording"):
        func.hessian(swings)(x, 0.1, 5)


@on_each_device
def test_half_floats_vectors_and_integers(device):
    scale = kerngrad.function(
        """kernel void scale(global const half* x, float2 line, global int* signs, global half* y) {
             int i = get_global_id(0);
             float value = vload_half(i, x);
             signs[i] = value < 0;
             vstore_half(line.x * value * value + line.y, i, y);
           }""",
        inputs=["x", "line"],
        outputs={"signs": "x", "y": "x"},
        global_size="x",
    )
    x = torch.tensor([-1, 2, 3], dtype=torch.float16, device=device, requires_grad=True)
    signs, y = scale(x, (2.0, 1.0))
    y.sum().backward()
    assert (signs.tolist(), y.tolist(), x.grad.tolist()) == ([1, 0, 0], [3, 9, 19], [-4, 8, 12])
    _, tangent = func.jvp(lambda x: scale(x, (2.0, 1.0))[1], (x,), (torch.ones_like(x),))
    assert_close(tangent, x.grad)


def test_the_methods_of_a_function_take_tensors():
    (x, w, _), (v, u, _) = inputs(), inputs(seed=1)
    a, one = torch.tensor([0.5, 1.0], dtype=torch.float64)
    seeds = (u, random(4, 2))

    def at(x, w, a):
        return reference(x, w, a, 1)

    _, pullback = mix.vjp(x, w, 0.5, 1, wrt=["x", "w", "a"])
    assert_close(pullback(seeds), func.vjp(at, x, w, a)[1](seeds))
    tangents = {"x": v, "w": u, "a": 1.0}
    assert_close(mix.jvp((x, w, 0.5, 1), tangents), func.jvp(at, (x, w, a), (v, u, one)))
    expected = func.jvp(lambda *args: func.vjp(at, *args)[1](seeds), (x, w, a), (v, u, one))[1]
    assert_close(mix.hvp((x, w, 0.5, 1), seeds, tangents), expected)
    with pytest.raises(kerngrad.ArgumentError, match=r"`z`.* shape \(2, 4\)"):
        pullback((u, random(2, 4)))
    with pytest.raises(kerngrad.ArgumentError, match="`x` is a `ndarray`, in a call with PyTorch"):
        mix.vjp(x.numpy(), w.numpy(), 0.5, 1)[1](seeds)


def test_a_pullback_is_that_of_the_tensors_as_they_were():
    x, seed, _ = inputs()
    expected = func.vjp(lambda x: swing_reference(x, 0.1, 2), x)[1](seed)
    _, pullback = swing.vjp(x, 0.1, 2)
    x += 1
    assert_close(pullback(seed), expected)


def test_a_recording_is_differentiated_by_a_float():
    x, v, _ = inputs()
    dt, one = torch.tensor([0.1, 1.0], dtype=torch.float64)
    expected = func.jvp(lambda dt: swing_reference(x, dt, 3), (dt,), (one,))
    assert_close(swings.jvp((x, 0.1, 3), {"dt": 1.0}), expected)
    assert_close(swings.vjp(x, 0.1, 3, wrt="dt")[1](v), (expected[1] @ v,))


@on_each_device
def test_cotangents_of_any_layout(device):
    x, w, a = inputs(device, grad=True)
    wide = random(9, 4, device=device)
    for seed in wide[0, :2].expand(4, 2), wide[:2].t(), wide[1::2, ::2], wide.view(-1)[1:9]:
        agree(lambda f, it=seed: torch.autograd.grad(f(x, w, a, 1)[1], (x, w), it.reshape(4, 2)))
    rows = torch.tensor([3, 0, 3], device=device)
    looked_up = lambda z: torch.nn.functional.embedding(rows, z, sparse=True)  # noqa: E731
    (found,) = torch.autograd.grad(looked_up(mix(x, w, a, 1)[1]).sum(), x)
    assert_close(found, *torch.autograd.grad(reference(x, w, a, 1)[1][rows].sum(), x))


@on_each_device
def test_empty_tensors(device):
    x, w, a = inputs(device, n=0, grad=True)
    y, z = mix(x, w, a, 1)
    (y.sum() + z.sum()).backward()
    assert (z.shape, x.grad.shape, a.grad.item()) == ((0, 2), (0,), 0)


def test_an_output_may_be_changed_in_place():
    args = inputs(grad=True)
    agree(lambda f: torch.autograd.grad(f(*args, 1)[0].mul_(3).exp_().sum(), args))


def test_threads_share_a_function():
    def gradients(f, seed):
        args = inputs(n=4 + seed % 3, seed=seed, grad=True)
        return torch.autograd.grad(loss_of(f)(*args), args)

    with ThreadPoolExecutor(4) as pool:
        agree(lambda f: list(pool.map(partial(gradients, f), range(48))), make_mix())


def test_modes_and_the_profiler_see_the_operator():
    seen = []

    class Watching:
        def watch(self, operator, types, args=(), kwargs=None):
            seen.append(operator)
            return operator(*args, **kwargs or {})

    class Dispatches(Watching, TorchDispatchMode):
        __torch_dispatch__ = Watching.watch

    class Functions(Watching, TorchFunctionMode):
        __torch_function__ = Watching.watch

    args = inputs()
    mix(*args, 1)
    for mode in Dispatches, Functions:
        with mode():
            mix(*args, 1)
    assert seen.count(torch.ops.kerngrad.run.default) == 2
    with torch.autograd.profiler.profile() as profile:
        mix(*args, 1)
    assert "kerngrad::mix_up" in [event.name for event in profile.function_events]


def test_slices_lazy_negations_and_numpy_numbers():
    x, w = random(9)[1:5], torch._neg_view(random(4))
    assert_close(mix(x, w, np.float64(0.5), np.int32(1)), reference(x, w, 0.5, 1))


def test_inference_mode_and_meta_tensors():
    with torch.inference_mode():
        agree(lambda f: f(*inputs(), 1))
    y, z = mix(*inputs("meta"), 1)
    assert (y.shape, z.shape, z.device.type) == ((4,), (4, 2), "meta")


def test_a_module_that_holds_a_function_is_copied():
    module = torch.nn.Module()
    module.function = mix
    agree(lambda f: f(*inputs(), 1), copy.deepcopy(module).function)


@pytest.mark.parametrize(
    ("w", "message"),
    [
        (random(4).float(), "`w`.*float32"),
        (random(4).bfloat16(), "`w`.*bfloat16"),
        (random(8)[::2], "`w`.*contiguous"),
        (random(4).to_sparse(), "`w`.*contiguous"),
        (random(4, device="meta"), "`w` is on meta, but `x` is on cpu"),
        (np.ones(4), "`w` is a `ndarray`"),
        (1.0, "`w`"),
    ],
)
def test_a_wrong_argument_is_named(w, message):
    with pytest.raises(kerngrad.ArgumentError, match=message):
        mix(random(4), w, 0.5, 1)


def test_a_tensor_cannot_be_fixed():
    a = torch.nn.Parameter(torch.tensor(0.5))
    with pytest.raises(kerngrad.ArgumentError, match="(?s)`a` holds .* array.*as an input"):
        make_blend(inputs=["x", "w"], fixed={"a": a})(random(4), random(4))


def test_a_refusal_reaches_the_backward_pass():
    hashed = kerngrad.function(
        """kernel void hashed(global const float* x, global float* y) {
             y[0] = as_float(as_int(x[0]) * 3);
           }""",
        inputs=["x"],
        outputs={"y": "x"},
        global_size=1,
    )
    y = hashed(torch.ones(1, requires_grad=True))
    with pytest.raises(kerngrad.Error, match=r"as_int\(x\[0\]\) \* 3"):
        y.backward()


@needs_gpu
def test_work_is_queued_on_the_current_stream_without_waiting():
    def gradients(f, args):
        return torch.autograd.grad(f(*[2 * arg for arg in args], 1)[0].sum(), args)

    with torch.cuda.stream(stream := torch.cuda.Stream()):
        args = inputs("cuda", grad=True)
        expected = gradients(reference, args)
        gradients(mix, inputs("cuda", seed=1, grad=True))  # Loading kernels may wait.
        gc.collect()  # So may unloading those of earlier tests.
        torch.cuda._sleep(2_000_000_000)
        found = gradients(mix, args)
        assert not stream.query()
        assert_close(found, expected)


@needs_gpu
def test_scratch_comes_from_the_caching_allocator_and_returns():
    x = random(1024, device="cuda").requires_grad_()
    y, seed = swing(x, 0.001, 2000), torch.ones_like(x)
    gc.collect()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    torch.autograd.grad(y, x, seed)
    assert torch.cuda.max_memory_allocated() > before + x.nbytes
    assert torch.cuda.memory_allocated() == before


@on_each_device
def test_a_tape_is_freed_while_an_exception_unwinds(device):
    x = random(4, device=device).requires_grad_()
    with pytest.raises(KeyError):
        swings(x, 0.1, 7) + {}["missing"]
