"""One launch of a kernel, for known shapes."""

from collections.abc import Mapping
from typing import Any

from . import _native
from ._element import Element
from ._errors import usage
from ._kernel import Kernel, Twin
from ._operation import Slot
from ._rules import Scope, counts
from ._signature import Port
from ._spec import Described, Spec


class Launch:
    """The outputs, the geometry, and every argument that no call gives."""

    def __init__(self, kernel: Kernel, described: Described) -> None:
        self.kernel, signature = kernel, kernel.signature
        self.constants: dict[int, bytes] = {}
        self.locals: dict[int, int] = {}
        self.nulls: list[int] = []
        self._images: dict[int, tuple[int, int, str]] = {}
        self._loaded: list[int] = []

        scope, outputs = resolve(kernel, described)
        self.outputs = tuple(
            Spec(counts(rule.what, spec.shape), spec.dtype)
            for rule, spec in zip(signature.output_shapes, outputs, strict=True)
        )
        ports = [*signature.inputs, *signature.outputs]
        for port, given in zip(ports, (*described, *self.outputs), strict=True):
            if isinstance(given, Spec):
                self._take_array(port, given)
            elif port.name in scope:
                self.constants[port.position] = port.element.encode(f"`{port.name}`", given)
        for parameter, rule in signature.fixed:
            self._fix(parameter, rule.value(scope))
        if kernel.shared and (rule_of_bytes := kernel.geometry.shared_bytes):
            (size,) = counts(rule_of_bytes.what, (rule_of_bytes.value(scope),))
            self.locals[kernel.shared.position] = max(-(-size // max(kernel.shared.size, 1)), 1)

        self.twin = Twin(tuple(self._images.values()), tuple(self._loaded))
        self.global_size, self.local_size = kernel.geometry.sizes(scope)
        names = [port.name for port in signature.inputs]
        self.updated = {
            index: names.index(port.name)
            for index, port in enumerate(signature.outputs)
            if port.name in names
        }
        """The input that each of some outputs starts as."""
        self.alignment = max(min(it.own.size & -it.own.size, 128) for it in ports)

    def _take_array(self, port: Port, spec: Spec) -> None:
        if spec.nbytes >= 1 << 63:
            raise usage(f"`{port.name}` would be {spec}", "no memory is that large")
        if port.is_by_value:
            port.element.check_value(port.name, spec)
            self._loaded.append(port.position)
        elif port.own.kind == "image":
            self._take_image(port, spec)
        else:
            port.element.check_buffer(port.name, spec)

    def _take_image(self, port: Port, spec: Spec) -> None:
        axes = port.own.image_axes
        if len(spec.shape) < axes or spec.shape[axes:] not in [(), (1,), (2,), (3,), (4,)]:
            way_out = f"give it {axes} axes with the width last, and then any for up to 4 channels"
            raise usage(f"the image `{port.name}` has the shape {spec.shape}", way_out)
        self._images[port.position] = port.position, (*spec.shape, 1)[axes], spec.dtype
        for parameter in self.kernel.signature.parameters:
            if parameter.extent_of and parameter.extent_of[0] == port.position:
                self._fix(parameter, spec.shape[axes - 1 - parameter.extent_of[1]])

    def _fix(self, parameter: _native.Parameter, value: Any) -> None:
        name, position = f"`{parameter.name}`", parameter.position
        if parameter.kind == "buffer":
            self.nulls.append(position)
        elif parameter.kind == "local":
            (self.locals[position],) = counts(f"the size of {name}", (value,))
        else:
            element = Element(parameter.size, parameter.numbers, parameter.is_struct)
            self.constants[position] = element.encode(name, value)

    def on(
        self,
        script: _native.Script,
        inputs: Mapping[int, Slot | bytes],
        outputs: Mapping[int, Slot],
        gives_outputs: bool = True,
    ) -> _native.Launch:
        """Gives the launch on these slots and values. An output replaces the input it updates.

        The other outputs start as zeros, unless nothing would see that.
        """
        signature = self.kernel.signature
        given = {signature.inputs[index].position: it for index, it in inputs.items()}
        given |= {signature.outputs[index].position: it for index, it in outputs.items()}
        given |= {position: script.scratch(0) for position in self.nulls} | self.constants
        blanks = [
            (port.position, outputs[index])
            for index, port in enumerate(signature.outputs)
            if index not in self.updated and (gives_outputs or port.position in self.kernel.read)
        ]
        return _native.Launch(
            self.kernel.twin(self.twin),
            self.global_size,
            self.local_size,
            [(position, it) for position, it in given.items() if isinstance(it, int)],
            [(position, it) for position, it in given.items() if isinstance(it, bytes)],
            list(self.locals.items()),
            blanks,
        )

    def identity(self) -> object:
        """Gives something whose `repr` tells it from any other."""
        signature = self.kernel.signature
        ports = [[it.position for it in own] for own in (signature.inputs, signature.outputs)]
        arguments = self.constants, self.locals, self.nulls, self.outputs
        return self.kernel.digest, self.twin, ports, self.global_size, self.local_size, arguments


def resolve(kernel: Kernel, described: Described) -> tuple[Scope, tuple[Spec, ...]]:
    """Checks the inputs, and gives what rules see and the outputs. Sizes may be symbolic."""
    for port, is_static, given in zip(
        kernel.signature.inputs, kernel.static, described, strict=True
    ):
        if is_static and isinstance(given, Spec):
            raise not_a_number(port.name)
    return kernel.signature.resolve(described)


def not_a_number(name: str) -> Exception:
    """Refuses what is known too late."""
    return usage(
        f"a shape or the launch depends on `{name}`, whose value is not known before the call",
        "pass a Python number; under `jax.jit` name it in `static_argnums`",
    )
