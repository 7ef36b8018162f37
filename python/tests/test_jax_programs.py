"""What compiled programs hold, and how the handlers answer XLA."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import numpy as np
import pytest
from jax.experimental import serialize_executable
from jax_kernels import N, assert_close, elementwise, mix, mix_in_jax, random
from manual import run_examples, run_python

from kerngrad import _native


@pytest.fixture(autouse=True)
def on_the_host():
    with jax.default_device(jax.devices("cpu")[0]):
        yield


def attributes_of(function, *args):
    text = jax.jit(function).lower(*args).as_text()
    name = text.split('name = "')[1].split('"')[0]
    return {"format": np.int64(1), "name": name, "batch_axes": np.int64(0)}


def call_handler(target, x, **attributes):
    call = jax.ffi.ffi_call(target, jax.ShapeDtypeStruct(x.shape, x.dtype))
    return call(x, x, np.float32(2), **attributes).block_until_ready()


def test_the_manual():
    run_examples("docs/jax.md")


def test_a_program_for_cuda_has_no_callback_to_the_host():
    gradient = jax.jit(jax.value_and_grad(lambda x, a: mix(x, x, a).sum(), (0, 1)))
    text = gradient.trace(random(N), 2.0).lower(lowering_platforms=("cuda",)).as_text()
    assert text.count("custom_call @kerngrad") == text.count("custom_call") == 2


def test_the_handler_for_cuda_registers_and_asks_for_the_stream():
    handler = jax.ffi.pycapsule(_native.xla_handlers()["cuda"])
    jax.ffi.register_ffi_target("kerngrad_for_cuda", handler, platform="cpu")
    x = random(N)
    with pytest.raises(jax.errors.JaxRuntimeError, match="XLA cannot give its stream: .*GPU"):
        call_handler("kerngrad_for_cuda", x, **attributes_of(mix, x, x, 2.0))


@pytest.mark.parametrize(
    "change, size, words",
    [
        ({"name": "mix-primal-0"}, N, "`mix-primal-0`, which this process has not lowered"),
        ({"format": np.int64(2)}, N, "not made by this version"),
        ({"batch_axes": np.int64(2)}, N, "the arrays do not fit"),
        ({}, N - 1, "the arrays do not fit"),
    ],
)
def test_a_foreign_program_is_refused(change, size, words):
    x = random(N)
    attributes = attributes_of(mix, x, x, 2.0)
    assert_close(call_handler("kerngrad", x, **attributes), mix_in_jax(x, x, 2.0))
    with pytest.raises(jax.errors.JaxRuntimeError, match=words):
        call_handler("kerngrad", x[:size], **attributes | change)


def test_an_access_out_of_bounds_fails_the_program():
    with pytest.raises(jax.errors.JaxRuntimeError, match="`w`"):
        jax.jit(mix)(random(N), random(N - 1), 1.0).block_until_ready()


def test_a_name_stands_for_the_kernel_in_every_process():
    def name(statement):
        function = elementwise("global const float* x, global float* y", statement, ["x"])
        return attributes_of(function, random(N))["name"]

    assert name("y[i] = 2 * x[i];") == name("y[i] = 2 * x[i];") != name("y[i] = 3 * x[i];")
    script = "from test_jax_programs import *; print(attributes_of(mix, *[random(N)] * 2, 2.0))"
    printed = run_python("-c", script, cwd=Path(__file__).parent, check=True).stdout
    assert attributes_of(mix, random(N), random(N), 2.0)["name"] in printed


def test_a_program_outlives_its_function():
    function = elementwise("global const float* x, global float* y", "y[i] = 5 * x[i];", ["x"])
    compiled = jax.jit(function).lower(random(N)).compile()
    del function
    assert_close(compiled(random(N)), 5 * random(N))


def test_a_serialised_executable_runs_and_an_export_is_refused():
    args, device = (random(N), random(N, seed=1), 2.0), jax.devices("cpu")[:1]
    stored = serialize_executable.serialize(jax.jit(mix).lower(*args).compile())
    loaded = serialize_executable.deserialize_and_load(*stored, "cpu", device)
    assert_close(loaded(*args), mix_in_jax(*args))
    with pytest.raises(ValueError, match="Cannot serialize code with custom calls"):
        jax.export.export(jax.jit(mix))(*args)


def test_threads_share_a_program():
    def gradient(function):
        return jax.jit(jax.grad(lambda x, a: function(x, x, a).sum(), (0, 1)))

    ours, theirs, x = gradient(mix), gradient(mix_in_jax), random(N)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda a: ours(x, float(a)), range(16)))
    assert_close(found, [theirs(x, float(a)) for a in range(16)])
