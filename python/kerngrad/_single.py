"""The operations of a single kernel."""

from collections.abc import Callable
from functools import partial
from itertools import combinations

from . import _native
from ._bound import Bound, Indices, Shadows, Slots, keyed
from ._errors import RefusedError
from ._kernel import Items, Kernel
from ._launch import Launch
from ._operation import Operation
from ._spec import VALUE, Described, Spec


class Single(Bound):
    """One launch."""

    def __init__(self, kernel: Kernel, described: Described) -> None:
        super().__init__()
        self.kernel, self.launch = kernel, Launch(kernel, described)
        ports = kernel.signature.inputs
        self.name, self.options, self.prints = kernel.name, kernel.options, kernel.prints
        self.input_names = [port.name for port in ports]
        self.values = {i: ports[i].element for i, it in enumerate(described) if it is VALUE}
        self.inputs = tuple(
            port.element.spec if it is VALUE else it if isinstance(it, Spec) else None
            for port, it in zip(ports, described, strict=True)
        )
        self.outputs, self.alignment = self.launch.outputs, self.launch.alignment
        self.output_names = [f"`{port.name}`" for port in kernel.signature.outputs]
        self._splits: dict[tuple[Indices, Indices], bool] = {}

    def identity(self) -> object:
        return self.launch.identity()

    def updated(self, output: int) -> int | None:
        return self.launch.updated.get(output)

    def write_primal(self, operation: Operation, inputs: Slots, outputs: Slots) -> None:
        operation.script.launch(self._on_outputs(operation.script, inputs, outputs))

    def write_derivative(
        self, operation: Operation, inputs: Slots, kind: str, wrt: Indices, of: Indices
    ) -> None:
        if kind in ("jvp", "jvp2") and not self.kernel.is_repeatable:
            self._derivative("vjp", wrt, of)
        script, derivative = operation.script, self._derivative(kind, wrt, of)
        if kind == "split":
            # The tape reads the outputs again, so the caller gets copies.
            self._keep_distinct(script, inputs, wrt)
            kept = {index: script.scratch(spec.nbytes) for index, spec in enumerate(self.outputs)}
            script.record(self._on_outputs(script, inputs, kept), derivative)
            for index, result in self.add_outputs(operation, inputs).items():
                script.copy(kept[index], result)
            return
        launch = self.on_scratch(script, inputs, wrt, gives_outputs=False)
        self._derive(
            operation, kind, wrt, of, partial(self._step, script, inputs, launch, derivative)
        )

    def reversal(self, tape: _native.Tape, wrt: Indices, of: Indices) -> Operation:
        operation = Operation()
        self._derive(operation, "vjp", wrt, of, partial(operation.script.reverse, tape))
        return operation.finish()

    def prefers_split(self, wrt: Indices, of: Indices) -> bool:
        if (wrt, of) not in self._splits:
            try:
                self.operation("vjp", wrt, of)
                is_refused = False
            except RefusedError:
                is_refused = True
            self._splits[wrt, of] = is_refused
        return self._splits[wrt, of]

    def matrix(self, kind: str, wrt: Indices, of: Indices, items: Items | None) -> Operation:
        """Gives a `jacobian`, or a `hessian`, which takes cotangents."""

        def write(operation: Operation, inputs: Slots) -> None:
            self.check_variables(wrt, of)
            seeds = self.add_cotangents(operation, of if kind == "hessian" else ())
            self._step(
                operation.script,
                inputs,
                self.on_scratch(operation.script, inputs, wrt, gives_outputs=False),
                self._derivative(kind, wrt, of, items),
                Shadows(keyed(self.kernel.output_keys(of), seeds), [], []),
            )

        return self.cached((kind, wrt, of, items), write)

    def on_scratch(
        self, script: _native.Script, inputs: Slots, wrt: Indices, gives_outputs: bool = True
    ) -> _native.Launch:
        """Gives the launch for a step that leaves the kernel's arguments as they are."""
        self._keep_distinct(script, inputs, (*wrt, *self.launch.updated.values()))
        fresh = [index for index in range(len(self.outputs)) if index not in self.launch.updated]
        outputs = {index: script.scratch(self.outputs[index].nbytes) for index in fresh}
        return self.launch.on(script, inputs, outputs, gives_outputs)

    def _on_outputs(self, script: _native.Script, inputs: Slots, outputs: Slots) -> _native.Launch:
        for output, start in self.launch.updated.items():
            script.copy(inputs[start], outputs[output])
        return self.launch.on(script, inputs, outputs)

    def _keep_distinct(self, script: _native.Script, inputs: Slots, variables: Indices) -> None:
        for first, second in combinations(inputs.keys() - self.values.keys(), 2):
            if first in variables or second in variables:
                script.keep_distinct(inputs[first], inputs[second])

    def _step(
        self,
        script: _native.Script,
        inputs: Slots,
        launch: _native.Launch,
        derivative: _native.Derivative,
        shadows: Shadows,
    ) -> None:
        # A plan wants no seed in a buffer that the kernel writes, even if it leaves that alone.
        for _, seed in shadows.seeds + shadows.tangents:
            for start in self.launch.updated.values():
                script.keep_distinct(inputs[start], seed)
        script.derive(launch, derivative, shadows)

    def _derivative(
        self, kind: str, wrt: Indices, of: Indices, items: Items | None = None
    ) -> _native.Derivative:
        return self.kernel.derivative(self.launch.twin, kind, wrt, of, items)

    def _derive(
        self, it: Operation, kind: str, wrt: Indices, of: Indices, step: Callable[[Shadows], None]
    ) -> None:
        by_input, by_output = self.kernel.input_keys(wrt), self.kernel.output_keys(of)
        is_reverse = kind in ("vjp", "hvp")
        if is_reverse:
            seeds = keyed(by_output, self.add_cotangents(it, of))
        else:
            seeds = keyed(by_input, self.add_tangents(it, wrt))
        tangents = keyed(by_input, self.add_tangents(it, wrt)) if kind in ("hvp", "jvp2") else []
        if not is_reverse:
            step(Shadows(seeds, tangents, keyed(by_output, self.add_output_tangents(it, of))))
            return
        gradients = self.add_gradients(it, wrt)
        # The library writes the padding of a vector of three, which its array has no room for.
        padded = {
            index: it.script.scratch(element.lanes * spec.nbytes // spec.size)
            for index, spec in zip(wrt, it.results, strict=True)
            if (element := self.values.get(index)) and spec.size < element.lanes
        }
        step(Shadows(seeds, tangents, keyed(by_input, {**gradients, **padded})))
        for index, slot in padded.items():
            it.script.copy(slot, gradients[index])
