"""No result depends on what the caller changes later, or on what an earlier call has cached."""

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


@kerngrad.recording
def swings(x, w, dt):
    return swing(swing(x, w, dt), w, dt)


def swings_formula(x, w, dt):
    return swing_formula(swing_formula(x, w, dt), w, dt)


@pytest.mark.parametrize("pair", [(swing, swing_formula), (swings, swings_formula)])
def test_a_pullback_is_that_of_the_inputs_as_they_were(pair):
    (function, formula), (x, w, seed), dt = pair, random(3), np.array(0.1)
    expected = seed @ jacobian_of(formula, x, w, dt)
    y, pullback = function.vjp(x, w, dt, wrt=["x", "w", "dt"])
    for array in x, w, dt, y:
        array += 1
    for _ in range(2):
        gradients = pullback(seed)
        close(flat(gradients), expected)
        gradients[0][:] = 0


def test_a_pullback_keeps_indices_and_lists_too():
    gather = kerngrad.function(
        """kernel void gather(global const double* x, global const int* at, double2 c,
                              global double* y) { *y = c.y * x[*at] * x[*at]; }""",
        inputs=["x", "at", "c"],
        outputs={"y": ()},
        global_size=1,
    )
    x, at, c = np.float64([2, 3]), np.int32([1]), [0.0, 5.0]
    _, pullback = gather.vjp(x, at, c)
    at[0], c[1] = 0, 7.0
    assert pullback(1.0)[0].tolist() == [0, 30]


def test_without_copies_a_pullback_reads_the_caller_s_arrays():
    x, w, u, v = random(4)
    _, pullback = blend.vjp(x, w, 0.7, copy=False)
    x += 1
    close(flat(pullback((u, v))), flat([u, v]) @ jacobian_of(blend_formula, x, w, 0.7)[:, :8])


def test_a_fixed_value_is_taken_when_the_function_is_made():
    (x, w), a = random(2), np.array(0.7)
    function = make_blend(inputs=["x", "w"], fixed={"a": a})
    a += 1
    close(function(x, w), blend_formula(x, w, 0.7))


def test_the_sign_of_a_constant_zero_is_not_forgotten():
    signed = kerngrad.function(
        "kernel void signed_as(double a, double b, global double* y) { *y = copysign(a, b); }",
        inputs=["a", "b"],
        outputs={"y": lambda b: ()},
        global_size=1,
    )
    both = kerngrad.recording(lambda a: (signed(a, 0.0), signed(a, -0.0)))
    assert (signed(2.0, 0.0), signed(2.0, -0.0)) == both(2.0) == (2, -2)


def test_a_recording_that_wrote_everything_once_still_clears_its_output():
    head = kerngrad.function(
        """kernel void head(global const double* x, double end, global double* y) {
             int i = get_global_id(0);
             if (i < (int)end) y[i] = x[i] * x[i];
           }""",
        inputs=["x", "end"],
        outputs={"y": "x"},
        global_size="x",
    )
    recorded, (x,) = kerngrad.recording(lambda x, end: head(x, end)), random(1, 1 << 14)
    for end in float(x.size), 5.0:
        y, pullback = recorded.vjp(x, end)
        is_written = np.arange(x.size) < end
        close([y, *pullback(x)], [x * x * is_written, 2 * x * x * is_written])
