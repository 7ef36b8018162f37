"""The types of parameters, and the rules that give shapes, launches and fixed arguments."""

import numpy as np
import pytest
from kernels import blend, blend_formula, close, random, swing, swing_formula

import kerngrad

x, w = random(2)


def test_out_is_filled_and_may_be_the_updated_input():
    y, z = np.empty((2, 4))
    assert blend(x, w, 0.7, out=(y, z))[1] is z
    close((y, z), blend_formula(x, w, 0.7))
    state = x.copy()
    assert swing(state, w, 0.1, out=state) is state
    close(state, swing_formula(x, w, 0.1))


def test_cuda_with_a_template_shared_memory_and_a_variable():
    text = """
    __constant__ float gain[1];
    template <class T> __global__ void sums(const T* x, T* y, int n) {
      extern __shared__ float tile[];
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      tile[threadIdx.x] = i < n ? x[i] * x[i] : 0;
      __syncthreads();
      if (threadIdx.x == 0)
        for (int k = 0; k < blockDim.x; k++) y[blockIdx.x] += SCALE * gain[0] * tile[k];
    }"""
    options = dict(
        outputs={"y": lambda x: -(-len(x) // 4)},
        fixed={"n": "x"},
        grid="y",
        block=(4, 1),
        shared_bytes=16,
        defines={"SCALE": 3},
    )
    sums = kerngrad.function(text, "sums<float>", inputs=["x", "gain"], **options)
    y, pullback = sums.vjp(np.float32([1, 2, 3, 4, 5]), np.float32([2]))
    assert y.tolist() == [180, 150]
    assert [it.tolist() for it in pullback(np.float32([1, 2]))] == [[12, 24, 36, 48, 120], [240]]
    with pytest.raises(kerngrad.ArgumentError, match="nothing is given for `float. gain`"):
        kerngrad.function(text, "sums<float>", inputs=["x"], **options)


def test_a_file_with_local_memory_a_null_pointer_and_a_static_integer(tmp_path):
    (tmp_path / "step.h").write_text("#define STEP 0.5f")
    (path := tmp_path / "kernels.cl").write_text(
        """#include <step.h>
        global float offset = 10;
        kernel void other(global float* y) { *y = 0; }
        kernel void ramp(int n, float a, global float* bias, local float* tile, global float* y) {
          int i = get_local_id(0);
          tile[i] = a * i * STEP + offset + (bias ? *bias : 0);
          barrier(CLK_LOCAL_MEM_FENCE);
          y[i] = tile[n - 1 - i];
        }"""
    )
    ramp = kerngrad.function(
        str(path),
        "ramp",
        inputs=["n", "a"],
        outputs={"y": "n"},
        fixed={"bias": None, "tile": lambda n: n},
        global_size="n",
        local_size="n",
        include_dirs=[tmp_path],
        options="-cl-std=CL2.0",
    )
    assert ramp(3, 2.0).tolist() == [12, 11, 10]
    assert ramp(np.int64(2), 4).tolist() == [12, 10]
    assert ramp.check(3, 2.0, wrt="a")
    with pytest.raises(kerngrad.ArgumentError, match="depends on `n`"):
        ramp(np.array(3, np.int32), 2.0)


def test_vectors_and_halves():
    project = kerngrad.function(
        """kernel void project(global const float3* p, float3 axis, global const half* weight,
                               global half* y, global float16* wide) {
             int i = get_global_id(0);
             vstore_half(dot(p[i], axis) * vload_half(i, weight), i, y);
             wide[i] = (float16)(axis.z);
           }""",
        inputs=["p", "axis", "weight"],
        outputs={"y": "weight", "wide": lambda y: (y.size, 16)},
        global_size="y",
    )
    p, weight = np.float32([[1, 2, 3, 0], [4, 5, 6, 0]]), np.float16([1, 2])
    for axis in (1, 0.5, 2), np.float32([1, 0.5, 2]):
        (y, wide), pullback = project.vjp(p, axis, weight, wrt=["axis", "weight"])
        assert (y.dtype, y.tolist(), wide.sum()) == (np.float16, [8, 37], 64)
        by_axis, by_weight = pullback((np.float32([1, 1]), wide))
        assert (by_axis.tolist(), by_weight.tolist()) == ([9, 12, 15 + 64], [8, 18.5])
        tangents = {"axis": np.float32([0, 1, 0])}
        assert project.jvp((p, axis, weight), tangents)[1][0].tolist() == [2, 10]
    with pytest.raises(kerngrad.ArgumentError, match=r"(?s)`p` has the shape \(4, 3\).*axis of 4"):
        project(np.zeros((4, 3), np.float32), axis, weight)
    with pytest.raises(kerngrad.ArgumentError, match="(?s)`axis` was given.*3 numbers"):
        project(p, (1, 2), weight)
    tensor = type("Tensor", (), {"__dlpack__": None, "__float__": lambda _: 1.0})()
    with pytest.raises(kerngrad.ArgumentError, match="`axis` holds another library's array"):
        project(p, (1, 2, tensor), weight)


def test_a_half_by_value_has_derivatives_in_float():
    scale = kerngrad.function(
        """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
           kernel void scale(global const half* x, half a, global half* y) { *y = a * *x; }""",
        inputs=["x", "a"],
        outputs={"y": 1},
        global_size=1,
    )
    twice, three = kerngrad.recording(lambda x, a: scale(scale(x, a), a)), np.float16([3])
    for f, slope in (scale, 3), (twice, 12):
        assert f.jvp((three, 2.0), {"a": 1e5})[1] == slope * 1e5
        assert f.vjp(three, 2.0, wrt="a")[1](np.float32([1e5])) == (slope * 1e5,)
    assert scale.check(three, 2.0, mode="forward", wrt="a")


def test_sycl_is_told_from_its_text():
    square = kerngrad.function(
        """#include <sycl/sycl.hpp>
           namespace ext = sycl::ext::oneapi;
           SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((ext::experimental::nd_range_kernel<1>))
           void square(const double* x, double* y) {
             size_t i = ext::this_work_item::get_nd_item<1>().get_global_id(0);
             y[i] = x[i] * x[i];
           }""",
        inputs=["x"],
        outputs={"y": "x"},
        global_size="x",
    )
    close(square.vjp(x)[1](w)[0], 2 * x * w)


def test_structs():
    drift = kerngrad.function(
        """typedef struct { uint id; double at; float speed[2]; } Body;
           typedef struct { float dt; uint lane; } Step;
           kernel void drift(global const Body* bodies, Step step, global Body* moved) {
             Body body = bodies[get_global_id(0)];
             body.at += step.dt * body.speed[step.lane];
             moved[get_global_id(0)] = body;
           }""",
        inputs=["bodies", "step"],
        outputs={"moved": "bodies"},
        global_size="bodies",
    )
    fields = [("id", "u4"), ("at", "f8"), ("speed", "f4", 2)]
    bodies = np.array([(7, 1, (2, 3)), (8, 4, (5, 6))], np.dtype(fields, align=True))
    step = np.array([(0.5, 1)], [("dt", "f4"), ("lane", "u4")])[0]
    seed = np.zeros_like(bodies)
    seed["at"] = 1
    for given in (0.5, 1), step:
        moved, pullback = drift.vjp(bodies, given, wrt=["bodies", "step"])
        assert (moved["id"].tolist(), moved["at"].tolist()) == ([7, 8], [2.5, 7])
        by_bodies, by_step = pullback(seed)
        assert (by_bodies["speed"].tolist(), by_step.item()[0]) == ([[0, 0.5]] * 2, 9)
    with pytest.raises(kerngrad.ArgumentError, match="(?s)`bodies` is.*align=True"):
        drift(bodies.astype(fields), step)


def test_images_and_samplers():
    shift = kerngrad.function(
        """kernel void shift(read_only image2d_t a, sampler_t s, float by, write_only image2d_t b) {
             int2 at = (int2)(get_global_id(0), get_global_id(1));
             write_imagef(b, at, read_imagef(a, s, (float2)(at.x + 0.5f + by, at.y + 0.5f)));
           }""",
        inputs=["a", "by"],
        outputs={"b": "a"},
        fixed={"s": "clamp_to_edge,linear"},
        global_size=lambda a: (a.shape[1], a.shape[0]),
    )
    for shape in (2, 3), (2, 3, 3):
        a = np.arange(np.prod(shape), dtype=np.float32).reshape(shape) ** 2
        slope = a[:, [1, 2, 2]] - a
        b, pullback = shift.vjp(a, 0.25, wrt="by")
        close(b, a + 0.25 * slope)
        close(pullback(np.ones_like(b))[0], slope.sum())


def test_zeros_are_aligned_arrays_outside_a_recording():
    arrays = [kerngrad.zeros((n, 3), np.int16) for n in range(1, 9)]
    assert all(it.ctypes.data % 128 == 0 and not it.any() for it in arrays)
    assert (arrays[1].shape, arrays[1].dtype) == ((2, 3), np.int16)
