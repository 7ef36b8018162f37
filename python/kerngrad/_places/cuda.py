"""Arrays on a CUDA device, in the caller's context and on its stream."""

import sys
from collections.abc import Sequence
from threading import Lock
from typing import Any

import numpy as np

from .. import _native
from .._errors import not_contiguous, usage
from .._spec import Spec, dtype_of, name_of
from . import cuda_driver
from .cuda_array import CudaArray
from .cuda_stream import Stream, cupy_stream, pooled_stream, usable
from .place import CUDA, Place, View, is_number, is_row_major, not_shared, read_only

_LENT: list[tuple[_native.Event, list[_native.Tensor]]] = []
"""What has come by DLPack, until the work on it is done: its owner knows nothing of that work."""
_LENT_LOCK = Lock()


class Cuda(Place):
    """One stream. Events order it with the others that the arrays name."""

    where = CUDA

    def __init__(self, stream: Stream) -> None:
        self._stream, self.queue = stream, stream.queue
        self._lent: list[_native.Tensor] = []
        self._others: dict[int, _native.Queue] = {}

    @classmethod
    def of(cls, values: Sequence[Any]) -> "Cuda":
        """Takes CuPy's stream, or the first that an array names, or else the default."""
        arrays = [it for it in values if not is_number(it)]
        if hasattr(arrays[0], "__dlpack_device__"):
            cuda_driver.ensure_context(arrays[0].__dlpack_device__()[1])
        cupy: Any = sys.modules.get("cupy")
        if cupy and any([isinstance(it, cupy.ndarray) for it in arrays]):
            return Cupy(cupy)
        named = (it["stream"] for it in map(_interface, arrays) if it and it.get("stream"))
        return cls(pooled_stream(next(named, 0)))

    def view(self, name: str, value: Any) -> View:
        return self._take(name, value)[0]

    def target(self, name: str, value: Any) -> View:
        view, is_read_only = self._take(name, value)
        if is_read_only:
            raise read_only(name)
        return view

    def empty(self, spec: Spec, alignment: int) -> Any:
        if cupy := self._stream.cupy:
            return cupy.empty(spec.shape, dtype_of(spec.dtype))
        return CudaArray(spec, self.queue, self._stream.handle)

    def again(self) -> Place:
        cuda_driver.ensure_context(int(self.queue.selector.removeprefix("cuda:")))
        return Cuda(self._stream)

    def finish(self) -> None:
        for queue in self._others.values():
            queue.wait_for(self.queue.event())
        if not (self._lent or _LENT):
            return
        with _LENT_LOCK:
            _LENT[:] = [it for it in _LENT if not it[0].is_complete()]
            if self._lent:
                _LENT.append((self.queue.event(), self._lent))

    def _take(self, name: str, value: Any) -> tuple[View, bool]:
        self.check_here(name, value)
        interface = _interface(value)
        if interface:
            spec, address, is_read_only = self._by_interface(name, interface)
        else:
            spec, address, is_read_only = self._by_dlpack(name, value)
        if spec.size and (device := cuda_driver.device_of(address)) != self.queue.selector:
            message = f"{name} is on {device}, but this call runs on {self.queue.selector}"
            raise usage(message, "move all its arrays to one device, and make that the current one")
        return (spec, address), is_read_only

    def _by_interface(self, name: str, interface: dict[str, Any]) -> tuple[Spec, int, bool]:
        if interface.get("mask") is not None:
            raise usage(f"{name} has a mask, which a kernel would not see", "fill it first")
        # NumPy makes sense of the padding in a description of fields.
        dtype = np.dtype(interface["typestr"])
        if dtype.kind == "V" and "descr" in interface:
            dtype = np.lib.format.descr_to_dtype(interface["descr"])
        shape = tuple(interface["shape"])
        if not is_row_major(shape, interface.get("strides"), dtype.itemsize):
            raise not_contiguous(name)
        stream = usable(interface.get("stream") or self._stream.handle)
        if stream != self._stream.handle:
            other = self._others[stream] = cuda_driver.wrap(stream)
            self.queue.wait_for(other.event())
        address, is_read_only = interface["data"]
        return Spec(shape, name_of(dtype)), address or 0, is_read_only

    def _by_dlpack(self, name: str, value: Any) -> tuple[Spec, int, bool]:
        stream = self._stream.handle
        try:
            try:
                capsule = value.__dlpack__(stream=stream, max_version=(1, 0), copy=False)
            except TypeError:
                capsule = value.__dlpack__(stream=stream)
        except (BufferError, RuntimeError) as error:
            raise not_shared(name, error) from error
        self._lent.append(tensor := _native.Tensor(capsule))
        if not is_row_major(tensor.shape, tensor.strides, 1):
            raise not_contiguous(name)
        return Spec(tuple(tensor.shape), tensor.dtype), tensor.address, tensor.is_read_only


class Cupy(Cuda):
    """CuPy's current stream. Its arrays name that one, and tell the rest sooner than a protocol."""

    def __init__(self, cupy: Any) -> None:
        super().__init__(cupy_stream(cupy))
        self._own_type, self._ordinal = cupy.ndarray, cupy.cuda.runtime.getDevice()

    def _take(self, name: str, value: Any) -> tuple[View, bool]:
        is_own = type(value) is self._own_type
        if is_own and value.flags.c_contiguous and value.data.device_id == self._ordinal:
            return (Spec(value.shape, name_of(value.dtype)), value.data.ptr), False
        return super()._take(name, value)


def _interface(value: Any) -> dict[str, Any] | None:
    """Gives CUDA's array interface, unless only DLPack can order the work on this array."""
    try:
        interface: dict[str, Any] = value.__cuda_array_interface__
    except (AttributeError, RuntimeError, TypeError):
        return None
    return interface if interface.get("stream") or not hasattr(value, "__dlpack__") else None
