"""Notices that an input was overwritten before its pullback read it again."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._errors import usage

# Reading all of an array would cost as much as a simple kernel.
SAMPLES = 64


def samples(args: Sequence[Any]) -> list[bytes | None]:
    """Gives some elements of each contiguous NumPy array, evenly spaced."""
    return [_sample(it.reshape(-1)) if isinstance(it, np.ndarray) else None for it in args]


def check_unchanged(names: Sequence[str], args: Sequence[Any], before: list[bytes | None]) -> None:
    """Compares the inputs with what `samples` gave for them."""
    for name, old, new in zip(names, before, samples(args), strict=True):
        if old != new:
            raise usage(
                f"`{name}` has changed since `vjp`, and its pullback reads it again",
                "call the pullback first, or give `vjp` a copy",
            )


def _sample(flat: "np.ndarray[Any, Any]") -> bytes:
    # An odd step does not stay in one column of the usual widths.
    return flat[:: flat.size // SAMPLES | 1].tobytes()
