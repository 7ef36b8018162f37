"""A kernel with its signature and launch, and the code that is generated from it."""

from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

from . import _native
from ._bound import Indices, Options
from ._errors import usage
from ._rules import Rule, Scope, counts
from ._signature import Signature

Items = tuple[int | None, Indices]
"""The number of items of a matrix if it is stated, and the inputs that they share."""


class Geometry(NamedTuple):
    """The rules of a launch."""

    extent: Rule
    counts_groups: bool
    group: Rule | None
    shared_bytes: Rule | None

    def sizes(self, scope: Scope) -> tuple[tuple[int, ...], tuple[int, ...] | None]:
        """Gives the global and the local size."""
        extent = self.extent.sizes(scope)
        group = self.group.sizes(scope) if self.group else None
        if self.counts_groups and group:
            # As CUDA's `dim3`, each is one along the axes that it leaves out.
            rank = max(len(extent), len(group))
            extent, group = ((*it, *[1] * (rank - len(it))) for it in (extent, group))
            extent = counts("the launch", tuple(a * b for a, b in zip(extent, group, strict=True)))
        return extent, group


class Twin(NamedTuple):
    """How the kernel is changed to suit the arrays of a call."""

    images: tuple[tuple[int, int, str], ...] = ()
    """The position, channels and dtype of each."""
    loaded: Indices = ()
    """The positions of by-value parameters that are loaded from arrays."""


class Kernel:
    """What all the shapes of one function share."""

    def __init__(
        self, native: _native.Kernel, signature: Signature, geometry: Geometry, options: Options
    ) -> None:
        self.name, self.prints = native.name, native.prints
        self.signature, self.geometry, self.options = signature, geometry, options
        self.shared = next((it for it in signature.parameters if it.kind == "shared"), None)
        if self.shared and not geometry.shared_bytes:
            raise usage(f"`{self.name}` has dynamic shared memory", "size it with `shared_bytes`")
        rules = [*signature.rules, *(it for it in geometry if isinstance(it, Rule))]
        used = {name for rule in rules for name in rule.names}
        self.static = [port.is_by_value and port.name in used for port in signature.inputs]
        """For each input, whether it is a number that a rule depends on."""
        self._twins = {Twin(): native}
        self._derivatives: dict[object, _native.Derivative] = {}

    @cached_property
    def digest(self) -> str:
        """A hash of its code."""
        return sha256(self.twin().source("ir").encode()).hexdigest()

    @cached_property
    def read(self) -> set[int]:
        """The positions of the outputs that it may read."""
        return {it.position for it in self.signature.outputs if self.twin().reads(it.position)}

    @cached_property
    def is_repeatable(self) -> bool:
        """Whether every run provably puts the same outputs in the same places."""
        return self.twin().is_repeatable()

    def twin(self, twin: Twin = Twin()) -> _native.Kernel:  # noqa: B008
        """Gives the kernel with those changes."""
        if twin not in self._twins:
            kernel = self.twin()
            for image in twin.images:
                kernel = kernel.with_image(*image)
            for position in twin.loaded:
                kernel = kernel.with_value_in_buffer(position)
            self._twins[twin] = kernel
        return self._twins[twin]

    def input_keys(self, indices: Sequence[int]) -> dict[int, str]:
        """Gives the library's keys of inputs."""
        return {index: str(self.signature.inputs[index].position) for index in indices}

    def output_keys(self, indices: Sequence[int]) -> dict[int, str]:
        """Gives the library's keys of outputs."""
        return {index: str(self.signature.outputs[index].position) for index in indices}

    def derivative(
        self, twin: Twin, kind: str, wrt: Indices, of: Indices, items: Items | None = None
    ) -> _native.Derivative:
        """Generates a derivative, or refuses."""
        key = twin, kind, wrt, of, items
        if key not in self._derivatives:
            request = _native.Request(
                kind,
                list(self.input_keys(wrt).values()),
                list(self.output_keys(of).values()),
                self.options.deterministic,
                self.options.memory_budget,
                items and (items[0], list(self.input_keys(items[1]).values())),
            )
            self._derivatives[key] = self.twin(twin).derivative(request)
        return self._derivatives[key]
