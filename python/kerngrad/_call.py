"""One call on arrays that belong to no framework."""

from collections.abc import Sequence
from copy import deepcopy
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ._errors import usage
from ._operation import Operation
from ._places import Place, is_number, place_of
from ._spec import VALUE, Spec

if TYPE_CHECKING:
    from ._function import Function


class Call:
    """The inputs as the native module takes them, and the function for their shapes."""

    __slots__ = ("args", "bound", "operands", "place")

    def __init__(self, function: "Function", args: Sequence[Any], place: Place | None = None):
        self.args, self.place = args, place or place_of(args, function._options.device)
        self.operands: list[Any] = []
        described = []
        for index, value in enumerate(args):
            if is_number(value):
                description = function._describe(index, value)
                if description is VALUE:
                    self.operands.append(value)
            else:
                description, handle = self.place.view(function._phrases[index], value)
                self.operands.append(handle)
            described.append(description)
        self.bound = function._bind(tuple(described))

    def run(
        self, operation: Operation, seeds: Sequence[Any] = (), out: Sequence[Any] | None = None
    ) -> tuple[tuple[Any, ...], Any]:
        """Gives the results of an operation on the inputs and `seeds`, and what else it gives."""
        return self.run_on(operation, self.operands, seeds, out)

    def run_on(
        self,
        operation: Operation,
        operands: list[Any],
        seeds: Sequence[Any],
        out: Sequence[Any] | None = None,
    ) -> tuple[tuple[Any, ...], Any]:
        """As `run`, with other operands in place of the inputs."""
        place = self.place
        if seeds:
            numbered = enumerate(seeds, len(operands))
            operands = operands + [self._seed(operation, *it) for it in numbered]
        if out is None:
            out = [place.empty(spec, self.bound.alignment) for spec in operation.results]
            handles = [place.target("a result", array)[1] for array in out]
        else:
            handles = self._targets(operation, out)
        outcome = operation.run_at(place.queue, operands, handles)
        place.finish()
        return tuple(out), outcome

    def outcome(self, operation: Operation) -> Any:
        """Gives what an operation without results finds."""
        return self.run(operation)[1]

    def matrix(self, operation: Operation, seeds: Sequence[Any] = ()) -> Any:
        """Gives the matrix that an operation makes, as an array."""
        memory, shape, dtype = self.run(operation, seeds)[1]
        return self.run_on(_copier((Spec(tuple(shape), dtype),)), [memory], ())[0][0]

    def copy_of_args(self) -> list[Any]:
        """Gives the arguments as they are now, in new arrays at the same place."""
        inputs, values = self.bound.inputs, self.bound.values
        specs = [(index, spec) for index, spec in enumerate(inputs) if spec is not None]
        pairs = zip(specs, self.operands, strict=True)
        arrays = [(spec, handle) for (index, spec), handle in pairs if index not in values]
        copier = _copier(tuple(spec for spec, _ in arrays))
        copies = iter(self.run_on(copier, [handle for _, handle in arrays], ())[0])
        return [deepcopy(it) if is_number(it) else next(copies) for it in self.args]

    def _seed(self, operation: Operation, index: int, value: Any) -> Any:
        if operation.by_value[index]:
            return value
        name, due = operation.names[index], operation.operands[index]
        if is_number(value):
            value = self.place.from_number(name, value, due)
        spec, handle = self.place.view(name, value)
        _check(name, spec, due)
        return handle

    def _targets(self, operation: Operation, out: Sequence[Any]) -> list[Any]:
        names, handles = self.bound.output_names, []
        if len(out) != len(names):
            raise usage(f"`out` has {len(out)} arrays", f"give one for each of {', '.join(names)}")
        for name, due, array in zip(names, operation.results, out, strict=True):
            spec, handle = self.place.target(f"the `out` for {name}", array)
            _check(f"the `out` for {name}", spec, due)
            handles.append(handle)
        return handles


@lru_cache(256)
def _copier(specs: tuple[Spec, ...]) -> Operation:
    it = Operation()
    for spec in specs:
        it.script.copy(it.operand("an array", spec), it.result("its copy", spec))
    return it.finish()


def _check(name: str, spec: Spec, due: Spec) -> None:
    if spec != due:
        raise usage(f"{name} is {spec}", f"pass {due}")
