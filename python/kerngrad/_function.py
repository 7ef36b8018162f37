"""The public face of a kernel or a recording."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NoReturn, Self
from weakref import WeakValueDictionary

from . import _frameworks, _native, _reports
from ._bound import Bound, Indices, Options
from ._call import Call
from ._errors import for_one_kernel, usage
from ._kernel import Kernel, Twin
from ._names import (
    Names,
    directions,
    floats,
    indices,
    items,
    packed,
    positional,
    refuse_out,
    seeds_of,
    unpacked,
)
from ._places import place_of
from ._pullback import Pullback, with_pullback
from ._single import Single
from ._spec import Described, Spec, key_of
from ._trace import CURRENT, Trace

MOST_SHAPES = 256
"""How many sets of shapes a function stays prepared for."""

_BY_ID: "WeakValueDictionary[str, Function]" = WeakValueDictionary()


def by_id(key: str) -> "Function":
    """Finds the function that a framework's graph names."""
    function = _BY_ID.get(key)
    if function is None:
        raise usage(f"this process has no function `{key}`", "trace the program again")
    return function


class Function(ABC):
    """A differentiable function of arrays, from `kerngrad.function` or `kerngrad.recording`.

    It gives one output as an array and several as a tuple, on the device of its inputs. Cotangents
    are given likewise, for the outputs that hold floats. `wrt` and `of` name inputs and outputs;
    by default they are all the arrays that hold floats.
    """

    name: str
    inputs: tuple[str, ...]
    """The names of its arguments."""
    outputs: tuple[str, ...]
    """The names of a kernel's outputs. Those of a recording have none."""
    _by_value: tuple[str | None, ...]

    def __init__(self, name: str, inputs: Iterable[str], options: Options) -> None:
        self.name, self.inputs, self._options = name, tuple(inputs), options
        self._phrases = [f"`{name}`" for name in self.inputs]
        self._bound: dict[Hashable, Bound] = {}
        self._shortcuts: dict[Hashable, Any] = {}  # PyTorch's, to some of those.
        self._id = f"{name}-{secrets.token_hex(8)}"
        _BY_ID[self._id] = self

    def __call__(self, /, *args: Any, out: Any = None, **named: Any) -> Any:
        """Gives the outputs: new arrays, or those of `out`."""
        if named or len(args) != len(self.inputs):
            args = self._arguments(args, named)
        if (framework := _frameworks.adapter(args)) is not None:
            refuse_out(out)
            return packed(framework.outputs_of(self, args))
        if (trace := CURRENT.get()) is not None:
            refuse_out(out)
            return self._trace(trace, args)
        targets = None if out is None else unpacked(out)
        call = Call(self, args, place_of((*args, *(targets or ())), self._options.device))
        return packed(call.run(call.bound.operation("primal"), (), targets)[0])

    def vjp(self, *args: Any, wrt: Names | None = None, copy: bool = True) -> tuple[Any, Pullback]:
        """Gives the outputs, and a function from their cotangents to the gradients by `wrt`.

        That function reads the inputs again, so it keeps a copy of each. `copy=False` spares
        those, and promises that the inputs do not change while it is in use.
        """
        outputs, pullback = with_pullback(self, self._arguments(args), wrt, copy)
        return packed(outputs), pullback

    def jvp(self, args: Sequence[Any], tangents: Mapping[str, Any]) -> tuple[Any, Any]:
        """Gives the outputs, and their derivatives along the `tangents` of some inputs."""
        args, wrt = self._arguments(args), directions(self.inputs, tangents)
        outputs, of = self._outputs(args)
        derivatives = self._apply("jvp", wrt, of, args, list(tangents.values()))
        return packed(outputs), packed(derivatives)

    def hvp(
        self, args: Sequence[Any], cotangents: Any, tangents: Mapping[str, Any]
    ) -> tuple[Any, ...]:
        """Gives the Hessian of ⟨cotangents, outputs⟩ times `tangents`, in their order."""
        of = self._of(None, "`hvp`")
        wrt = directions(self.inputs, tangents)
        seeds = [*seeds_of(cotangents, of), *tangents.values()]
        return self._apply("hvp", wrt, of, self._arguments(args), seeds)

    def jacobian(
        self,
        *args: Any,
        wrt: Names | None = None,
        of: Names | None = None,
        per_item: bool | int = False,
        shared: Names = (),
    ) -> Any:
        """Gives the matrix of the floats of `of` by those of `wrt`, each flattened and joined.

        With `per_item`, it gives a block for each work-item, or for each of so many items. They
        divide every array but those that are `shared`.
        """
        call, bound = self._single("`jacobian`", args)
        variables = self._wrt(wrt, bound), self._of(of, "`jacobian`")
        return call.matrix(
            bound.matrix("jacobian", *variables, items(self.inputs, per_item, shared))
        )

    def hessian(
        self,
        args: Sequence[Any],
        cotangents: Any,
        *,
        wrt: Names | None = None,
        per_item: bool | int = False,
    ) -> Any:
        """Gives the Hessian of ⟨cotangents, outputs⟩ by the floats of `wrt`, as `jacobian` does."""
        (call, bound), of = self._single("`hessian`", args), self._of(None, "`hessian`")
        operation = bound.matrix(
            "hessian", self._wrt(wrt, bound), of, items(self.inputs, per_item, ())
        )
        return call.matrix(operation, seeds_of(cotangents, of))

    def error_estimate(
        self, *args: Any, of: Names | None = None, inexact: Names = ()
    ) -> _reports.ErrorEstimate:
        """Bounds the outputs' rounding errors. The `inexact` inputs count as rounded too."""
        call, bound = self._single("error estimate", args)
        rounded = indices("input", self.inputs, inexact)
        return _reports.estimate(call, bound, rounded, self._of(of, "error estimate"))

    def check(
        self, *args: Any, mode: str = "reverse", wrt: Names | None = None, of: Names | None = None
    ) -> _reports.Check:
        """Compares a derivative with finite differences, near these arguments."""
        call, bound = self._single("`check`", args)
        return _reports.check(call, bound, mode, self._wrt(wrt, bound), self._of(of, "`check`"))

    def explain(
        self, mode: str = "reverse", *, wrt: Names | None = None, of: Names | None = None
    ) -> str:
        """Tells, line by line, what a derivative tapes, computes again or adds atomically."""
        return self._general("`explain`", mode, wrt, of).explain(self.name)

    def source(
        self,
        mode: str | None = "reverse",
        *,
        target: str = "opencl",
        wrt: Names | None = None,
        of: Names | None = None,
    ) -> str:
        """Gives the code of a derivative, or with no mode of the kernel.

        The targets are `opencl`, `cuda`, `sycl`, `c` and `ir`.
        """
        if mode is None:
            return self._kernel("source").twin().source(target)
        return self._general("source", mode, wrt, of).source(target)

    def __repr__(self) -> str:
        return f"<kerngrad.Function {self.name}({', '.join(self.inputs)})>"

    def __reduce__(self) -> NoReturn:
        way_out = "make it at the top level of a module, and have each process import that"
        raise usage(f"the function `{self.name}` cannot be pickled", way_out)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    @abstractmethod
    def _describe(self, index: int, value: Any) -> Any:
        """Describes an input that is no array: `VALUE`, or the constant that it is."""

    @abstractmethod
    def _is_static(self, index: int) -> bool:
        """Tells whether an input must be a Python number."""

    @abstractmethod
    def _prepare(self, described: Described) -> Bound:
        """Does the work of `_bind`."""

    @abstractmethod
    def _trace(self, trace: Trace, args: Sequence[Any]) -> Any:
        """Adds a call to a recording."""

    def _kernel(self, wanted: str) -> Kernel:
        raise for_one_kernel(wanted, self.name)

    def _output_specs(self, described: Described) -> tuple[Spec, ...]:
        return self._bind(described).outputs

    def _bind(self, described: Described) -> Bound:
        bound = self._bound.get(key := key_of(described))
        if bound is None:
            for oldest in list(self._bound)[:-MOST_SHAPES]:
                self._bound.pop(oldest, None)
                self._shortcuts.clear()
            bound = self._bound[key] = self._prepare(described)
        return bound

    def _outputs(self, args: Sequence[Any]) -> tuple[Sequence[Any], Indices]:
        """Gives the outputs, and those among them that hold floats."""
        if (framework := _frameworks.adapter(args)) is not None:
            outputs = framework.outputs_of(self, args)
            return outputs, floats(outputs)
        call = Call(self, args)
        return call.run(call.bound.operation("primal"))[0], call.bound.float_outputs

    def _apply(
        self, kind: str, wrt: Indices, of: Indices, args: Sequence[Any], seeds: Sequence[Any]
    ) -> tuple[Any, ...]:
        if (framework := _frameworks.adapter((*args, *seeds))) is not None:
            return tuple(framework.derivative_of(self, kind, wrt, of, args, seeds))
        call = Call(self, args, place_of((*args, *seeds), self._options.device))
        return call.run(call.bound.operation(kind, wrt, of), seeds)[0]

    def _single(self, wanted: str, args: Sequence[Any]) -> tuple[Call, Single]:
        self._kernel(wanted)
        call = Call(self, self._arguments(args))
        assert isinstance(call.bound, Single)
        return call, call.bound

    def _general(
        self, wanted: str, mode: str, wrt: Names | None, of: Names | None
    ) -> _native.Derivative:
        kernel = self._kernel(wanted)
        if wrt is None:
            floats = [it for it in kernel.signature.inputs if it.element.has_float]
            wrt = [it.name for it in [it for it in floats if not it.is_by_value] or floats]
        variables = indices("input", self.inputs, wrt), self._of(of, wanted)
        return kernel.derivative(Twin(), _reports.kind_of(mode), *variables)

    def _arguments(self, args: Sequence[Any], named: Mapping[str, Any] = {}) -> tuple[Any, ...]:
        return positional(self.name, self.inputs, args, named)

    def _wrt(self, wrt: Names | None, bound: Bound) -> Indices:
        if wrt is not None:
            return indices("input", self.inputs, wrt)
        arrays = [(i, spec) for i, spec in enumerate(bound.inputs) if i not in bound.values]
        return tuple(index for index, spec in arrays if spec and spec.has_float)

    def _of(self, of: Names | None, wanted: str) -> Indices:
        ports = self._kernel(wanted).signature.outputs
        default = [port.name for port in ports if port.element.has_float]
        return indices("output", self.outputs, default if of is None else of)
