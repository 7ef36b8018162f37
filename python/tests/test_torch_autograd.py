"""The operator under autograd and `torch.func`."""

import gc

import pytest
import torch
from torch import func
from torch.autograd import forward_ad, functional, gradcheck, gradgradcheck
from torch_kernels import agree, inputs, loss_of, make_mix, mix, on_each_device, random

import kerngrad
import kerngrad.torch

ALL = (0, 1, 2)
# Atomics on a GPU add in any order.
ROUNDING = 1e-12


@on_each_device
def test_gradcheck_in_both_modes_and_batched(device):
    assert gradcheck(
        lambda *args: mix(*args, 1),
        inputs(device, grad=True),
        check_forward_ad=True,
        check_batched_grad=True,
        check_batched_forward_grad=True,
        nondet_tol=ROUNDING,
    )


@on_each_device
def test_gradgradcheck_in_both_modes(device):
    assert gradgradcheck(
        lambda *args: mix(*args, 1),
        inputs(device, grad=True),
        check_fwd_over_rev=True,
        nondet_tol=ROUNDING,
    )


def test_the_operator_itself_passes_both_checks():
    def through_the_dispatcher(*args):
        operator, arguments = kerngrad.torch.operator(mix, *args, 1)
        return tuple(operator(*arguments))

    assert gradcheck(
        through_the_dispatcher, inputs(grad=True), check_forward_ad=True, nondet_tol=ROUNDING
    )
    assert gradgradcheck(
        through_the_dispatcher, inputs(grad=True), check_fwd_over_rev=True, nondet_tol=ROUNDING
    )


@on_each_device
@pytest.mark.parametrize("outer", [func.jacrev, func.jacfwd])
@pytest.mark.parametrize("inner", [func.jacrev, func.jacfwd])
def test_every_order_of_two_modes_gives_the_hessian(device, outer, inner):
    agree(lambda f: outer(inner(loss_of(f), ALL), ALL)(*inputs(device)))


@pytest.mark.parametrize("outer", [func.jacrev, func.jacfwd])
@pytest.mark.parametrize("inner", [func.jacrev, func.jacfwd])
def test_two_levels_may_follow_different_inputs(outer, inner):
    agree(lambda f: outer(inner(loss_of(f), 0), 1)(*inputs()))


def test_a_tangent_that_depends_on_the_inputs_is_differentiated():
    def slope(f):
        return lambda *args: func.jvp(loss_of(f), args, tuple(a.cos() for a in args))[1]

    agree(lambda f: func.grad(slope(f), ALL)(*inputs()))
    agree(lambda f: func.jvp(slope(f), inputs(), inputs(seed=1)))


def test_dual_numbers_pass_through_a_backward_pass():
    def product(f):
        with forward_ad.dual_level():
            duals = list(map(forward_ad.make_dual, inputs(grad=True), inputs(seed=1)))
            gradients = torch.autograd.grad(loss_of(f)(*duals), duals)
            return [forward_ad.unpack_dual(gradient).tangent for gradient in gradients]

    agree(product)


@pytest.mark.parametrize("product", [functional.hvp, functional.vhp, functional.jvp])
def test_the_double_backward_trick_needs_no_further_order(product):
    agree(lambda f: product(loss_of(f), inputs(), inputs(seed=1)))


def test_vectorised_hessians():
    agree(lambda f: functional.hessian(loss_of(f), inputs(), vectorize=True))


@pytest.mark.parametrize("outer", [func.jacrev, func.jacfwd])
@pytest.mark.parametrize("inner", [func.jacrev, func.jacfwd])
def test_a_third_derivative_is_an_error(outer, inner):
    with pytest.raises(kerngrad.RefusedError, match="`mix_up` has .* needs a third"):
        outer(inner(inner(loss_of(mix), ALL), ALL), ALL)(*inputs(n=1))


@pytest.mark.parametrize("leaf", [True, False])
def test_a_third_backward_pass_is_an_error(leaf):
    args = [arg if leaf else arg * 2 for arg in inputs(grad=True)]
    value = mix(*args, 1)[0]
    for _ in range(2):
        (value,) = torch.autograd.grad(value.sum(), args[0], create_graph=True)
    with pytest.raises(kerngrad.RefusedError, match="needs a third"):
        torch.autograd.grad(value.sum(), args[0], retain_graph=True)
    with pytest.raises(kerngrad.RefusedError, match="needs a third"):
        value.sum().backward()


@on_each_device
def test_vmap_along_any_axis_and_nested(device):
    _, w, _ = inputs(device)
    x, a = random(4, 3, device=device), random(2, device=device)

    def batched(function):
        return func.vmap(func.vmap(function, (1, None, None)), (None, None, 0))(x, w, a)

    agree(lambda f: batched(lambda *args: f(*args, 2)))
    agree(lambda f: batched(func.grad(loss_of(f), ALL)))


def test_vmap_is_differentiated():
    _, w, a = inputs()
    total = lambda f: lambda *args: func.vmap(loss_of(f), (1, None, None))(*args).sum()  # noqa: E731
    agree(lambda f: func.grad(total(f), ALL)(random(4, 3), w, a))


def test_vmap_over_nothing():
    _, w, a = inputs()
    y, z = func.vmap(lambda x: mix(x, w, a, 1))(random(0, 4))
    assert (y.shape, z.shape) == ((0, 4), (0, 4, 2))


def test_one_tensor_may_be_two_inputs():
    x, _, a = inputs()
    agree(lambda f: func.grad(lambda x, a: loss_of(f)(x, x, a), (0, 1))(x, a))


def test_no_grad_inside_a_transform_holds():
    def frozen(f):
        def loss(x, w, a):
            with torch.no_grad():
                y, _ = f(x, w, a, 1)
            return (y * x * x).sum()

        return func.jacrev(func.grad(loss))(*inputs())

    agree(frozen)


def test_checkpointing():
    def gradients(f):
        args = inputs(grad=True)
        loss = torch.utils.checkpoint.checkpoint(loss_of(f), *args, use_reentrant=False)
        return torch.autograd.grad(loss, args)

    agree(gradients)


def test_an_input_changed_before_the_backward_pass_is_an_error():
    x, w, a = inputs(grad=True)
    changed = x.clone()
    y, _ = mix(changed, w, a, 1)
    changed.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_the_graph_keeps_its_function_alive():
    x, w, a = inputs(grad=True)
    _, z = make_mix()(x, w, a, 1)
    gc.collect()
    z[:, 1].sum().backward()
    torch.testing.assert_close(x.grad, (a * a).expand(4))
