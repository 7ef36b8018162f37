"""One call on arrays that belong to no framework."""

from collections.abc import Sequence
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

    def __init__(self, function: "Function", args: Sequence[Any], others: Sequence[Any] = ()):
        self.place: Place = place_of((*args, *others), function._options.device)
        self.args = args  # A tape may read them again by their addresses.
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
        copy, spec = Operation(), Spec(tuple(shape), dtype)
        copy.script.copy(copy.operand("the matrix", spec), copy.result("the result", spec))
        return self.run_on(copy.finish(), [memory], ())[0][0]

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


def _check(name: str, spec: Spec, due: Spec) -> None:
    if spec != due:
        raise usage(f"{name} is {spec}", f"pass {due}")
