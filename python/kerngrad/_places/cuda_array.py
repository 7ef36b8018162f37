"""The array that a call on CUDA gives where it cannot make one of the caller's kind."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._spec import Spec, dtype_of


class CudaArray:
    """A result on a CUDA device, for inputs that are not CuPy's.

    Any library takes it over without a copy, through `__cuda_array_interface__`. Once it is
    dropped, later calls on its stream use the memory again.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __init__(self, spec: Spec, queue: _native.Queue, stream: int) -> None:
        self.shape, self.dtype = spec.shape, dtype_of(spec.dtype)
        self._memory, self._stream = queue.scratch(spec.nbytes), stream

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "descr": self.dtype.descr,
            "data": (0 if 0 in self.shape else self._memory.address, False),
            "strides": None,
            "stream": self._stream,
        }

    def get(self) -> NDArray[Any]:
        """Waits for its stream, and copies it to the host."""
        array = np.empty(self.shape, self.dtype)
        self._memory.read_into(array)
        return array

    def __repr__(self) -> str:
        return f"<kerngrad.CudaArray: {self.dtype} of shape {self.shape}>"
