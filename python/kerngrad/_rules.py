"""Shapes, launches and fixed arguments that depend on the arguments of a call."""

import inspect
import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from ._errors import Error, quoted, usage
from ._placeholder import Placeholder

Shape = int | str | Sequence[int] | Callable[..., Any]
"""Sizes, the name of an argument to take them from, or a function of arguments by their names."""

Scope = Mapping[str, Any]
"""A `Placeholder` for each array, and the numbers that rules depend on."""


class Rule:
    """A constant, an argument's name, or a function whose parameters are named as arguments."""

    def __init__(self, what: str, given: Any, known: Collection[str]) -> None:
        self.what = what
        self.given = deepcopy(given) if isinstance(given, list | np.ndarray) else given
        self.names: tuple[str, ...] = (given,) if isinstance(given, str) else ()
        if callable(given):
            parameters = inspect.signature(given).parameters.values()
            self.names = tuple(
                it.name for it in parameters if it.name in known or it.default is it.empty
            )
        for name in self.names:
            if name not in known:
                raise usage(f"{what} depends on `{name}`", f"it may depend on {quoted(known)}")

    def value(self, scope: Scope) -> Any:
        """Evaluates it. A name gives an array's size."""
        if isinstance(self.given, str):
            named = scope[self.given]
            return named.size if isinstance(named, Placeholder) else named
        if not callable(self.given):
            return self.given
        try:
            return self.given(**{name: scope[name] for name in self.names})
        except Error:
            raise
        except (ArithmeticError, LookupError, ValueError) as error:
            seen = ", ".join(f"{name}={scope[name]!r}" for name in self.names)
            message = f"{self.what} fails for {seen}: {error}"
            raise usage(message, "pass arguments of the shapes that it expects") from error

    def shape(self, scope: Scope) -> tuple[Any, ...]:
        """Evaluates it as a shape, whose sizes may be symbolic. A name gives an array's own."""
        if isinstance(self.given, str) and isinstance(named := scope[self.given], Placeholder):
            return named.shape
        return _as_tuple(self.value(scope))

    def sizes(self, scope: Scope) -> tuple[int, ...]:
        """Evaluates it as one or more counts."""
        return counts(self.what, _as_tuple(self.value(scope)))


def counts(what: str, sizes: tuple[Any, ...]) -> tuple[int, ...]:
    """Refuses sizes that no array or launch could have."""
    try:
        whole = tuple(map(operator.index, sizes))
    except TypeError:
        raise usage(f"{what} is {sizes}", "give whole numbers, dividing with `//`") from None
    if not all(0 <= size < 1 << 63 for size in whole):
        raise usage(f"{what} is {whole}", "give sizes that are not negative, and below 2**63")
    return whole


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value,)
