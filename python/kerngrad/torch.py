"""PyTorch's operator by name. A function that is given tensors needs no import of this."""

from typing import Any

from ._function import Function
from ._torch.call import RUN, pack

__all__ = ["operator"]


def operator(function: Function, *args: Any) -> tuple[Any, tuple[Any, ...]]:
    """Gives the operator and the arguments that `function(*args)` runs as.

    They are what `torch.library.opcheck` takes. The arguments hold for this process only.
    """
    return RUN, tuple(pack(function, function._arguments(args)))
