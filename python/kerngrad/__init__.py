"""Any OpenCL C, CUDA, SYCL or SPIR-V kernel as a differentiable function of arrays.

    square = kerngrad.function(source, inputs=["x"], outputs={"y": "x"}, global_size="x")
    y, pullback = square.vjp(x)

A function takes the arrays of NumPy, PyTorch, JAX, CuPy and PyOpenCL where they are.
"""

from ._define import function, recording
from ._errors import ArgumentError, BuildError, DeviceError, Error, RefusedError
from ._function import Function
from ._native import __version__
from ._placeholder import Placeholder
from ._places.cuda_array import CudaArray
from ._reports import Check, ErrorEstimate
from ._trace import zeros

__all__ = [
    "ArgumentError",
    "BuildError",
    "Check",
    "CudaArray",
    "DeviceError",
    "Error",
    "ErrorEstimate",
    "Function",
    "Placeholder",
    "RefusedError",
    "__version__",
    "function",
    "recording",
    "zeros",
]
