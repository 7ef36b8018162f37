"""Arrays that say they are on a CUDA device.

Without a GPU, the protocols are tested on host memory, with the `cpu` device behind each stream.
"""

import gc
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from kernels import blend, blend_formula, close, flat, jacobian_of, random, swing, swing_formula

import kerngrad
from kerngrad import _native
from kerngrad._places import cuda, cuda_driver, cuda_stream

x, w, u, v = random(4)
JACOBIAN = jacobian_of(blend_formula, x, w, 0.7)[:, :8]


class Interfaced:
    def __init__(self, array, stream=None):
        self.array = array
        self.__cuda_array_interface__ = array.__array_interface__ | {"stream": stream}


class Packed:
    def __init__(self, array):
        self.array, self.streams = array, []

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, *, stream, max_version=None, copy=None):
        self.streams.append(stream)
        return self.array.__dlpack__(max_version=max_version)


class OldPacked(Packed):
    def __dlpack__(self, *, stream):
        return super().__dlpack__(stream=stream)


class Stream:
    """Logs what is asked of it. Its events are complete once the test says so."""

    selector, is_idle = "cuda:0", False

    def __init__(self, handle, log, allocate=None, free=None):
        self.handle, self.log, self.scratch = handle, log, _native.Queue.host().scratch
        self.allocate, self.free = allocate, free

    def event(self):
        return self

    def is_complete(self):
        return self.is_idle

    def wait_for(self, event):
        self.log.append(f"{self.handle} waits for {event.handle}")


@pytest.fixture
def log(monkeypatch):
    log, run_at = [], kerngrad._operation.Operation.run_at

    def run(operation, queue, *memory):
        log.append(f"{queue.handle} runs")
        return run_at(operation, _native.Queue.host(), *memory)

    monkeypatch.setattr(kerngrad._operation.Operation, "run_at", run)
    monkeypatch.setattr(cuda, "_LENT", [])
    monkeypatch.setattr(cuda_driver, "wrap", lambda handle, *pool: Stream(handle, log, *pool))
    monkeypatch.setattr(cuda_driver, "ensure_context", lambda ordinal: None)
    monkeypatch.setattr(cuda_driver, "context_of", lambda stream: 0)
    monkeypatch.setattr(cuda_driver, "device_of", lambda address: "cuda:0")
    yield log
    cuda_stream._pooled.cache_clear()


@pytest.mark.parametrize("wrap", [Interfaced, Packed, OldPacked])
def test_each_protocol_gives_the_gradient_on_the_default_stream(log, wrap):
    outputs, pullback = blend.vjp(wrap(x), wrap(w), 0.7)
    expected = flat(blend_formula(x, w, 0.7))
    close(flat(it.get() for it in outputs), expected)
    close(flat(it.get() for it in pullback(outputs)), expected @ JACOBIAN)
    assert log == ["1 runs"] * 3


def test_other_streams_are_ordered_by_events(log):
    y, _ = blend(Interfaced(x, 70), Interfaced(w, 80), 0.7)
    assert log == ["70 waits for 80", "70 runs", "80 waits for 70"]
    assert y.__cuda_array_interface__["stream"] == 70
    blend(packed := Packed(x), y, 0.7)
    assert packed.streams == [70]


def test_what_is_lent_is_held_until_the_work_is_done(log):
    array = x.copy()
    lent = weakref.ref(array)
    blend(Packed(array), Interfaced(w), 0.7)
    del array
    gc.collect()
    assert lent() is not None
    cuda_stream.pooled_stream(1).queue.is_idle = True
    blend(Interfaced(x), Interfaced(w), 0.7)
    assert lent() is None


@kerngrad.recording()
def swings(x, w):
    return swing(swing(x, w, 0.1), w, 0.1)


def swings_gradient(seed):
    formula = lambda x, w: swing_formula(swing_formula(x, w, 0.1), w, 0.1)  # noqa: E731
    return seed @ jacobian_of(formula, x, w)


@pytest.mark.parametrize("copy", [True, False])
def test_a_pullback_keeps_its_stream_and_forgets_its_seeds(log, copy):
    given = w.copy()
    _, pullback = swings.vjp(Interfaced(x, 70), Interfaced(given, 80), copy=copy)
    given += copy
    close(flat(it.get() for it in pullback(Interfaced(u, 90))), swings_gradient(u))
    seed = v.copy()
    lent = weakref.ref(seed)
    log.clear()
    pullback(Packed(seed))
    assert log == (["70 runs"] if copy else ["70 waits for 80", "70 runs", "80 waits for 70"])
    del seed
    cuda_stream.pooled_stream(70).queue.is_idle = True
    pullback(Interfaced(u))
    assert lent() is None


def test_only_the_latest_streams_keep_a_pool(log):
    first = weakref.ref(cuda_stream.pooled_stream(70).queue)
    for stream in range(71, 71 + cuda_stream.MOST_POOLS):
        assert first() is not None
        blend(Interfaced(x, stream), Interfaced(w, stream), 0.7)
    assert first() is None


@pytest.fixture
def cupy(monkeypatch):
    """The little of CuPy that is used. A block of its pool knows its stream."""

    class Own:
        def __init__(self, ptr):
            self.ptr, self.stream = ptr, getattr(api, "current", None)

        def use(self):
            api.current = self

    api = SimpleNamespace(Stream=Own, Device=nullcontext, alloc=Own)
    api.get_current_stream, api.runtime = lambda: api.current, SimpleNamespace(getDevice=int)

    class Array(Interfaced):
        def __init__(self, array):
            super().__init__(array, api.current.ptr)
            self.shape, self.dtype, self.flags = array.shape, array.dtype, array.flags
            self.data = SimpleNamespace(ptr=array.ctypes.data, device_id=0)

    cupy = SimpleNamespace(ndarray=Array, empty=lambda *it: Array(np.empty(*it)), cuda=api)
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    return cupy


def test_a_pullback_keeps_cupy_s_stream_alive(log, cupy):
    later = cupy.cuda.Stream(80)
    cupy.cuda.Stream(70).use()
    stream = weakref.ref(cupy.cuda.current)
    _, pullback = swings.vjp(cupy.ndarray(x), cupy.ndarray(w))
    later.use()
    log.clear()
    close(flat(it.array for it in pullback(cupy.ndarray(u))), swings_gradient(u))
    assert log[-3:] == ["70 waits for 80", "70 runs", "80 waits for 70"]
    assert stream() is not None
    del pullback
    assert stream() is None


def test_cupy_s_arrays_are_checked_as_others_are(log, cupy, monkeypatch):
    cupy.cuda.Stream(70).use()
    own, elsewhere = cupy.ndarray(x), cupy.ndarray(w)
    close(swing(own, Interfaced(w, 80), 0.1).array, swing_formula(x, w, 0.1))
    assert log == ["70 waits for 80", "70 runs", "80 waits for 70"]
    with pytest.raises(kerngrad.ArgumentError, match="`w` is not contiguous"):
        swing(own, cupy.ndarray(w.repeat(2)[::2]), 0.1)
    elsewhere.data.device_id = 1
    monkeypatch.setattr(cuda_driver, "device_of", lambda address: "cuda:1")
    with pytest.raises(kerngrad.ArgumentError, match="`w` is on cuda:1"):
        swing(own, elsewhere, 0.1)


def test_cupy_s_scratch_belongs_to_the_call_s_stream(log, cupy, monkeypatch):
    own, other = cupy.cuda.Stream(70), cupy.cuda.Stream(80)
    own.use()
    queue, blocks = cuda_stream.cupy_stream(cupy).queue, weakref.WeakSet()
    other.use()
    alloc = cupy.cuda.alloc
    monkeypatch.setattr(cupy.cuda, "alloc", lambda size: blocks.add(it := alloc(size)) or it)
    address = queue.allocate(256)
    assert [it.stream for it in blocks] == [own] and cupy.cuda.current is other
    queue.free(address)
    assert not blocks


@pytest.mark.parametrize("wrap", [Interfaced, Packed])
def test_mistakes_are_named(log, wrap, monkeypatch):
    for given, out, message in [
        (wrap(np.float32(w)), None, "`w` is float32"),
        (wrap(w.repeat(2)[::2]), None, "`w` is not contiguous"),
        (w, None, "`w` is on the host, but this call runs on a CUDA device"),
        (wrap(w), wrap(np.frombuffer(bytes(32))), "read-only"),
    ]:
        with pytest.raises(kerngrad.ArgumentError, match=message):
            swing(wrap(x), given, 0.1, out=out)
    monkeypatch.setattr(cuda_driver, "device_of", lambda address: "cuda:1")
    with pytest.raises(kerngrad.ArgumentError, match="`x` is on cuda:1, but .* on cuda:0"):
        swing(wrap(x), wrap(w), 0.1)


@pytest.mark.parametrize("protocol", ["interface", "dlpack"])
def test_each_protocol_on_a_gpu_follows_the_work_of_the_array_s_stream(protocol):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("PyTorch finds no CUDA device")

    def disguised(tensor):
        """A tensor itself would run as PyTorch's operator."""
        if protocol == "dlpack":
            device = tensor.__dlpack_device__
            return SimpleNamespace(__dlpack__=tensor.__dlpack__, __dlpack_device__=device)
        interface = tensor.__cuda_array_interface__ | {"version": 3, "stream": stream.cuda_stream}
        return SimpleNamespace(__cuda_array_interface__=interface)

    with torch.cuda.stream(stream := torch.cuda.Stream()):
        given = torch.tensor(np.array([x, w, u, v]), device="cuda")
        # The first round loads the kernels, which may wait.
        for late in torch.zeros((2, *given.shape), dtype=given.dtype, device="cuda"):
            torch.cuda._sleep(500_000_000)
            arrays = [disguised(it) for it in late.copy_(given)]
            gradients = blend.vjp(*arrays[:2], 0.7)[1](arrays[2:])
            close(flat(it.get() for it in gradients), flat([u, v]) @ JACOBIAN)


def cupy_on_a_gpu():
    cupy = pytest.importorskip("cupy", reason="CuPy is not installed; it needs a GPU")
    try:
        cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError:
        pytest.skip("CuPy finds no CUDA device")
    return cupy


def test_cupy_on_a_gpu_lends_its_pool_to_a_tape_in_any_thread():
    cupy = cupy_on_a_gpu()
    arrays, pool = [cupy.asarray(it) for it in (x, w, u)], cupy.get_default_memory_pool()
    gc.collect()
    before = pool.used_bytes()
    with ThreadPoolExecutor(1) as thread:
        pullback = thread.submit(swings.vjp, *arrays[:2], copy=False).result()[1]
    assert pool.used_bytes() > before
    close(flat(map(cupy.asnumpy, pullback(arrays[2]))), swings_gradient(u))
    del pullback
    gc.collect()
    assert pool.used_bytes() == before


def test_cupy_on_a_gpu_is_queued_on_its_current_stream():
    cupy = cupy_on_a_gpu()
    spin = "for (long long start = clock64(); clock64() - start < 4000000000;);"
    spin = cupy.RawKernel(f'extern "C" __global__ void spin() {{ {spin} }}', "spin")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        arrays = [cupy.asarray(it) for it in (x, w, u, v)]
        blend.vjp(*arrays[:2], 0.7)[1](arrays[2:])  # Loading kernels may wait.
        gc.collect()  # So may unloading those of earlier tests.
        spin((1,), (1,), ())
        gradients = blend.vjp(*arrays[:2], 0.7)[1](arrays[2:])
        assert not stream.done
        close(flat(map(cupy.asnumpy, gradients)), flat([u, v]) @ JACOBIAN)
