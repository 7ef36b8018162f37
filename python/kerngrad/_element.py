"""The type of a parameter's value or elements, and the arrays that may stand for it."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from . import _native
from ._errors import usage
from ._spec import Spec, dtype_of, is_struct, name_of, numbers_in


class Element:
    """A scalar, a vector or a struct."""

    def __init__(self, size: int, numbers: list[tuple[int, str]], is_struct: bool = False) -> None:
        self.size, self.numbers, self.is_struct = size, numbers, is_struct
        dtypes = {dtype for _, dtype in numbers} or {"uint8"}
        self.plain = dtypes.pop() if len(dtypes) == 1 else None
        """The dtype of its numbers, if they have only one."""
        self.lanes = max(size // dtype_of(self.plain).itemsize, 1) if self.plain else 1
        """How many numbers of a plain array it takes up, padding included."""
        self.scalar = self.plain if len(numbers) == 1 and not is_struct else None
        self.has_float = any(dtype.startswith("float") for _, dtype in numbers)

    @cached_property
    def dtype(self) -> str:
        """The dtype of a new array of these."""
        if self.plain:
            return self.plain
        offsets, formats = zip(*self.numbers, strict=True)
        names = [f"f{index}" for index in range(len(offsets))]
        layout: Any = dict(names=names, formats=formats, offsets=offsets, itemsize=self.size)
        return name_of(np.dtype(layout))

    @cached_property
    def spec(self) -> Spec:
        """One of these as an array."""
        if self.scalar or not self.plain:
            return Spec((), self.dtype)
        return Spec((self.lanes if self.is_struct else len(self.numbers),), self.dtype)

    def shadow(self) -> "Element":
        """Gives the type of its tangent."""
        if self.plain != "float16" or self.is_struct:
            return self
        return Element(2 * self.size, [(2 * offset, "float32") for offset, _ in self.numbers])

    def admits(self, dtype: str) -> bool:
        """Tells whether an array of this dtype is laid out as these are."""
        if is_struct(dtype):
            given = dtype_of(dtype)
            # A field may lie in the padding, as PyOpenCL's `float3` has one.
            own = {(offset, _signless(it)) for offset, it in self.numbers}
            return given.itemsize == self.size and own <= {
                (offset, _signless(it)) for offset, it in numbers_in(given)
            }
        if self.plain and (self.is_struct or self.plain in ("int8", "uint8")):
            return _signless(dtype) == _signless(self.plain)
        return dtype == self.plain

    def check_dtype(self, name: str, spec: Spec) -> None:
        """Refuses an array of another type."""
        if self.admits(spec.dtype):
            return
        if self.plain:
            way = "view" if spec.dtype.startswith("complex") else "astype"
            way_out = f'convert it, as with `.{way}("{self.plain}")` or a tensor\'s `.to`'
        else:
            way_out = "give the array a structured dtype with those offsets, as `align=True` does"
        raise usage(f"`{name}` is {spec.dtype}, but the kernel takes {self.dtype}", way_out)

    def check_buffer(self, name: str, spec: Spec) -> None:
        """Refuses an array that holds no whole number of these."""
        if self.lanes == 1 or is_struct(spec.dtype):
            return
        is_padded = len(self.numbers) < self.lanes
        if (spec.shape[-1] if is_padded and spec.shape else spec.size) % self.lanes:
            raise usage(
                f"`{name}` has the shape {spec.shape}, but each of the kernel's elements takes up "
                f"{self.lanes} numbers{', padding included' * is_padded}",
                f"give it a last axis of {self.lanes}",
            )

    def check_value(self, name: str, spec: Spec) -> None:
        """Refuses an array that is not one of these."""
        due = () if is_struct(spec.dtype) else self.spec.shape
        if spec.shape != due:
            raise usage(
                f"`{name}` is passed by value, and was given an array of shape {spec.shape}",
                f"pass {self.in_python}, or an array of shape {due}",
            )

    @property
    def in_python(self) -> str:
        """What to pass by value."""
        return "a number" if self.scalar else f"a tuple of {len(self.numbers)} numbers"

    def encode(self, name: str, value: Any) -> bytes:
        """Lays out a number, or the numbers of a vector or struct in their order."""
        numbers = [value] if self.scalar else list(flattened(value))
        if len(numbers) != len(self.numbers):
            raise usage(f"{name} was given {value!r}", f"pass {self.in_python}")
        if any(hasattr(it, "__dlpack__") and not isinstance(it, np.ndarray) for it in numbers):
            # Its value would be read back once, and its derivative lost.
            way_out = "pass plain numbers, or one whole array as an input of the function"
            raise usage(f"{name} holds another library's array", way_out)
        data = bytearray(self.size)
        for (offset, dtype), number in zip(self.numbers, numbers, strict=True):
            # The signs of a struct's integers are not known.
            if self.is_struct and dtype.startswith("int") and _is_natural(number):
                dtype = f"u{dtype}"
            encoded = _native.encode_number(number, name, dtype)
            data[offset : offset + len(encoded)] = encoded
        return bytes(data)


def _signless(dtype: str) -> str:
    return "int8" if dtype == "bool" else dtype.removeprefix("u")


def _is_natural(number: Any) -> bool:
    return isinstance(number, int | np.integer) and bool(number >= 0)


def flattened(value: Any) -> Iterable[Any]:
    """Gives the numbers of a vector or struct, however they are nested."""
    if isinstance(value, np.ndarray | np.void):
        value = value.tolist()
    if isinstance(value, tuple | list):
        return (number for part in value for number in flattened(part))
    return [value]
