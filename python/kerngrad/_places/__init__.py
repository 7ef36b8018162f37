"""Where the arrays of a call are, and so where it runs."""

from collections.abc import Sequence
from typing import Any

from .cuda import Cuda
from .host import Host, Staged
from .opencl import OpenCl
from .place import Place, is_number, locate

__all__ = ["Place", "is_number", "place_of"]


def place_of(values: Sequence[Any], device: str | None) -> Place:
    """Gives the place of the first array. Those on the host are copied to any `device`."""
    for value in values:
        where = None if is_number(value) else locate(value)
        if where == Host.where:
            break
        if where == Cuda.where:
            return Cuda.of(values)
        if where == OpenCl.where:
            return OpenCl(value)
    return Host() if device in (None, "cpu") else Staged(device)
