"""What every place does."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from .. import _native
from .._errors import usage
from .._spec import Spec

HOST, CUDA, OPENCL = "the host", "a CUDA device", "an OpenCL device"

# DLPack's numbers for the CPU, CUDA, and CUDA's pinned and managed memory.
_DLPACK_DEVICES = {1: HOST, 2: CUDA, 3: HOST, 13: CUDA}
_NUMBERS = (float, int, complex, tuple, list, str, type(None), np.number, np.bool_)

View = tuple[Spec, Any]
"""An array's spec, and its memory as the native module takes it."""


def is_number(value: Any) -> bool:
    """Tells whether this is a number, or else a plain constant, and not an array."""
    return type(value) is not np.ndarray and isinstance(value, _NUMBERS)


def locate(value: Any) -> str | None:
    """Tells where an array is, without touching it."""
    if isinstance(value, np.ndarray | np.void):
        return HOST
    if isinstance(value, getattr(sys.modules.get("pyopencl.array"), "Array", ())):
        return OPENCL
    if hasattr(value, "__dlpack_device__"):
        kind = int(value.__dlpack_device__()[0])
        return _DLPACK_DEVICES.get(kind, f"DLPack's device type {kind}")
    return CUDA if hasattr(value, "__cuda_array_interface__") else None


def is_row_major(shape: Sequence[int], strides: Sequence[int] | None, step: int) -> bool:
    """Tells whether the elements lie one after another, `step` apart."""
    if strides is None or 0 in shape:
        return True
    for size, stride in zip(reversed(shape), reversed(strides), strict=True):
        if size != 1 and stride != step:
            return False
        step *= size
    return True


class Place(ABC):
    """The queue of one call, and the arrays that it may use."""

    where: ClassVar[str]
    queue: _native.Queue

    @abstractmethod
    def view(self, name: str, value: Any) -> View:
        """Takes an array to read. `name` is a phrase for it."""

    @abstractmethod
    def target(self, name: str, value: Any) -> View:
        """Takes an array to write."""

    @abstractmethod
    def empty(self, spec: Spec, alignment: int) -> Any:
        """Makes an array of the caller's kind."""

    @abstractmethod
    def again(self) -> "Place":
        """Gives the place of a later call, maybe in another thread, on the same queue."""

    def finish(self) -> None:  # noqa: B027
        """Makes what has been queued visible to the arrays' owners."""

    def from_number(self, name: str, value: Any, due: Spec) -> Any:
        """Makes a seed of a number, where that costs nothing."""
        raise usage(f"{name} is a `{type(value).__name__}`", f"pass an array: {due}")

    def check_here(self, name: str, value: Any) -> None:
        """Refuses what is no array, or is elsewhere."""
        where = locate(value)
        if where is None:
            raise usage(
                f"{name} is a `{type(value).__name__}`",
                "pass an array of NumPy or PyOpenCL, or one with DLPack or CUDA's array interface",
            )
        if where != self.where:
            message = f"{name} is on {where}, but this call runs on {self.where}"
            raise usage(message, "move all its arrays to one device")
        if getattr(value, "is_neg", bool)():
            # PyTorch would hand over the memory without its sign.
            raise usage(f"{name} is a negated view", "pass its `.resolve_neg()`")


def read_only(name: str) -> Exception:
    """Refuses an array as a target."""
    return usage(f"{name} is read-only", "pass an array that may be written")


def not_shared(name: str, cause: Exception) -> Exception:
    """Reports that an array's library has declined to hand it over."""
    way_out = "pass a plain array, such as a tensor's `.detach()`"
    return usage(f"{name} cannot be shared through DLPack: {cause}", way_out)
