"""Arrays in the host's memory."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._errors import not_contiguous, usage
from .._spec import Spec, dtype_of, name_of
from .place import HOST, Place, View, not_shared, read_only

NUMPY_ALIGNMENT = 16


class Host(Place):
    """The `cpu` device, on the arrays themselves."""

    where = HOST

    def __init__(self) -> None:
        self.queue = _native.Queue.host()

    def view(self, name: str, value: Any) -> View:
        if type(value) is not np.ndarray:
            value = self._as_numpy(name, value)
        if not value.flags.c_contiguous:
            raise not_contiguous(name)
        return Spec(value.shape, name_of(value.dtype)), value

    def target(self, name: str, value: Any) -> View:
        view = Host.view(self, name, value)
        if not view[1].flags.writeable:
            raise read_only(name)
        return view

    def empty(self, spec: Spec, alignment: int) -> Any:
        if alignment > NUMPY_ALIGNMENT:
            return aligned_empty(spec, alignment)
        return np.empty(spec.shape, dtype_of(spec.dtype))

    def again(self) -> Place:
        return Host()

    def from_number(self, name: str, value: Any, due: Spec) -> Any:
        if due.shape == () and isinstance(value, int | float | np.number):
            return np.array(value, dtype_of(due.dtype))
        return super().from_number(name, value, due)

    def _as_numpy(self, name: str, value: Any) -> NDArray[Any]:
        self.check_here(name, value)
        if hasattr(value, "mask"):
            raise usage(f"{name} has a mask, which a kernel would not see", "pass its `.filled()`")
        if isinstance(value, np.ndarray | np.void):
            return np.asarray(value)
        try:
            return np.from_dlpack(value)
        except (BufferError, RuntimeError, TypeError) as error:
            raise not_shared(name, error) from error


class Staged(Host):
    """Another device, with copies of the arrays."""

    def __init__(self, device: str) -> None:
        self._device, self.queue = device, _open(device)
        self._targets: list[tuple[_native.Memory, NDArray[Any]]] = []

    def view(self, name: str, value: Any) -> View:
        spec, array = super().view(name, value)
        memory = self.queue.scratch(array.nbytes)
        memory.write(array)
        return spec, memory

    def target(self, name: str, value: Any) -> View:
        spec, array = super().target(name, value)
        memory = self.queue.scratch(array.nbytes)
        self._targets.append((memory, array))
        return spec, memory

    def again(self) -> Place:
        return Staged(self._device)

    def finish(self) -> None:
        while self._targets:
            memory, array = self._targets.pop()
            memory.read_into(array)


@cache
def _open(device: str) -> _native.Queue:
    return _native.Queue.open(device)


def aligned_empty(spec: Spec, alignment: int) -> NDArray[Any]:
    """Makes an array that starts at a multiple of so many bytes."""
    block = np.empty(spec.nbytes + alignment, np.uint8)
    return np.ndarray(spec.shape, dtype_of(spec.dtype), block, -block.ctypes.data % alignment)
