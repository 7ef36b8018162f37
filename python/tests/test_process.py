"""The package within its process: memory, threads, imports, the command and the manual."""

import copy
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from kernels import blend, blend_formula, close, random
from manual import ROOT, run_examples, run_python

import kerngrad

x, w = random(2)


class Packed:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("wrap", [np.asarray, Packed])
def test_the_kernel_sees_the_arrays_own_memory(wrap):
    where = kerngrad.function(
        """kernel void where(global const double* x, global ulong* y) {
             y[0] = (ulong)x;
             y[1] = (ulong)y;
           }""",
        inputs=["x"],
        outputs={"y": 2},
        global_size=1,
    )
    y = where(wrap(x))
    assert y.tolist() == [x.ctypes.data, y.ctypes.data]


def test_a_lazy_negation_is_refused():
    negated = Packed(w)
    negated.is_neg = lambda: True
    with pytest.raises(kerngrad.ArgumentError, match="`w` is a negated view"):
        blend(x, negated, 0.7)


def test_python_runs_during_a_launch():
    # The kernel ends early only if Python answers while it runs.
    handshake = kerngrad.function(
        """kernel void handshake(volatile global int* flags) {
             flags[0] = 1;
             for (long trip = 0; trip < 100000000000 && !flags[1]; trip++) {}
             flags[2] = flags[1];
           }""",
        inputs=["flags"],
        outputs={"flags": 3},
        global_size=1,
        sanitize=False,
    )
    flags = np.zeros(3, np.int32)
    thread = threading.Thread(target=lambda: handshake(flags, out=flags))
    thread.start()
    while thread.is_alive() and not flags[0]:
        pass
    flags[1] = 1
    thread.join()
    assert flags.all()


def test_threads_share_a_function():
    def gradient(a):
        return blend.vjp(x, w, a, wrt="w")[1]((0 * x, x))[0]

    with ThreadPoolExecutor(4) as pool:
        close(list(pool.map(gradient, range(200))), np.outer(range(200), x * x))


def test_many_shapes_do_not_pile_up(monkeypatch):
    monkeypatch.setattr(kerngrad._function, "MOST_SHAPES", 2)
    for shape in (1, 4), (2, 2), (4, 1), (1, 1, 4), (1, 4):
        close(blend(x.reshape(shape), w, 0.7)[1].ravel(), blend_formula(x, w, 0.7)[1])
    assert len(blend._bound) <= 3
    assert copy.deepcopy(blend) is blend


def test_no_framework_is_imported_and_a_fork_goes_on_working():
    program = """if True:
        import os, sys
        from kernels import *
        x, w = random(2, 1 << 16)
        close(swing.vjp(x, w, 0.1)[0], swing_formula(x, w, 0.1))
        assert not {"torch", "jax", "pyopencl", "cupy"} & sys.modules.keys()
        if os.fork() == 0:
            os._exit(not np.allclose(swing(x, w, 0.2), swing_formula(x, w, 0.2)))
        assert os.wait()[1] == 0"""
    done = run_python("-c", program, cwd=ROOT / "python/tests")
    assert done.returncode == 0, done.stderr


def test_the_command():
    done = run_python("-m", "kerngrad", "diff", "examples/pendulum.cl", cwd=ROOT)
    assert done.returncode == 0 and "d_angle" in done.stdout
    assert run_python("-m", "kerngrad", "diff", "missing.cl").returncode == 2
    assert kerngrad.__version__ in run_python("-m", "kerngrad", "--version").stdout


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_of(page):
    run_examples(page)


def test_the_benchmark_runs():
    done = run_python("python/benchmarks/overhead.py", "--repeats=1", "--calls=2", cwd=ROOT)
    assert done.returncode == 0 and "| a bare launch |" in done.stdout, done.stderr
