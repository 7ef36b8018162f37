"""Arrays on a CUDA device, in the caller's context and on its stream."""

import sys
from collections.abc import Sequence
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._errors import not_contiguous, usage
from .._spec import Spec, dtype_of, name_of
from . import cuda_driver
from .place import CUDA, Place, View, is_number, is_row_major, not_shared, read_only

LEGACY_STREAM, PER_THREAD_STREAM = 1, 2

_QUEUES: dict[tuple[int, int], _native.Queue] = {}
"""By context and stream. Each has a pool of scratch memory, whose release would wait."""

_LENT: list[tuple[_native.Event, list[_native.Tensor]]] = []
"""What has come by DLPack, until the work on it is done: its owner knows nothing of that work."""
_LENT_LOCK = Lock()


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


class Cuda(Place):
    """The first stream that an array names, or else the default. Events order the others."""

    where = CUDA

    def __init__(self, values: Sequence[Any]) -> None:
        arrays = [it for it in values if not is_number(it)]
        streams = (it["stream"] for it in map(_interface, arrays) if it and it.get("stream"))
        self._stream = _usable(next(streams, LEGACY_STREAM))
        self.queue = _queue(self._stream)
        cupy: Any = sys.modules.get("cupy")
        self._cupy = cupy if cupy and any(isinstance(it, cupy.ndarray) for it in arrays) else None
        # CuPy destroys a stream with its last reference, and a pullback may come later.
        self._stream_owner = self._cupy and self._cupy.cuda.get_current_stream()
        self._lent: list[_native.Tensor] = []
        self._others: list[_native.Queue] = []
        self._first_run: tuple[int, int] | None = None

    def view(self, name: str, value: Any) -> View:
        return self._take(name, value)[0]

    def target(self, name: str, value: Any) -> View:
        view, is_read_only = self._take(name, value)
        if is_read_only:
            raise read_only(name)
        return view

    def empty(self, spec: Spec, alignment: int) -> Any:
        if self._cupy:
            return self._cupy.empty(spec.shape, dtype_of(spec.dtype))
        return CudaArray(spec, self.queue, self._stream)

    def finish(self) -> None:
        for queue in set(self._others):
            queue.wait_for(self.queue.event())
        with _LENT_LOCK:
            _LENT[:] = [it for it in _LENT if not it[0].is_complete()]
            if self._lent:
                _LENT.append((self.queue.event(), list(self._lent)))
        # A pullback reads the first run's arrays again. Its seeds, and their streams, may then go.
        lent, others = self._first_run = self._first_run or (len(self._lent), len(self._others))
        del self._lent[lent:], self._others[others:]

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
        stream = _usable(interface.get("stream") or self._stream)
        if stream != self._stream:
            self._others.append(other := _queue(stream))
            self.queue.wait_for(other.event())
        address, is_read_only = interface["data"]
        return Spec(shape, name_of(dtype)), address or 0, is_read_only

    def _by_dlpack(self, name: str, value: Any) -> tuple[Spec, int, bool]:
        try:
            try:
                capsule = value.__dlpack__(stream=self._stream, max_version=(1, 0), copy=False)
            except TypeError:
                capsule = value.__dlpack__(stream=self._stream)
        except (BufferError, RuntimeError) as error:
            raise not_shared(name, error) from error
        self._lent.append(tensor := _native.Tensor(capsule))
        if not is_row_major(tensor.shape, tensor.strides, 1):
            raise not_contiguous(name)
        return Spec(tuple(tensor.shape), tensor.dtype), tensor.address, tensor.is_read_only


def _interface(value: Any) -> dict[str, Any] | None:
    """Gives CUDA's array interface, unless only DLPack can order the work on this array."""
    try:
        interface: dict[str, Any] = value.__cuda_array_interface__
    except (AttributeError, RuntimeError, TypeError):
        return None
    return interface if interface.get("stream") or not hasattr(value, "__dlpack__") else None


def _usable(stream: int) -> int:
    # A first launch is made from another thread. The legacy stream is in order with every thread's.
    return LEGACY_STREAM if stream == PER_THREAD_STREAM else stream


def _queue(stream: int) -> _native.Queue:
    key = cuda_driver.context_of(stream), stream
    if key not in _QUEUES:
        _QUEUES[key] = cuda_driver.wrap(stream)
    return _QUEUES[key]
