"""Python functions that make many launches."""

from random import Random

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

x, w, u, v = random(4)


odds = kerngrad.function(
    """kernel void odds(global const double* x, double a, global double* y) {
         int i = get_global_id(0);
         if (i % 2) y[i] = a * x[i - 1] * x[i];
       }""",
    inputs=["x", "a"],
    outputs={"y": "x"},
    global_size="x",
)


def odds_formula(x, a):
    return a * np.roll(x, 1) * x * (np.arange(x.size) % 2)


def march(swing, blend, zeros):
    def body(x, w, dt, steps):
        total = zeros(4, "float64")
        for step in range(steps):
            previous, x = x, swing(x, w, dt)
            x = swing(x, x, 0.01 * step)
            total = swing(total, blend(previous, x, dt)[0], 0.5)
        return x, total

    return body


def formula(steps):
    body = march(swing_formula, blend_formula, np.zeros)
    return lambda x, w, dt: body(x, w, dt, steps)


marched = kerngrad.recording()(march(swing, blend, kerngrad.zeros))


def test_values_and_derivatives():
    before = x.copy()
    for args in (x, x, 0.3), (x, w, 0.1):
        jacobian = jacobian_of(formula(3), *args)
        close(marched(*args, 3), formula(3)(*args))
        outputs, pullback = marched.vjp(*args, 3, wrt=["x", "w", "dt"])
        close(outputs, formula(3)(*args))
        for seeds in (u, v), (x, x):
            close(flat(pullback(seeds)), flat(seeds) @ jacobian)
        _, tangents = marched.jvp((*args, 3), {"x": u, "w": v, "dt": 2.0})
        close(flat(tangents), jacobian @ flat([u, v, 2.0]))
    assert (x == before).all()


def test_checkpoints_keep_to_a_small_budget():
    small = kerngrad.recording(memory_budget=1500)(march(swing, blend, kerngrad.zeros))
    gradients = small.vjp(x, w, 0.1, 40, wrt=["x", "w", "dt"])[1]((u, v))
    close(flat(gradients), flat([u, v]) @ jacobian_of(formula(40), x, w, 0.1), 1e-10)
    (bound,) = small._bound.values()
    assert bound.operation("split", (0, 1, 2), (0, 1)).native.replays > 0


def test_the_body_runs_once_for_each_shape_and_integer():
    calls = []

    @kerngrad.recording()
    def counted(x, dt, steps):
        calls.append((len(x), steps))
        return marched(x, x, dt, steps)[0]

    for n, dt, steps in (4, 0.1, 1), (4, 0.2, 1), (4, 0.2, 2):
        close(counted(x[:n], dt, steps), formula(steps)(x, x, dt)[0])
    assert calls == [(4, 1), (4, 2)]


@pytest.mark.parametrize("seed", range(24))
def test_a_random_program_agrees_with_its_formula(seed):
    def program(swing, blend, odds, zeros):
        def body(x, w, a):
            choose, live = Random(seed).choice, [x, w, zeros(x.shape, x.dtype)]
            for _ in range(choose(range(1, 8))):
                old, new, scalar = choose(live), choose(live[-2:]), choose([a, 0.3])
                match choose(["swing", "blend", "odds"]):
                    case "swing":
                        live.append(swing(new, old, scalar))
                    case "blend":
                        live += blend(old, new, scalar)
                    case "odds":
                        live.append(odds(new, scalar))
            return live[-1], choose(live)

        return body

    # Large buffers are cleared, and their shadows updated, in other ways.
    x, w, u, v, dx, dw = random(6, 4 if seed % 4 else 1 << 14, seed)
    stepped = x + 1e-30j * dx, w + 1e-30j * dw, 0.7 + 2e-30j
    expected = np.array(program(swing_formula, blend_formula, odds_formula, np.zeros)(*stepped))
    f = kerngrad.recording(program(swing, blend, odds, kerngrad.zeros))
    outputs, tangents = f.jvp((x, w, 0.7), {"x": dx, "w": dw, "a": 2.0})
    close([outputs, tangents], [expected.real, expected.imag / 1e-30])
    _, pullback = f.vjp(x, w, 0.7, wrt=["x", "w", "a"])
    f.vjp(u, v, 0.5, wrt=["x", "w", "a"])  # A later tape must not disturb this one.
    close(flat(pullback((u, v))) @ flat([dx, dw, 2]), flat([u, v]) @ flat(tangents), 1e-9)


def test_outputs_that_repeat_and_inputs_that_go_unused():
    @kerngrad.recording()
    def odd(x, w, unused):
        y = swing(x, w, 0.1)
        return y, y, x

    jacobian = jacobian_of(swing_formula, x, w, 0.1)
    dx, dw, unused = odd.vjp(x, w, u)[1]((u, v, w))
    close(flat([dx - w, dw]), (u + v) @ jacobian[:, :8])
    close(unused, 0)
    close(odd.jvp((x, w, u), {"x": v})[1], [jacobian[:, :4] @ v] * 2 + [v])


def test_a_loop_of_no_steps_is_the_identity():
    padded = kerngrad.recording(lambda x: (swing(x, x, 0), kerngrad.zeros(4, x.dtype)))
    close(padded.jvp((x,), {"x": u})[1], [u, 0 * u])
    outputs, pullback = marched.vjp(x, w, 0.1, 0, wrt=["x", "w", "dt"])
    close(outputs, [x, 0 * x])
    close(flat(pullback((u, v))), flat([u, 0 * w, 0]))
    close(marched.jvp((x, w, 0.1, 0), {"x": u})[1], [u, 0 * u])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda x, dt: swing(x, x, dt / 2), "cannot compute with `dt`"),
        (lambda x, dt: x if dt == 0 else swing(x, x, dt), "cannot compute with `dt`"),
        (lambda x, dt: swing(x + 1, x, dt), "cannot compute with `x`"),
        (lambda x, dt: swing(x, w, dt), "`w` is a `ndarray` from outside the recording"),
        (lambda x, dt: swing(x, kerngrad.zeros(4), dt), "`w` is float32"),
        (lambda x, dt: swing(x, dt, dt), "w` was given no array"),
        (lambda x, dt: None, "output 0 .* is a `NoneType`"),
    ],
)
def test_what_a_recording_cannot_see_is_refused(body, message):
    with pytest.raises(kerngrad.ArgumentError, match=message):
        kerngrad.recording()(body)(x, 0.1)
    assert isinstance(kerngrad.zeros(1), np.ndarray)


def test_only_first_derivatives_by_floats():
    with pytest.raises(kerngrad.RefusedError, match="recording"):
        marched.jacobian(x, w, 0.1, 2)
    exact = make_blend(deterministic=True)
    with pytest.raises(kerngrad.RefusedError, match="deterministic"):
        kerngrad.recording()(lambda x: exact(x, x, 1)).vjp(x)
    with pytest.raises(kerngrad.ArgumentError, match="no derivative by `dt`"):
        marched.vjp(x, w, 1, 2, wrt="dt")
