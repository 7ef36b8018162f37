"""Runs and times PTX on the first CUDA device, without kerngrad."""

import ctypes
from ctypes import byref, c_float, c_int, c_size_t, c_uint64, c_void_p

import numpy as np
from common import Array
from gsplat_launches import Launch


class Driver:
    def __init__(self) -> None:
        self.library = ctypes.CDLL("libcuda.so.1")
        device, context = c_int(), c_void_p()
        self.call("cuInit", 0)
        self.call("cuDeviceGet", byref(device), 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), device)
        self.call("cuCtxSetCurrent", context)

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, name)(*arguments):
            raise RuntimeError(f"{name} failed with status {status}")

    def upload(self, array: Array) -> c_uint64:
        address, size, array = c_uint64(), c_size_t(array.nbytes), np.ascontiguousarray(array)
        self.call("cuMemAlloc_v2", byref(address), size)
        self.call("cuMemcpyHtoD_v2", address, c_void_p(array.ctypes.data), size)
        return address

    def run(
        self, ptx: str, entry: str, launch: Launch, repeats: int
    ) -> tuple[dict[str, Array], float]:
        """The outputs, and the median milliseconds that clearing them and the launch take."""
        module, kernel, start, end = c_void_p(), c_void_p(), c_void_p(), c_void_p()
        self.call("cuModuleLoadData", byref(module), ptx.encode())
        self.call("cuModuleGetFunction", byref(kernel), module, entry.encode())
        for event in (start, end):
            self.call("cuEventCreate", byref(event), 0)
        buffers = {n: self.upload(a) for n, a in launch.arguments.items() if np.ndim(a)}
        values = [
            np.array(np.uint64(buffers.get(n, c_uint64()).value) if a is None or a.ndim else a)
            for n, a in launch.arguments.items()
        ]
        pointers = (c_void_p * len(values))(*(value.ctypes.data for value in values))
        outputs = {name: np.zeros_like(array) for name, array in launch.buffers().items()}
        shape, times = (*launch.grid, *launch.block, launch.shared_bytes), []
        for _ in range(repeats):
            self.call("cuEventRecord", start, None)
            for name, array in outputs.items():
                if launch.clears:
                    self.call("cuMemsetD8Async", buffers[name], 0, c_size_t(array.nbytes), None)
            self.call("cuLaunchKernel", kernel, *shape, None, pointers, None)
            self.call("cuEventRecord", end, None)
            self.call("cuEventSynchronize", end)
            elapsed = c_float()
            self.call("cuEventElapsedTime", byref(elapsed), start, end)
            times.append(elapsed.value)
        for name, array in outputs.items():
            to, size = c_void_p(array.ctypes.data), c_size_t(array.nbytes)
            self.call("cuMemcpyDtoH_v2", to, buffers[name], size)
        for address in buffers.values():
            self.call("cuMemFree_v2", address)
        return outputs, float(np.median(times))
