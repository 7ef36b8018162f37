"""Where each of a kernel's parameters gets its argument from."""

from collections.abc import Mapping, Sequence
from typing import Any

from . import _native
from ._element import Element
from ._errors import quoted, usage
from ._placeholder import Placeholder
from ._rules import Rule, Scope, Shape
from ._spec import VALUE, Described, Spec, is_struct

IMAGE_DTYPES = ("float32", "int32", "uint32")


class Port:
    """A parameter that is an input, an output or both."""

    def __init__(self, own: _native.Parameter) -> None:
        self.name, self.position, self.own = own.name, own.position, own
        self.element = Element(own.size, own.numbers, own.is_struct)
        self.is_by_value = own.kind == "value"

    def check_dtype(self, spec: Spec) -> None:
        """Refuses an array of another type."""
        if self.own.kind != "image":
            self.element.check_dtype(self.name, spec)
        elif spec.dtype not in IMAGE_DTYPES:
            way_out = f"convert it to one of {', '.join(IMAGE_DTYPES)}, as the kernel reads it"
            raise usage(f"the image `{self.name}` is {spec.dtype}", way_out)


class Signature:
    """The inputs, the outputs and the fixed arguments, checked against the kernel."""

    def __init__(
        self,
        kernel: _native.Kernel,
        inputs: Sequence[str] | Mapping[str, Shape | None],
        outputs: Mapping[str, Shape],
        fixed: Mapping[str, Any],
    ) -> None:
        self.name, self.parameters = kernel.name, kernel.parameters
        if isinstance(inputs, str) or not isinstance(outputs, Mapping) or not outputs:
            raise usage(
                "`inputs` must list names, and `outputs` give a shape for at least one",
                'write them as `inputs=["x"], outputs={"y": "x"}`',
            )
        self.inputs = [Port(self._find(name, ("buffer", "image", "value"))) for name in inputs]
        self.outputs = [Port(self._find(name, ("buffer", "image"))) for name in outputs]
        self.names = list(dict.fromkeys([*inputs, *outputs]))

        declared = inputs.items() if isinstance(inputs, Mapping) else ()
        self.input_shapes = {
            name: Rule(f"the shape of `{name}`", shape, list(inputs))
            for name, shape in declared
            if shape is not None
        }
        self.output_shapes = [
            Rule(f"the shape of `{name}`", shape, dict.fromkeys([*inputs, *list(outputs)[:index]]))
            for index, (name, shape) in enumerate(outputs.items())
        ]
        self.fixed = [self._fix(name, given) for name, given in fixed.items()]
        self._check_roles([*inputs, *fixed], list(outputs), list(fixed))

    @property
    def rules(self) -> list[Rule]:
        """All of its rules."""
        return [*self.input_shapes.values(), *self.output_shapes, *(it for _, it in self.fixed)]

    def _find(self, name: str, kinds: Sequence[str]) -> _native.Parameter:
        for parameter in self.parameters:
            if parameter.name == name and parameter.kind in kinds:
                return parameter
            if parameter.name == name:
                where = "`inputs` or `fixed`" if parameter.kind == "value" else "`fixed`"
                raise usage(f"`{parameter.declaration}` is no array", f"name it in {where}")
        names = quoted(it.name for it in self.parameters if not _is_implied(it))
        raise usage(f"`{self.name}` has no parameter `{name}`", f"its parameters: {names}")

    def _fix(self, name: str, given: Any) -> tuple[_native.Parameter, Rule]:
        parameter = self._find(name, ("value", "local", "sampler", "buffer"))
        if parameter.kind == "buffer" and given is not None:
            way_out = "name it in `inputs`, or fix it to `None` for a null pointer"
            raise usage(f"the buffer `{name}` cannot be fixed", way_out)
        if parameter.kind == "sampler":
            given = _native.sampler_flags(given) if isinstance(given, str) else given
        return parameter, Rule(f"the value of `{name}`", given, self.names)

    def _check_roles(self, given: list[str], outputs: list[str], fixed: list[str]) -> None:
        for it in self.parameters:
            name, starts_filled = it.name, any(it.initial_value or b"")
            if given.count(name) > 1 or (name in fixed and name in outputs):
                raise usage(f"`{name}` is named twice", "name it once")
            if it.is_written and name not in outputs and name not in fixed:
                way_out = "name it in `outputs`, and in `inputs` too if the kernel updates it"
                raise usage(f"`{self.name}` writes `{it.declaration}`", way_out)
            if name in outputs and not it.is_written:
                raise usage(f"`{self.name}` never writes `{name}`", "take it out of `outputs`")
            if name in outputs and starts_filled and name not in given:
                way_out = "name it in `inputs` too, since a function keeps no state"
                raise usage(f"the variable `{name}` does not start as zeros", way_out)
            if not (name in given or name in outputs or starts_filled or _is_implied(it)):
                raise usage(
                    f"nothing is given for `{it.declaration}`", _WHERE[it.kind].format(name)
                )

    def resolve(self, described: Described) -> tuple[Scope, tuple[Spec, ...]]:
        """Checks the inputs, and gives what rules see and the outputs. Sizes may be symbolic."""
        scope: dict[str, Any] = {}
        specs: dict[str, Spec] = {}
        for port, given in zip(self.inputs, described, strict=True):
            if isinstance(given, Spec):
                port.check_dtype(given)
                specs[port.name], scope[port.name] = given, Placeholder(port.name, given)
            elif not port.is_by_value:
                raise usage(f"`{port.own.declaration}` was given no array", "pass an array")
            elif given is not VALUE:
                scope[port.name] = given
        for name, rule in self.input_shapes.items():
            if name in specs:
                _check_shape(name, specs[name], rule.shape(scope))
        for port, rule in zip(self.outputs, self.output_shapes, strict=True):
            if port.name in specs:
                _check_shape(port.name, specs[port.name], rule.shape(scope))
                continue
            like = specs.get(rule.given) if isinstance(rule.given, str) else None
            dtype = port.element.dtype
            if like and is_struct(like.dtype) and port.element.admits(like.dtype):
                dtype = like.dtype
            specs[port.name] = Spec(rule.shape(scope), dtype)
            scope[port.name] = Placeholder(port.name, specs[port.name])
        return scope, tuple(specs[port.name] for port in self.outputs)


_WHERE = {
    "buffer": "name it in `inputs`",
    "image": "name it in `inputs`",
    "value": "name it in `inputs`, or give its value in `fixed`",
    "local": 'give its number of elements, as in `fixed={{"{}": 64}}`',
    "sampler": 'give its flags, as in `fixed={{"{}": "clamp_to_edge,linear"}}`',
}


def _is_implied(parameter: _native.Parameter) -> bool:
    return parameter.kind == "shared" or parameter.extent_of is not None


def _check_shape(name: str, spec: Spec, due: tuple[Any, ...]) -> None:
    if spec.shape != due:
        raise usage(f"`{name}` has the shape {spec.shape}", f"pass an array of shape {due}")
