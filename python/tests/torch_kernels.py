"""A kernel for the PyTorch tests, and the same mathematics in PyTorch's own operators."""

import pytest
import torch

import kerngrad

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch finds no CUDA device")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])

MIX = """
kernel void mix_up(global const double* x, global const double* w, double a, int shift,
                   global double* y, global double* z) {
  int i = get_global_id(0), n = get_global_size(0);
  y[i] = sin(a * x[i]) * w[i] * x[(i + shift) % n];
  z[2 * i] = x[i] * w[0] * w[i];
  z[2 * i + 1] = a * a * x[i];
}"""


def make_mix(**options):
    return kerngrad.function(
        MIX,
        inputs=["x", "w", "a", "shift"],
        outputs={"y": "x", "z": lambda x: (x.size, 2)},
        global_size="x",
        local_size=1,
        **options,
    )


mix = make_mix()


def reference(x, w, a, shift):
    return torch.sin(a * x) * w * x.roll(-shift), torch.stack([x * w[0] * w, a * a * x], 1)


SWING = """
kernel void swing(global double* x, double dt, int steps) {
  int i = get_global_id(0);
  for (int step = 0; step < steps; step++) x[i] += dt * cos(x[i]);
}"""
swing = kerngrad.function(
    SWING, inputs=["x", "dt", "steps"], outputs={"x": "x"}, global_size="x", local_size=1
)


def swing_reference(x, dt, steps):
    for _ in range(steps):
        x = x + dt * x.cos()
    return x


@kerngrad.recording()
def swings(x, dt, steps):
    for _ in range(steps):
        x = swing(x, dt, 1)
    return x


def loss_of(function):
    """Gives a number whose cotangents for the kernel depend on the inputs too."""

    def loss(x, w, a):
        y, z = function(x, w, a, 1)
        return (y * z[:, 0]).sum() + z.sin().sum()

    return loss


def random(*shape, device="cpu", seed=0):
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(shape, dtype=torch.float64, generator=generator).to(device)


def inputs(device="cpu", n=4, seed=0, grad=False):
    shapes = enumerate([(n,), (n,), ()], start=3 * seed)
    return tuple(random(*s, device=device, seed=k).requires_grad_(grad) for k, s in shapes)


def agree(use, function=mix, oracle=reference):
    """Asserts that `use` gives the same from the kernel as from PyTorch's operators."""
    torch.testing.assert_close(use(function), use(oracle))
