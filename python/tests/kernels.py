"""Kernels for the tests, with their mathematics in NumPy."""

import numpy as np

import kerngrad

BLEND = """
kernel void blend(global const double* x, global const double* w, double a,
                  global double* y, global double* z) {
  int i = get_global_id(0), n = get_global_size(0);
  y[i] = sin(a * x[i]) * w[(i + 1) % n];
  z[i] = a * x[i] * w[i];
}"""

SWING = """
kernel void swing(global double* x, global const double* w, double dt) {
  int i = get_global_id(0);
  x[i] += dt * w[i] * cos(x[i]);
}"""


def make_blend(**options):
    signature = {"inputs": ["x", "w", "a"], "outputs": {"y": "x", "z": "x"}, "global_size": "x"}
    return kerngrad.function(BLEND, **signature | options)


blend = make_blend()
swing = kerngrad.function(SWING, inputs=["x", "w", "dt"], outputs={"x": "x"}, global_size="x")


def blend_formula(x, w, a):
    return np.sin(a * x) * np.roll(w, -1), a * x * w


def swing_formula(x, w, dt):
    return x + dt * w * np.cos(x)


def random(count, n=4, seed=0):
    return tuple(np.random.default_rng(seed).uniform(-1, 1, (count, n)))


def flat(arrays):
    return np.concatenate([np.ravel(it) for it in arrays])


def jacobian_of(formula, *args):
    """Differentiates by complex steps, which are exact to rounding."""
    point, ends = flat(args), np.cumsum([np.size(it) for it in args])[:-1]
    steps = (np.split(point + 1e-30j * unit, ends) for unit in np.eye(point.size))
    return np.array([np.ravel(formula(*step)).imag / 1e-30 for step in steps]).T


def close(found, expected, tolerance=1e-12):
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
