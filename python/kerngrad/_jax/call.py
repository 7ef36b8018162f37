"""What a primitive's application does, apart from its operands."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from .._bound import Bound
from .._forms import gives_cotangents
from .._function import Function
from .._spec import Spec, key_of


@dataclass(frozen=True)
class Call:
    """A function or one of its derivatives, for known shapes.

    Its operands are the inputs that are arrays, and then the seeds. Each has the axes of `batch`
    first, with one entry along those whose items share it. The results have the whole batch.
    """

    function: Function
    inputs: tuple[Any, ...] = field(compare=False)
    """A `Spec` for each operand, and otherwise a constant."""
    kind: str = "primal"
    wrt: tuple[int, ...] = ()
    of: tuple[int, ...] = ()
    batch: tuple[int, ...] = ()
    key: Hashable = field(init=False)
    """Stands for `inputs` where JAX's caches compare calls."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "key", key_of(self.inputs))

    def __repr__(self) -> str:
        """Is how a printed jaxpr shows it."""
        if self.kind == "primal":
            return self.function.name
        names = ", ".join(self.function.inputs[index] for index in self.wrt)
        return f"{self.kind} of {self.function.name} by {names}"

    @property
    def positions(self) -> list[int]:
        """The indices of the inputs that are operands."""
        return [index for index, entry in enumerate(self.inputs) if isinstance(entry, Spec)]

    @property
    def bound(self) -> Bound:
        """The function for these inputs."""
        return self.function._bind(self.inputs)

    @property
    def subjects(self) -> dict[int, Spec]:
        """For each result, the output that it is, or the input or output whose derivative it is."""
        if self.kind == "primal":
            return dict(enumerate(self.bound.outputs))
        if gives_cotangents(self.kind):
            return {index: self.inputs[index] for index in self.wrt}
        return {index: self.bound.outputs[index] for index in self.of}

    @property
    def results(self) -> list[Spec]:
        """The results for one item."""
        specs = self.subjects.values()
        return list(specs if self.kind == "primal" else map(Spec.shadow, specs))
