"""What rules and recordings see in place of an array."""

from typing import Any, NoReturn

import numpy as np

from ._errors import usage
from ._spec import Spec, dtype_of


class Placeholder:
    """An array of which only the shape and dtype are known.

    A rule is given these. So is a recording, which passes them on to functions.
    """

    __slots__ = ("_name", "_spec")

    def __init__(self, name: str, spec: Spec) -> None:
        self._name, self._spec = name, spec

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._spec.shape

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._spec.size

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its elements."""
        return dtype_of(self._spec.dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<placeholder `{self._name}`: {self._spec}>"

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise usage(
            f"Python cannot compute with `{self._name}` here, where its contents are not known",
            "use its `shape` or `size`, compute in a kernel, or pass the result as an argument",
        )

    __array__ = __getitem__ = __iter__ = __bool__ = __float__ = __index__ = _refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __neg__ = __abs__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __rpow__ = _refuse
