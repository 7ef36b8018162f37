"""Each kind of derivative, on NumPy's arrays."""

import numpy as np
import pytest
from kernels import (
    blend,
    blend_formula,
    close,
    flat,
    jacobian_of,
    make_blend,
    random,
    swing,
    swing_formula,
)

import kerngrad

x, w, u, v, dx, dw = random(6)
ALL = ["x", "w", "a"]
JACOBIAN = jacobian_of(blend_formula, x, w, 0.7)


def test_a_call_gives_the_outputs():
    close(blend(x, w, 0.7), blend_formula(x, w, 0.7))
    close(blend(x, a=2, w=w), blend_formula(x, w, 2))


@pytest.mark.parametrize("a", [0.7, np.array(0.7)], ids=["number", "array"])
def test_first_derivatives(a):
    outputs, pullback = blend.vjp(x, w, a, wrt=ALL)
    close(outputs, blend_formula(x, w, 0.7))
    close(flat(pullback((u, v))), flat([u, v]) @ JACOBIAN)
    close(flat(pullback((v, u))), flat([v, u]) @ JACOBIAN)
    _, tangents = blend.jvp((x, w, a), {"a": 2.0, "x": dx, "w": dw})
    close(flat(tangents), JACOBIAN @ flat([dx, dw, 2.0]))
    close(blend.jacobian(x, w, a, wrt=ALL), JACOBIAN)


def test_wrt_and_of_choose_and_order():
    close(flat(blend.vjp(x, w, 0.7)[1]((u, v))), flat([u, v]) @ JACOBIAN[:, :8])
    close(blend.jacobian(x, w, 0.7, wrt=["a", "x"], of="z"), JACOBIAN[4:, [8, 0, 1, 2, 3]])


def test_second_derivatives():
    def gradient(x, w, a):
        slope = u * np.cos(a * x) * np.roll(w, -1) + v * w
        return flat([a * slope, np.roll(u * np.sin(a * x), 1) + a * v * x, slope @ x])

    hessian = jacobian_of(gradient, x, w, 0.7)
    close(blend.hessian((x, w, 0.7), (u, v), wrt=ALL), hessian)
    product = blend.hvp((x, w, 0.7), (u, v), {"x": dx, "w": dw, "a": 2.0})
    close(flat(product), hessian @ flat([dx, dw, 2.0]))


def test_matrices_per_item():
    slopes = [1 - 0.1 * w * np.sin(x), 0.1 * np.cos(x)]
    close(swing.jacobian(x, w, 0.1, per_item=True), np.transpose(slopes)[:, None])
    second = swing.hessian((x, w, 0.1), u, wrt="x", per_item=4)
    close(second.ravel(), -0.1 * u * w * np.cos(x))
    with pytest.raises(kerngrad.Error, match="item"):
        blend.jacobian(x, w, 0.7, per_item=True)


def test_one_array_as_several_arguments_is_several_variables():
    jacobian = jacobian_of(blend_formula, x, x, 0.7)[:, :8]
    close(flat(blend.vjp(x, x, 0.7)[1]((x, x))), flat([x, x]) @ jacobian)
    close(flat(blend.vjp(x, x, 0.7, wrt="w")[1]((u, v))), flat([u, v]) @ jacobian[:, 4:])
    close(flat(blend.jvp((x, x, 0.7), {"x": x, "w": dw})[1]), jacobian @ flat([x, dw]))


@pytest.mark.parametrize("w", [w, x], ids=["distinct", "aliased"])
def test_an_updated_input_is_left_as_it_was(w):
    before, jacobian = x.copy(), jacobian_of(swing_formula, x, w, 0.1)[:, :8]
    moved, pullback = swing.vjp(x, w, 0.1)
    close(moved, swing_formula(x, w, 0.1))
    close(flat(pullback(x)), x @ jacobian)
    close(swing.jvp((x, w, 0.1), {"x": x})[1], jacobian[:, :4] @ x)
    assert (x == before).all()


def test_outputs_start_as_zeros_in_derivatives_too():
    f = kerngrad.function(
        """kernel void grow(global const double* x, global double* y) {
             int i = get_global_id(0);
             y[2 * i] = (y[2 * i] + 1) * x[i] * x[i];
           }""",
        inputs=["x"],
        outputs={"y": lambda x: (x.size, 2)},
        global_size="x",
    )
    for _ in range(2):  # The second round gets used memory.
        y = f(x, out=np.full((4, 2), np.nan))
        close(y, np.stack([x * x, 0 * x], 1))
        close(f.vjp(x)[1](np.ones((4, 2)))[0], 2 * x)


def test_a_kernel_that_cannot_be_repeated_keeps_a_tape_and_has_no_tangents():
    compact = kerngrad.function(
        """kernel void compact(global const double* x, global double* y, global int* n) {
             double value = x[get_global_id(0)];
             if (value > 0) y[atomic_inc(n)] = value * value;
           }""",
        inputs=["x"],
        outputs={"y": "x", "n": ()},
        global_size="x",
    )
    values = np.array([1.0, -2, 3, 4])
    (y, n), pullback = compact.vjp(values)
    assert (n, sorted(y)) == (3, [0, 1, 9, 16])
    seed, y[:] = y.copy(), 0
    for _ in range(2):
        close(pullback(seed)[0], [2, 0, 54, 128])
    recorded = kerngrad.recording(lambda x: compact(x))
    (y, _), pullback = recorded.vjp(values)
    close(pullback(y)[0], [2, 0, 54, 128])
    for f in compact, recorded:
        with pytest.raises(kerngrad.RefusedError, match=r"atomic_inc\(n\)") as refusal:
            f.jvp((values,), {"x": values})
    assert "where in `<lambda>(…)[0]`" in str(refusal.value)


def test_empty_arrays():
    empty = np.empty(0)
    (y, _), pullback = blend.vjp(empty, empty, 0.7, wrt=ALL)
    assert y.shape == (0,)
    assert [it.tolist() for it in pullback((empty, empty))] == [[], [], 0]


def test_deterministic_sums():
    f = make_blend(deterministic=True)
    close(flat(f.vjp(x, w, 0.7, wrt=ALL)[1]((u, v))), flat([u, v]) @ JACOBIAN)
    assert f.explain(wrt=ALL) != blend.explain(wrt=ALL)


def test_check_passes_a_right_derivative_and_fails_a_wrong_one():
    assert blend.check(x, w, 0.7)
    assert swing.check(x, w, 0.1, mode="forward", wrt=["dt"]).passed
    stepped = kerngrad.function(
        "kernel void k(global const float* x, global float* y) { *y = *x == 1 ? 1 : *x * *x; }",
        inputs=["x"],
        outputs={"y": "x"},
        global_size=1,
    )
    check = stepped.check(np.ones(1, np.float32))
    assert not check and "wrong" in repr(check)


def test_the_error_estimate_bounds_the_error_and_names_its_line():
    versine = kerngrad.function(
        """kernel void versine(global const float* x, global float* y) {
             float c = cos(x[get_global_id(0)]);
             y[get_global_id(0)] = 1 - c;
           }""",
        inputs=["x"],
        outputs={"y": "x"},
        global_size="x",
    )
    angles = np.float32([[0.01, 0.02], [0.03, 0.5]])
    estimate = versine.error_estimate(angles)
    error = abs(versine(angles) - (1 - np.cos(angles.astype(float))))
    assert (error <= estimate.bounds["y"]).all() and estimate.bounds["y"].max() < 1e-6
    assert estimate.details["outputs"][0]["lines"][0]["line"] == 2
    assert "float c = cos" in estimate.report
    assert (versine.error_estimate(angles, inexact="x").bounds["y"] > estimate.bounds["y"]).all()


def test_source_and_explanation():
    assert "d_w" in blend.source() and "d_w" not in blend.source("forward", wrt="x")
    assert "__global__" in blend.source(target="cuda")
    assert "y[i] = sin(a * x[i])" in blend.explain()
    again = kerngrad.function(blend.source(None), inputs=ALL, outputs=dict(y=4, z=4), global_size=4)
    close(again(x, w, 0.7), blend_formula(x, w, 0.7))
