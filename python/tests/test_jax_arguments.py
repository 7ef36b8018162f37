"""What may be passed with JAX's arrays, and how the rest is refused."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax_kernels import (
    N,
    assert_alike,
    assert_close,
    devices,  # noqa: F401
    elementwise,
    mix,
    mix_in_jax,
    powers,
    powers_in_jax,
    random,
)

import kerngrad

FLOATS = "global const float* x, global float* y"


def test_numbers_and_numpy_s_arrays_are_operands():
    x, w = random(N), np.asarray(random(N, seed=1))
    for a in (1.5, 2, np.float32(0.25), np.array(3, np.float32)):
        due = mix_in_jax(x, w, float(a))
        assert_close([mix(x, w, a), jax.jit(mix)(x, w, a)], [due, due])
    lowered = [jax.jit(lambda x, a=a: mix(x, x, a)).lower(x).as_text() for a in (1.0, 2.0)]
    assert len({text.split('name = "mix-')[1][:40] for text in lowered}) == 1


def test_a_call_without_jit_follows_its_numbers():
    x = random(N)
    for times, a in [(1, 0.5), (2, -1.5), (1, 0.5)]:
        assert_close(powers(x, times, x), powers_in_jax(x, times, x))
        assert_close(mix(x, x, a), mix_in_jax(x, x, a))
    with jax.disable_jit():
        assert_close(mix(x, x, 3.0), mix_in_jax(x, x, 3.0))


def test_a_traced_integer_bounds_a_loop():
    gradient = lambda it: jax.grad(lambda x, times: it(x, times, x)[0].sum())  # noqa: E731
    compiled = jax.jit(gradient(powers))
    for times in (0, 3, 200):
        assert_close(compiled(random(N), times), gradient(powers_in_jax)(random(N), times))


def test_a_vector_passed_by_value():
    line = elementwise(f"{FLOATS}, float3 c", "y[i] = (c.x * x[i] + c.y) * c.z;", ["x", "c"])
    pair = line, lambda x, c: (c[0] * x + c[1]) * c[2]
    x = random(N)
    assert_close(line(x, (1, 2.0, 3.0)), pair[1](x, (1, 2, 3)))
    assert_alike(lambda it: jax.jacrev(it, 1), x, random(3), pair=pair)
    assert_alike(lambda it: jax.jacfwd(lambda t: it(x, (t, 2, t))), 0.5, pair=pair)
    with pytest.raises(kerngrad.ArgumentError, match="`c` was given"):
        line(x, (x[0], 2.0))


def test_half_floats():
    statement = "vstore_half(vload_half(i, x) * vload_half(i, x), i, y);"
    square = elementwise("global const half* x, global half* y", statement, ["x"])
    x = jnp.array([0.5, -1.25, 3], jnp.float16)
    for mode in (jax.jacfwd, jax.jacrev, jax.hessian):
        assert_alike(mode, x, pair=(square, jnp.square))
    assert_close(square.vjp(x)[1](x), (2 * x * x,))


def test_doubles_need_x64():
    parameters = "global const double* x, double a, global double* y"
    scale = elementwise(parameters, "y[i] = a * x[i] * x[i];", ["x", "a"])
    x = np.array([1 + 1e-12, 2])
    with pytest.raises(kerngrad.ArgumentError, match="`x` is float64.*\n.*jax_enable_x64"):
        scale(x, jnp.asarray(0.1))
    with jax.enable_x64():
        found = jax.jit(jax.grad(lambda x, a: scale(x, a).sum(), (0, 1)))(x, 0.1)
        assert_close(found, (0.2 * x, (x * x).sum()), 1e-15)
        y = jax.jit(mix)(random(N), random(N), 0.5)
        assert_close(y, mix_in_jax(random(N), random(N), 0.5))


def test_a_double_passed_by_value_keeps_its_bits_without_x64():
    offset = elementwise(f"{FLOATS}, double a", "y[i] = x[i] * (a - 1) * 1e12;", ["x", "a"])
    assert_close(offset(random(N), 1 + 1e-12), random(N), 1e-3)
    signed = elementwise(f"{FLOATS}, double a", "y[i] = copysign((double)x[i], a);", ["x", "a"])
    assert_close([signed(random(N), a) for a in (0.0, -0.0)], [abs(random(N)), -abs(random(N))])


def test_a_pullback_keeps_numpy_s_arrays_as_they_were():
    x, w = random(N), np.array(random(N, seed=1))
    due = jax.vjp(lambda x: mix_in_jax(x, jnp.array(w), 1.5), x)[1](x)
    y, pullback = mix.vjp(x, w, 1.5, wrt="x")
    jax.block_until_ready((y, due))
    w += 1
    assert_close(pullback(x), due)


def test_subnormal_floats_are_not_flushed():
    halve = elementwise(FLOATS, "y[i] = x[i] * 0.5f;", ["x"])
    x, compiled = np.full(N, 2.0**-126, np.float32), jax.jit(halve)
    for _ in range(2):
        np.testing.assert_array_equal(np.asarray(compiled(x)), x / 2)


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda x: mix(x.astype(jnp.bfloat16), x, 1.0), "`x` is bfloat16.*\n.*astype"),
        (lambda x: mix(x, np.zeros(N), 1.0), "`w` is float64"),
        (lambda x: mix(x, 1.0, 1.0), "`w` takes an array"),
        (lambda x: mix(x, [x[0]] * N, 1.0), "`w` is a list of arrays"),
        (lambda x: mix(x, jax.random.key(0), 1.0), "`w` is a key.*\n.*key_data"),
        (lambda x: mix(x, x, x), "`a` is passed by value"),
        (lambda x: mix(x, x, "one"), "`a` is passed by value"),
        (lambda x: powers(x, 2.5, x), "`times` is passed by value"),
        (lambda x: powers(x, 1 << 40, x), "`times` is passed by value"),
        (lambda x: jax.jit(powers)(x, 2.5, x), "`times` was given"),
        (
            lambda x: mix.vjp(x, x, 1.0)[1](x[1:]),
            r"the cotangent of `y` is float32 of shape \(5,\)",
        ),
        (lambda x: mix.jvp((x, x, 1.0), {"x": 1.0}), "the tangent of `x` was given 1.0"),
        (lambda x: powers.jvp((x, 2, x), {"times": 1}), "no derivative by `times`"),
    ],
)
def test_a_wrong_argument_is_named(call, words):
    with pytest.raises(kerngrad.ArgumentError, match=words):
        call(random(N))


def test_a_size_must_be_static():
    source = "kernel void ramp(float a, int n, global float* y) { y[get_global_id(0)] = a * n; }"
    ramp = kerngrad.function(source, inputs=["a", "n"], outputs={"y": "n"}, global_size="n")
    assert_close(jax.jit(ramp, static_argnums=1)(2.0, 3), jnp.full(3, 6, jnp.float32))
    with pytest.raises(kerngrad.ArgumentError, match="depends on `n`.*\n.*static_argnums"):
        jax.jit(ramp)(2.0, 3)


def test_a_symbolic_shape_is_refused():
    x = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), jnp.float32)
    with pytest.raises(kerngrad.ArgumentError, match="`x` has the symbolic shape"):
        jax.eval_shape(mix, x, x, 1.0)


def test_a_refusal_keeps_its_source_line():
    bits = elementwise(FLOATS, "y[i] = as_float(as_int(x[i]) + 1);", ["x"])
    assert bits(random(N)).shape == (N,)
    with pytest.raises(kerngrad.RefusedError) as refusal:
        jax.jit(jax.grad(lambda x: bits(x).sum()))(random(N))
    assert refusal.value.line == 3


@pytest.mark.parametrize("mode", [jax.jacfwd, jax.jacrev])
@pytest.mark.parametrize("is_recorded", [False, True])
def test_outputs_in_the_order_of_an_atomic_have_no_derivative(mode, is_recorded):
    # The derivative is another launch, which could hand the places out differently.
    source = """kernel void pack(global const float* x, global float* y, global int* n) {
      y[atomic_inc(n)] = sin(x[get_global_id(0)]);
    }"""
    pack = kerngrad.function(source, inputs=["x"], outputs={"y": "x", "n": 1}, global_size="x")
    packed = lambda x: pack(x)[0]  # noqa: E731
    with pytest.raises((kerngrad.RefusedError, jax.errors.JaxRuntimeError), match="atomic|order"):
        mode(kerngrad.recording()(packed) if is_recorded else packed)(random(N)).block_until_ready()
