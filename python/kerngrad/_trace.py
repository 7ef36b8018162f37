"""The launches that the body of a recording makes."""

from collections.abc import Hashable, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ._element import Element
from ._errors import usage
from ._kernel import Kernel
from ._launch import Launch, not_a_number
from ._placeholder import Placeholder
from ._places.host import aligned_empty
from ._rules import counts
from ._spec import VALUE, Described, Spec, key_of, name_of

Symbol = int
"""The number of an array or a float within a trace. The inputs have their own indices."""


class Step(NamedTuple):
    """A launch, with a symbol or the bytes of a value for each input that is not static."""

    launch: Launch
    inputs: dict[int, Symbol | bytes]
    outputs: list[Symbol]


class Traced(Placeholder):
    """A placeholder that functions take."""

    __slots__ = ("_symbol", "_trace")

    def __init__(self, name: str, spec: Spec, trace: "Trace", symbol: Symbol) -> None:
        super().__init__(name, spec)
        self._trace, self._symbol = trace, symbol


class Trace:
    """The steps so far. A symbol that is neither an input nor a step's output is zeros."""

    def __init__(self, names: Sequence[str], described: Described) -> None:
        self.steps: list[Step] = []
        self.specs: list[Spec] = []
        self.floats: dict[Symbol, Element | None] = {}
        """The inputs that are Python floats, with the type that kernels take each as."""
        self._launches: dict[Hashable, Launch] = {}
        self.arguments = []
        for symbol, (name, given) in enumerate(zip(names, described, strict=True)):
            traced = self.add(name, given if isinstance(given, Spec) else Spec((), "float64"))
            self.arguments.append(traced if given is VALUE or isinstance(given, Spec) else given)
            if given is VALUE:
                self.floats[symbol] = None

    def add(self, name: str, spec: Spec) -> Traced:
        """Makes a symbol."""
        self.specs.append(spec)
        return Traced(name, spec, self, len(self.specs) - 1)

    def symbol(self, name: str, value: Any) -> Symbol:
        """Refuses an array that the recording has from elsewhere."""
        if not isinstance(value, Traced) or value._trace is not self:
            raise usage(
                f"{name} is a `{type(value).__name__}` from outside the recording",
                "pass it to the recording as an argument, or make it with `kerngrad.zeros`",
            )
        return value._symbol

    def call(self, kernel: Kernel, args: Sequence[Any]) -> tuple[Traced, ...]:
        """Adds a launch, and gives its outputs."""
        described: list[Any] = []
        inputs: dict[int, Symbol | bytes] = {}
        for index, (port, value) in enumerate(zip(kernel.signature.inputs, args, strict=True)):
            name = f"`{port.name}`"
            if kernel.static[index]:
                if isinstance(value, Placeholder):
                    raise not_a_number(port.name)
                described.append(tuple(value) if isinstance(value, list) else value)
            elif port.is_by_value and not isinstance(value, Placeholder):
                described.append(VALUE)
                inputs[index] = port.element.encode(name, value)
            else:
                inputs[index] = symbol = self.symbol(name, value)
                described.append(VALUE if symbol in self.floats else self.specs[symbol])
                if symbol in self.floats and port.is_by_value:
                    self._settle(value, name, port.element)
        key = kernel, key_of(tuple(described))
        if key not in self._launches:
            self._launches[key] = Launch(kernel, tuple(described))
        launch = self._launches[key]
        pairs = zip(kernel.signature.outputs, launch.outputs, strict=True)
        outputs = tuple(self.add(port.name, spec) for port, spec in pairs)
        self.steps.append(Step(launch, inputs, [it._symbol for it in outputs]))
        return outputs

    def _settle(self, value: Traced, name: str, element: Element) -> None:
        earlier = self.floats[value._symbol]
        if not (element.scalar and element.has_float):
            message = f"`{value._name}` is a float, and is passed to {name}, which is not"
            raise usage(message, f"pass the recording what {name} takes")
        if earlier and earlier.scalar != element.scalar:
            message = f"`{value._name}` is passed both as {earlier.scalar} and as {element.scalar}"
            raise usage(message, "give the recording an argument for each")
        self.floats[value._symbol] = element


CURRENT: ContextVar[Trace | None] = ContextVar("trace", default=None)


def zeros(shape: int | Sequence[int], dtype: DTypeLike = "float32") -> Any:
    """Gives zeros: in a recording a placeholder, and elsewhere a NumPy array.

    The array is aligned for any vector type, which NumPy's own need not be.
    """
    sizes = counts("the shape", tuple(shape) if isinstance(shape, Sequence) else (shape,))
    spec, trace = Spec(sizes, name_of(np.dtype(dtype))), CURRENT.get()
    if trace:
        return trace.add("zeros", spec)
    array = aligned_empty(spec, 128)
    array[...] = 0
    return array
