"""What is known of an argument before a call: its shape and dtype, and nothing of its contents."""

import math
from collections.abc import Hashable
from enum import Enum
from typing import Any, Final, NamedTuple

import numpy as np


class Spec(NamedTuple):
    """The shape and dtype of an array. The dtype is `name_of` NumPy's, where it has one."""

    shape: tuple[int, ...]
    dtype: str

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The size in memory."""
        return self.size * dtype_of(self.dtype).itemsize

    @property
    def has_float(self) -> bool:
        """Whether it can have a derivative."""
        return any(dtype.startswith("float") for _, dtype in numbers_in(dtype_of(self.dtype)))

    def shadow(self) -> "Spec":
        """Gives the spec of its derivative."""
        return Spec(self.shape, "float32") if self.dtype == "float16" else self

    def __str__(self) -> str:
        return f"{self.dtype} of shape {self.shape}"


class _Value(Enum):
    VALUE = "VALUE"


VALUE: Final = _Value.VALUE
"""Describes a number, or a tuple of them, that each call passes by value."""

Described = tuple[Any, ...]
"""For each input a `Spec`, `VALUE`, or else the constant that it is."""


def key_of(described: Described) -> Hashable:
    """Tells apart the constants that Python takes as equal, such as `0.0` and `-0.0`."""
    return tuple([it if type(it) is Spec or it is VALUE else repr(it) for it in described])


_NAMES: dict[np.dtype[Any], str] = {}
_DTYPES: dict[str, np.dtype[Any]] = {}


def name_of(dtype: np.dtype[Any]) -> str:
    """Names a dtype, with its byte order if that is foreign and its fields if it has any."""
    name = _NAMES.get(dtype)
    if name is None:
        _DTYPES[name := str(dtype)] = dtype
        _NAMES[dtype] = name
    return name


def dtype_of(name: str) -> np.dtype[Any]:
    """Undoes `name_of`."""
    dtype = _DTYPES.get(name)
    return np.dtype(name) if dtype is None else dtype


def is_struct(name: str) -> bool:
    """Tells whether this is the name of a dtype with fields. NumPy need not know the name."""
    return name in _DTYPES and _DTYPES[name].names is not None


def numbers_in(dtype: np.dtype[Any], start: int = 0) -> list[tuple[int, str]]:
    """Gives the offset and the dtype of each number in an element."""
    if dtype.subdtype is not None:
        base, shape = dtype.subdtype
        parts = [(base, index * base.itemsize) for index in range(math.prod(shape))]
    elif dtype.fields is not None:
        parts = [(field[0], field[1]) for field in dtype.fields.values()]
    else:
        return [(start, str(dtype))]
    return sorted(number for part, offset in parts for number in numbers_in(part, start + offset))
