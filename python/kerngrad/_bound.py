"""A function for known shapes, and the operations that it has.

| kind   | operands after the inputs                 | results                 |
|--------|-------------------------------------------|-------------------------|
| primal |                                           | the outputs             |
| split  |                                           | the outputs, and a tape |
| vjp    | cotangents of `of`                        | one for each of `wrt`   |
| hvp    | cotangents of `of`, and tangents of `wrt` | one for each of `wrt`   |
| jvp    | tangents of `wrt`                         | one for each of `of`    |
| jvp2   | two sets of tangents of `wrt`             | one for each of `of`    |

`wrt` and `of` are indices of inputs and of outputs. Results need no clearing, and operands are
never written.

A `jvp` is another run than the primal's. Where an atomic decides what goes where, its tangents
would not lie as the outputs do, so it is refused wherever a `vjp` is.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from . import _native
from ._element import Element
from ._errors import usage
from ._operation import Operation, Slot
from ._spec import Spec

Indices = tuple[int, ...]
Slots = Mapping[int, Slot]
"""By the index of an input or an output."""
Keyed = list[tuple[str, Slot]]
"""By the library's key of a variable."""


class Options(NamedTuple):
    """What holds for every call of a function."""

    deterministic: bool
    memory_budget: int | None
    sanitize: bool | None
    device: str | None


class Shadows(NamedTuple):
    """What a derivative takes besides the kernel's arguments."""

    seeds: Keyed
    tangents: Keyed
    results: Keyed


class Bound(ABC):
    """What one kernel and a recording have in common."""

    name: str
    options: Options
    input_names: Sequence[str]
    inputs: tuple[Spec | None, ...]
    """A constant has no spec."""
    values: dict[int, Element]
    """The inputs that each call passes by value."""
    outputs: tuple[Spec, ...]
    output_names: Sequence[str]
    """A phrase for each."""
    alignment: int
    """What is enough for any of its arrays."""
    prints: bool

    def __init__(self) -> None:
        self._operations: dict[Hashable, Operation] = {}

    @abstractmethod
    def write_primal(self, operation: Operation, inputs: Slots, outputs: Slots) -> None:
        """Adds the steps that fill the outputs."""

    @abstractmethod
    def write_derivative(
        self, operation: Operation, inputs: Slots, kind: str, wrt: Indices, of: Indices
    ) -> None:
        """Adds the operands after the inputs, the results and the steps."""

    @abstractmethod
    def reversal(self, tape: _native.Tape, wrt: Indices, of: Indices) -> Operation:
        """Gives the second part of a `split`, which is a `vjp` without the inputs."""

    @abstractmethod
    def prefers_split(self, wrt: Indices, of: Indices) -> bool:
        """Tells whether to keep a tape from the primal, where the caller can."""

    @abstractmethod
    def identity(self) -> object:
        """Gives something whose `repr` tells it from any other."""

    @cached_property
    def float_outputs(self) -> Indices:
        """The outputs that have derivatives."""
        return tuple(index for index, spec in enumerate(self.outputs) if spec.has_float)

    def updated(self, output: int) -> int | None:
        """Gives the input that an output starts as."""
        return None

    def operation(self, kind: str, wrt: Indices = (), of: Indices = ()) -> Operation:
        """Gives one of the kinds above, or refuses."""
        key = kind, wrt, of
        return self._operations.get(key) or self.cached(
            key, lambda it, inputs: self._write(it, inputs, *key)
        )

    def cached(self, key: Hashable, write: Callable[[Operation, Slots], None]) -> Operation:
        """Gives the operation that takes the inputs, and then does what `write` adds."""
        if key not in self._operations:
            operation = Operation(lambda: (self.identity(), self.options, key))
            write(operation, self._add_inputs(operation))
            if self.options.sanitize:
                operation.script.sanitize()
            elif self.options.sanitize is None and not self.prints:
                operation.script.rehearse(self._rehearsal)
            self._operations[key] = operation.finish()
        return self._operations[key]

    @cached_property
    def _rehearsal(self) -> _native.Operation:
        operation = Operation()
        outputs = {i: operation.script.scratch(it.nbytes) for i, it in enumerate(self.outputs)}
        self.write_primal(operation, self._add_inputs(operation), outputs)
        return operation.finish().native

    def _add_inputs(self, operation: Operation) -> Slots:
        return {
            index: operation.operand(f"`{self.input_names[index]}`", spec, self.values.get(index))
            for index, spec in enumerate(self.inputs)
            if spec is not None
        }

    def _write(self, it: Operation, inputs: Slots, kind: str, wrt: Indices, of: Indices) -> None:
        if kind == "primal":
            self.write_primal(it, inputs, self.add_outputs(it, inputs))
        else:
            self.check_variables(wrt, of)
            self.write_derivative(it, inputs, kind, wrt, of)

    def check_variables(self, wrt: Indices, of: Indices) -> None:
        """Refuses what has no derivative."""
        for index in wrt:
            name, spec = self.input_names[index], self.inputs[index]
            if spec is None or not spec.has_float:
                way_out = "`wrt` takes floats on which no shape or launch depends"
                raise usage(f"there is no derivative by `{name}`", way_out)
        for index in of:
            if not self.outputs[index].has_float:
                raise usage(f"{self.output_names[index]} holds no float", "take it out of `of`")
        if not wrt:
            raise usage("no input is differentiated", "name the float inputs in `wrt`")
        if not of:
            raise usage(f"`{self.name}` has no derivative", "give it an output of floats")

    def add_outputs(self, operation: Operation, inputs: Slots) -> Slots:
        """Adds a result for each output."""
        outputs = {}
        for index, (name, spec) in enumerate(zip(self.output_names, self.outputs, strict=True)):
            start = self.updated(index)
            outputs[index] = operation.result(name, spec, None if start is None else inputs[start])
        return outputs

    def add_cotangents(self, operation: Operation, of: Indices) -> Slots:
        """Adds an operand for each of `of`."""
        names, specs = self.output_names, self.outputs
        return {i: operation.operand(f"the cotangent of {names[i]}", specs[i].shadow()) for i in of}

    def add_tangents(self, operation: Operation, wrt: Indices) -> Slots:
        """Adds an operand for each of `wrt`."""
        values = {index: element.shadow() for index, element in self.values.items()}
        return {
            i: operation.operand(f"the tangent of {name}", spec, values.get(i))
            for i, name, spec in self._shadows_of_inputs(wrt)
        }

    def add_gradients(self, operation: Operation, wrt: Indices) -> Slots:
        """Adds a result for each of `wrt`."""
        shadows = self._shadows_of_inputs(wrt)
        return {i: operation.result(f"the gradient of {name}", spec) for i, name, spec in shadows}

    def add_output_tangents(self, operation: Operation, of: Indices) -> Slots:
        """Adds a result for each of `of`."""
        names, specs = self.output_names, self.outputs
        return {i: operation.result(f"the tangent of {names[i]}", specs[i].shadow()) for i in of}

    def _shadows_of_inputs(self, wrt: Indices) -> list[tuple[int, str, Spec]]:
        names = self.input_names
        return [(i, f"`{names[i]}`", spec.shadow()) for i in wrt if (spec := self.inputs[i])]


def keyed(keys: Mapping[int, str], slots: Slots) -> Keyed:
    """Puts those slots that have a key under it."""
    return [(keys[index], slot) for index, slot in slots.items() if index in keys]
