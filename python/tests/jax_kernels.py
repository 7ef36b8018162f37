"""Kernels for the tests of JAX, each beside the same mathematics in JAX itself."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import kerngrad

# This must precede JAX's first use, so every test of JAX imports this module.
jax.config.update("jax_num_cpu_devices", 2)

N = 6
SOURCE = """
kernel void mix(global const float* x, global const float* w, float a, global float* y, int n) {
  int i = get_global_id(0);
  y[i] = sin(a * x[i]) * w[i] + x[i] * x[(i + 1) % n] * w[i] * w[i];
}
kernel void powers(global const float* x, int times, global float* y, global int* sign,
                   global float* total) {
  int i = get_global_id(0);
  float product = 1;
  for (int k = 0; k < times; k++) product = product * x[i] + 0.5f;
  y[i] = product;
  sign[i] = x[i] > 0;
  total[i] += x[i] * total[i];
}"""

mix = kerngrad.function(
    SOURCE,
    "mix",
    inputs=["x", "w", "a"],
    outputs={"y": "x"},
    fixed={"n": lambda x: x.size},
    global_size="x",
)
powers = kerngrad.function(
    SOURCE,
    "powers",
    inputs=["x", "times", "total"],
    outputs={"y": "x", "sign": "x", "total": "x"},
    global_size="x",
)


def mix_in_jax(x, w, a):
    return jnp.sin(a * x) * w + x * jnp.roll(x, -1) * w * w


def powers_in_jax(x, times, total):
    product = jnp.ones_like(x)
    for _ in range(times):
        product = product * x + 0.5
    return product, (x > 0).astype(jnp.int32), total + x * total


def elementwise(parameters, statement, inputs, **options):
    """A function whose output `y` has the shape of its input `x`."""
    source = f"kernel void each({parameters}) {{\n  size_t i = get_global_id(0);\n  {statement}\n}}"
    return kerngrad.function(source, inputs=inputs, outputs={"y": "x"}, global_size="x", **options)


def random(*shape, seed=0):
    return jnp.asarray(np.random.default_rng([seed, *shape]).uniform(-1, 1, shape), jnp.float32)


def assert_close(found, due, tolerance=2e-5):
    assert jax.tree.structure(found) == jax.tree.structure(due)
    for one, other in zip(jax.tree.leaves(found), jax.tree.leaves(due), strict=True):
        assert (one.shape, one.dtype) == (other.shape, other.dtype)
        if one.dtype != jax.dtypes.float0:
            np.testing.assert_allclose(one, other, rtol=tolerance, atol=tolerance)


def assert_alike(transform, *args, pair=(mix, mix_in_jax)):
    """Compares what a transformation makes of a kernel and of its mathematics."""
    assert_close(*(jax.jit(transform(function))(*args) for function in pair))


@pytest.fixture(params=["cpu", "cuda"], autouse=True)
def devices(request):
    """Runs a test on each platform."""
    try:
        found = jax.devices(request.param)
    except RuntimeError:
        pytest.skip("JAX finds no NVIDIA GPU")
    with jax.default_device(found[0]):
        yield found
