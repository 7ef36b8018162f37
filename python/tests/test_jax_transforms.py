"""JAX's transformations of a kernel, against the same ones of its mathematics."""

import itertools

import jax
import jax.numpy as jnp
import pytest
from jax_kernels import (
    N,
    assert_alike,
    assert_close,
    devices,  # noqa: F401
    mix,
    mix_in_jax,
    powers,
    powers_in_jax,
    random,
)

import kerngrad

ALL = (0, 1, 2)


def arguments():
    return random(N), random(N, seed=1), jnp.float32(1.3)


def loss_of(function):
    return lambda *args: (function(*args) ** 2).sum()


def launches(function, *args):
    """The kinds of operation that a compiled program calls."""
    text = jax.jit(function).lower(*args).as_text()
    return sorted(part.split("-")[0] for part in text.split('name = "mix-')[1:])


def test_a_call_stays_on_its_device(devices):  # noqa: F811
    for function in (mix, jax.jit(mix)):
        y = function(*arguments())
        assert y.devices() == {devices[0]}
        assert_close(y, mix_in_jax(*arguments()))


def test_gradients_without_jit():
    assert_close(*(jax.grad(loss_of(it), ALL)(*arguments()) for it in (mix, mix_in_jax)))


@pytest.mark.parametrize("wrt", [ALL, 0])
@pytest.mark.parametrize("mode", [jax.jacfwd, jax.jacrev])
def test_first_derivatives(mode, wrt):
    assert_alike(lambda it: mode(it, wrt), *arguments())


@pytest.mark.parametrize("outer, inner", [*itertools.product([jax.jacfwd, jax.jacrev], repeat=2)])
def test_second_derivatives(outer, inner):
    # The square makes the cotangent depend on the inputs too.
    assert_alike(lambda it: outer(inner(loss_of(it), ALL), ALL), *arguments())


@pytest.mark.parametrize("outer, inner", [(jax.jacrev, jax.jacfwd), (jax.jacfwd, jax.jacrev)])
def test_second_derivatives_by_different_inputs(outer, inner):
    assert_alike(lambda it: outer(inner(it, (0, 2)), 1), *arguments())


def test_a_direction_that_depends_on_the_inputs():
    def slope(function):
        return lambda *args: jax.jvp(function, args, tuple(it * it for it in args))[1].sum()

    assert_alike(lambda it: jax.grad(slope(it), ALL), *arguments())


def test_a_second_derivative_is_linear_in_its_seeds():
    def by_seeds(function):
        def product(cotangent, direction):
            pullback = lambda *args: jax.vjp(function, *args)[1](cotangent)  # noqa: E731
            return jax.jvp(pullback, arguments(), direction)[1]

        return jax.jacrev(product, (0, 1))

    assert_alike(by_seeds, random(N, seed=2), arguments())


def test_a_third_derivative_is_refused():
    with pytest.raises(kerngrad.RefusedError, match="`mix` has first and second derivatives"):
        jax.jacfwd(jax.hessian(loss_of(mix)))(*arguments())


def test_a_kernel_is_not_taken_for_linear():
    x, w, a = arguments()
    with pytest.raises(kerngrad.RefusedError, match="use `jax.vjp`"):
        jax.linear_transpose(lambda x: mix(x, w, a), x)(x)


def test_only_what_is_needed_runs():
    total = lambda *args: mix(*args).sum()  # noqa: E731
    assert launches(jax.grad(total), *arguments()) == ["vjp"]
    assert launches(jax.value_and_grad(total), *arguments()) == ["primal", "vjp"]
    assert launches(jax.hessian(total), *arguments()) == ["hvp"]


@pytest.mark.parametrize("mode", [jax.jacfwd, jax.jacrev])
def test_control_flow_and_checkpoints(mode):
    def looped(function):
        def run(x, w, a):
            @jax.checkpoint
            def step(x, is_on):
                return jax.lax.cond(is_on, lambda: function(x, w, a), lambda: 0.5 * x), x[0]

            return jax.lax.scan(step, x, jnp.array([True, False, True]))

        return mode(run, ALL)

    assert_alike(looped, *arguments())


@pytest.mark.parametrize("axes", [(0, 0, 0), (1, None, None), (None, None, 0)])
def test_vmap_outside_and_inside_grad(axes):
    args = [
        it if axis is None else jnp.stack([it, 2 * it, -it], axis)
        for it, axis in zip(arguments(), axes, strict=True)
    ]
    assert_alike(lambda it: jax.vmap(jax.value_and_grad(loss_of(it), ALL), axes), *args)
    assert_alike(lambda it: jax.grad(loss_of(jax.vmap(it, axes)), ALL), *args)


@pytest.mark.parametrize("sizes", [(2, 3), (1, 2), (0, 2)])
def test_nested_vmap(sizes):
    def table(function):
        batched = jax.vmap(jax.vmap(function, (None, 0, None)), (0, None, 0))
        return lambda *args: (batched(*args), jax.grad(loss_of(batched), ALL)(*args))

    assert_alike(table, random(sizes[0], N), random(sizes[1], N, seed=1), random(sizes[0]))


def test_second_derivatives_through_vmap():
    batched = lambda it: loss_of(jax.vmap(it, (0, None, None)))  # noqa: E731
    assert_alike(
        lambda it: jax.jacrev(jax.jacrev(batched(it), ALL), ALL), random(2, N), *arguments()[1:]
    )


@pytest.mark.parametrize("mode", [jax.jacfwd, jax.jacrev])
def test_several_outputs_with_integers_and_an_update(mode):
    def transform(function):
        def floats(x, total):
            y, sign, total = function(x, 3, total)
            return y * sign, total

        return lambda x, total: (function(x, 3, total), mode(floats, (0, 1))(x, total), total)

    assert_alike(transform, *arguments()[:2], pair=(powers, powers_in_jax))


def test_one_array_as_two_inputs():
    assert_alike(lambda it: jax.grad(lambda x: loss_of(it)(x, x, 0.7)), random(N))
    assert_alike(lambda it: lambda x: jax.vjp(lambda u, v: it(u, v, 0.7), x, x)[1](x), random(N))


def test_the_function_s_own_derivatives_take_arrays():
    (x, w, a), seed, v = arguments(), random(N, seed=2), random(N, seed=3)
    pullback = lambda x, a: jax.vjp(lambda x, a: mix_in_jax(x, w, a), x, a)[1](seed)  # noqa: E731
    assert_close(mix.vjp(x, w, 1.3, wrt=["a", "x"])[1](seed), pullback(x, a)[::-1])
    by_default = jax.jit(lambda *args: mix.vjp(*args)[1](seed))(x, w, 1.3)
    assert_close(by_default, jax.vjp(mix_in_jax, x, w, a)[1](seed)[:2])
    due = jax.jvp(mix_in_jax, (x, w, a), (v, 0 * w, jnp.float32(2)))
    assert_close(jax.jit(lambda x: mix.jvp((x, w, 1.3), {"x": v, "a": 2.0}))(x), due)
    due = jax.jvp(pullback, (x, a), (v, jnp.float32(2)))[1]
    assert_close(mix.hvp((x, w, a), seed, {"x": v, "a": 2}), due)


def repeated(function):
    def steps(x, w, a, unused):
        for _ in range(4):
            x = function(x, w, a)
        return x

    return steps


def test_a_recording_has_first_derivatives():
    pair = kerngrad.recording()(repeated(mix)), repeated(mix_in_jax)
    args = 0.5 * random(N), random(N, seed=1), 1.3, 2.0
    for mode in (jax.jacfwd, jax.jacrev):
        assert_alike(lambda it, mode=mode: mode(it, (*ALL, 3)), *args, pair=pair)
    with pytest.raises(kerngrad.RefusedError, match="is a recording"):
        jax.hessian(loss_of(pair[0]))(*args)
