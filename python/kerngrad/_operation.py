"""A call that is written down for the native module, and runs on any device."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from hashlib import sha256
from typing import Any

from . import _native
from ._element import Element
from ._errors import ArgumentError, usage
from ._spec import Spec

Slot = int


class Operation:
    """Its operands and results, as they are added, and then the finished script."""

    native: _native.Operation

    def __init__(self, identity: Callable[[], object] = tuple) -> None:
        self.script = _native.Script()
        self.operands: tuple[Spec, ...] = ()
        self.names: tuple[str, ...] = ()
        """A phrase for each operand."""
        self.by_value: tuple[bool, ...] = ()
        self.results: tuple[Spec, ...] = ()
        self._encoders: dict[int, Callable[[Any], bytes]] = {}
        self._identity = identity

    def operand(self, name: str, spec: Spec, element: Element | None = None) -> Slot:
        """Adds an array or, with its `element`, what is passed by value."""
        if element and not element.scalar:
            self._encoders[len(self.operands)] = partial(element.encode, name)
        self.operands += (spec,)
        self.names += (name,)
        self.by_value += (element is not None,)
        if element:
            return self.script.value(name, element.size, element.scalar)
        return self.script.operand(name, spec.nbytes)

    def result(self, name: str, spec: Spec, updates: Slot | None = None) -> Slot:
        """Adds an array to fill, which may be the very memory of the operand that it `updates`."""
        self.results += (spec,)
        return self.script.result(name, spec.nbytes, updates)

    def finish(self) -> "Operation":
        """Ends the script."""
        self.native = self.script.finish()
        return self

    def run_at(self, queue: _native.Queue, operands: Sequence[Any], results: Sequence[Any]) -> Any:
        """Queues the call on addresses, `Memory` or host arrays, and gives what is in no result."""
        if self._encoders:
            operands = list(operands)
            for index, encode in self._encoders.items():
                operands[index] = encode(operands[index])
        try:
            return self.native.run(queue, operands, results)
        except ArgumentError as error:
            if "is not aligned" not in str(error):
                raise
            way_out = "copy it into a new array; for NumPy, one from `kerngrad.zeros`"
            raise usage(str(error), way_out) from None

    @cached_property
    def digest(self) -> str:
        """A hash of all that it does, which is the same in every process."""
        identity = self._identity(), self.operands, self.by_value, self.results
        return sha256(repr(identity).encode()).hexdigest()
