"""Each mistake is an exception with the argument's name and the way out."""

import pickle

import numpy as np
import pytest
from kernels import BLEND, blend, make_blend, random, swing

import kerngrad

x, w = random(2)
frozen = np.frombuffer(bytes(32))
room = np.zeros(6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: blend(x, np.float32(w), 1), '`w` is float32.*astype."float64"'),
        (lambda: blend(x, w.astype(">f8"), 1), "`w` is >f8"),
        (lambda: blend(x, w.repeat(2)[::2], 1), "`w` is not contiguous.*ascontiguousarray"),
        (lambda: blend(x, np.frombuffer(bytes(33), offset=1), 1), "w` .* not aligned.*copy"),
        (lambda: pickle.dumps(blend), "cannot be pickled.*import"),
        (lambda: kerngrad.function(None, inputs=[], outputs={}), "text, bytes or a path"),
        (lambda: blend(x, list(w), 1), "`w` takes an array, and was given a `list`"),
        (lambda: blend(x, {}, 1), "`w` is a `dict`"),
        (lambda: blend(x, np.ma.array(w), 1), "`w` has a mask"),
        (lambda: blend(x, w[:3], 1), r"`w` is out of bounds.*source.cl:5.*shapes"),
        (lambda: blend.hvp((x, w[:2], 1), (x, x), {"x": x}), "`w` is out of bounds"),
        (lambda: make_blend(inputs={"x": None, "w": "x", "a": None})(x, room, 1), r"`w`.*\(4,\)"),
        (lambda: blend(x, w, "1"), "`a` is passed by value as float64.*a real number"),
        (lambda: blend(x, w, x), r"`a` is passed by value.*shape \(4,\)"),
        (lambda: blend(x, w), "3 inputs.*`x`, `w`, `a`"),
        (lambda: blend(x, w, 1, b=2), "and `b`"),
        (lambda: blend(x, w, 1, out=room), "one for each of `y`, `z`"),
        (lambda: swing(x, w, 1, out=room), r"`out` for `x`.*pass float64 of shape \(4,\)"),
        (lambda: swing(x, w, 1, out=frozen), "read-only"),
        (lambda: swing(x, w, 1, out=w), "`x` overlaps `w`"),
        (lambda: swing(room[:4], w, 1, out=room[2:]), "`x` overlaps `x`"),
        (lambda: blend.vjp(x, w, 1, wrt="y"), "no input `y`.*`x`, `w`, `a`"),
        (lambda: blend.vjp(x, w, 1, wrt=[]), "no input is differentiated"),
        (lambda: blend.vjp(x, w, 1)[1](x), "1 cotangents for 2 outputs"),
        (lambda: blend.vjp(x, w, 1)[1]((x, room)), r"cotangent of `z`.*shape \(4,\)"),
        (lambda: blend.jvp((x, w, 1), {"w": 1.0}), "tangent of `w` is a `float`"),
        (lambda: blend.jvp((x, w, 1), [x]), "by name"),
        (lambda: blend.jvp(x, {"x": x}), "`args` is no tuple"),
        (lambda: blend.jacobian(x, w, 1, per_item=0), "`per_item` is 0"),
        (lambda: blend.source("backward"), "no mode 'backward'.*'reverse'"),
        (lambda: blend.source(target="metal"), 'no target "metal"'),
        (lambda: make_blend(inputs=["x", "w"]), "nothing is given for `double a`.*`fixed`"),
        (lambda: make_blend(inputs=["x", "w", "b"]), "no parameter `b`"),
        (lambda: make_blend(fixed={"a": 1}), "`a` is named twice"),
        (lambda: make_blend(outputs={"y": "x"}), "writes `double. z`.*`outputs`"),
        (lambda: make_blend(outputs=dict(y=4, z=4, w=4)), "never writes `w`"),
        (lambda: make_blend(outputs=["y", "z"]), "give a shape"),
        (lambda: make_blend(global_size=lambda n: n), "`global_size` depends on `n`"),
        (lambda: make_blend(grid=1), "`grid` and `block`"),
        (lambda: make_blend(global_size=lambda x: x.size / 1)(x, w, 1), "whole numbers"),
        (lambda: make_blend(global_size=lambda x: x.shape[1])(x, w, 1), r"fails for x=.*\(4,\)"),
        (lambda: make_blend(outputs=dict(y=-1, z=4))(x, w, 1), "shape of `y`.*not negative"),
        (lambda: make_blend(local_size=3)(x, w, 1), "multiple of the local size"),
        (lambda: kerngrad.function("missing.cl", inputs=[], outputs={}), "missing.cl"),
        (lambda: kerngrad.function(BLEND, "bend", inputs=[], outputs={}), "`blend`"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(kerngrad.ArgumentError, match=f"(?s){message}"):
        call()


def one_to_one(body, **options):
    text = f"kernel void k(global const float* x, uchar n, global float* y) {{\n{body}\n}}"
    return kerngrad.function(text, inputs=["x", "n"], outputs={"y": 1}, global_size=1, **options)


def test_a_build_error_keeps_its_line():
    with pytest.raises(kerngrad.BuildError, match=r"(?s):2:\d+.*undeclared.*\*y = gone;"):
        one_to_one("*y = gone;")


def test_a_refusal_has_its_line():
    with pytest.raises(kerngrad.RefusedError, match=r"as_int\(\*x\) \* 3") as caught:
        one_to_one("*y = as_float(as_int(*x) * 3);").vjp(np.ones(1, np.float32), 0)
    assert caught.value.line == 2


def test_an_integer_must_fit_and_sanitize_tests_every_call():
    pick, values = one_to_one("*y = x[n];", sanitize=True), np.float32([5, 6])
    assert pick(values, 1) == pick(values, np.True_) == 6
    for wrong in -1, 256, 1.0:
        with pytest.raises(kerngrad.ArgumentError, match="(?s)`n`.*from 0 to 255"):
            pick(values, wrong)
    with pytest.raises(kerngrad.Error, match="index 2 of 2"):
        pick(values, 2)


def test_a_missing_device():
    with pytest.raises(kerngrad.Error, match="nonesuch"):
        make_blend(device="opencl:nonesuch")(x, w, 1)
