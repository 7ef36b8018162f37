"""PyOpenCL's arrays, and NumPy's on an OpenCL device."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from kernels import blend, blend_formula, close, flat, jacobian_of, make_blend, random, swing

import kerngrad

cl = pytest.importorskip("pyopencl")
cl_array = pytest.importorskip("pyopencl.array")

x, w, u, v = random(4)
JACOBIAN = jacobian_of(blend_formula, x, w, 0.7)


@pytest.fixture(scope="module")
def queue():
    try:
        (platform,) = [it for it in cl.get_platforms() if "Portable" in it.name]
    except (cl.Error, ValueError):
        pytest.skip("PoCL is not installed")
    return cl.CommandQueue(cl.Context(platform.get_devices()[:1]))


def on(queue, *arrays):
    return [cl_array.to_device(queue, it) for it in arrays]


def fetch(arrays):
    return flat(it.get() for it in arrays)


def test_results_stay_on_the_arrays_queue(queue):
    outputs, pullback = blend.vjp(*(inputs := on(queue, x, w)), 0.7, wrt=["x", "w", "a"])
    cl.enqueue_copy(queue, inputs[0].data, u)
    assert all(it.queue == queue for it in outputs)
    close(fetch(outputs), flat(blend_formula(x, w, 0.7)))
    close(fetch(pullback(on(queue, u, v))), flat([u, v]) @ JACOBIAN)
    close(blend.jacobian(*on(queue, x, w), 0.7, wrt="a").get(), JACOBIAN[:, 8:])


def test_a_call_waits_for_other_queues_and_the_host_does_not(queue):
    other, gate = cl.CommandQueue(queue.context), cl.UserEvent(queue.context)
    (first,), (late, source) = on(queue, x), on(other, 0 * w, w)
    blend(first, late, 0.7)[0].get()
    cl.enqueue_copy(other, late.data, source.data, wait_for=[gate])
    try:
        outputs = blend(first, late, 0.7)
        status = outputs[0].events[-1].command_execution_status
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    assert status != cl.command_execution_status.COMPLETE
    close(fetch(outputs), flat(blend_formula(x, w, 0.7)))


def test_slices_pools_and_recordings(queue):
    @kerngrad.recording()
    def twice(x, w):
        return swing(swing(x, w, 0.1), w, 0.1)

    pool = pytest.importorskip("pyopencl.tools").MemoryPool(cl.tools.ImmediateAllocator(queue))
    whole = cl_array.to_device(queue, flat([x, np.zeros(124), w]), allocator=pool)
    result, pullback = twice.vjp(whole[:4], whole[128:])
    expected, on_host = twice.vjp(x, w)
    assert result.allocator is pool
    close(result.get(), expected)
    close(fetch(pullback(*on(queue, u))), flat(on_host(u)))
    with pytest.raises(kerngrad.ArgumentError, match="(?s)`w` starts 8 bytes.*copy"):
        twice(whole[:4], whole[1:5])


def test_arrays_from_elsewhere_are_named(queue):
    foreign = cl.CommandQueue(cl.Context([queue.device]))
    first, strided = on(queue, x, w.repeat(2))
    for arrays, message in [
        ((first, w), "`w` is on the host, but this call runs on an OpenCL device"),
        ((x, first), "`w` is on an OpenCL device, but this call runs on the host"),
        ((first, *on(foreign, w)), "`w` is in another OpenCL context"),
        ((first, strided[::2]), "`w` is not contiguous"),
    ]:
        with pytest.raises(kerngrad.ArgumentError, match=message):
            blend(*arrays, 0.7)


def test_numpy_arrays_are_copied_to_a_device_on_request(queue):
    outputs, pullback = make_blend(device="opencl:portable").vjp(x, w, 0.7, wrt=["x", "w", "a"])
    close(outputs, blend_formula(x, w, 0.7))
    close(flat(pullback((u, v))), flat([u, v]) @ JACOBIAN)


def test_threads_share_a_tape_on_a_device(queue):
    def body(x, w):
        return swing(swing(x, w, 0.1), w, 0.1)

    _, pullback = kerngrad.recording(device="opencl:portable")(body).vjp(x, w, wrt="x")
    (expected,) = kerngrad.recording(body).vjp(x, w, wrt="x")[1](u)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda k: pullback(k * u)[0].copy(), range(64)))
    close(found, np.outer(range(64), expected))


def test_bounds_are_tested_on_the_cpu_after_a_call_elsewhere(queue):
    pick = kerngrad.function(
        "kernel void pick(global const double* x, int at, global double* y) { *y = x[at]; }",
        inputs=["x", "at"],
        outputs={"y": 1},
        global_size=1,
    )
    assert pick(*on(queue, x), 1).get() == x[1]
    with pytest.raises(kerngrad.ArgumentError, match="index 4 of 4"):
        pick(x, 4)
