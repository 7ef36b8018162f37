"""The operations of a recording."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from typing import Any

from . import _native
from ._bound import Bound, Indices, Options, Shadows, Slots, keyed
from ._element import Element
from ._errors import for_one_kernel, usage
from ._operation import Operation, Slot
from ._spec import VALUE, Described, Spec
from ._trace import CURRENT, Symbol, Trace

DOUBLE = Element(8, [(0, "float64")])

Keys = dict[int, str]


class Recorded(Bound):
    """The launches that a Python function makes for known shapes."""

    def __init__(
        self, body: Callable[..., Any], names: Sequence[str], options: Options, described: Described
    ) -> None:
        super().__init__()
        self.name, self.options, self.input_names = body.__name__, options, names
        trace = Trace(names, described)
        token = CURRENT.set(trace)
        try:
            returned = body(*trace.arguments)
        finally:
            CURRENT.reset(token)
        returned = returned if isinstance(returned, tuple | list) else [returned]
        self.output_names = [f"output {index} of `{self.name}`" for index in range(len(returned))]
        self.returned = [trace.symbol(*it) for it in zip(self.output_names, returned, strict=True)]
        if not self.returned or trace.floats.keys() & self.returned:
            raise usage(f"`{self.name}` must give arrays", "return the outputs of its functions")

        self.steps, self.specs = trace.steps, trace.specs
        self.values = {index: element or DOUBLE for index, element in trace.floats.items()}
        self.inputs = tuple(
            self.values[index].spec if it is VALUE else it if isinstance(it, Spec) else None
            for index, it in enumerate(described)
        )
        self.outputs = tuple(self.specs[symbol] for symbol in self.returned)
        self.alignment = max((step.launch.alignment for step in self.steps), default=1)
        self.prints = any(step.launch.kernel.prints for step in self.steps)
        self.last_use = {
            symbol: number
            for number, step in enumerate(self.steps)
            for symbol in (*step.inputs.values(), *step.outputs)
            if isinstance(symbol, int)
        }
        self._keys: dict[tuple[Indices, Indices], tuple[Keys, Keys]] = {}

    def identity(self) -> object:
        steps = [(step.launch.identity(), step.inputs, step.outputs) for step in self.steps]
        return steps, self.specs, self.returned

    def prefers_split(self, wrt: Indices, of: Indices) -> bool:
        used = self.last_use.keys()
        return used >= set(self.returned) and not used.isdisjoint(wrt)

    def write_primal(self, operation: Operation, inputs: Slots, outputs: Slots) -> None:
        finals = self._write_steps(operation.script, inputs, [self.returned[i] for i in outputs])
        for final, output in zip(finals, outputs.values(), strict=True):
            operation.script.copy(final, output)

    def write_derivative(
        self, operation: Operation, inputs: Slots, kind: str, wrt: Indices, of: Indices
    ) -> None:
        if kind not in ("vjp", "jvp", "split"):
            raise for_one_kernel("second derivative", self.name)
        if any(step.launch.kernel.options.deterministic for step in self.steps):
            raise for_one_kernel("`deterministic` derivative", self.name)
        script = operation.script
        for first, second in combinations(inputs.keys() - self.values.keys(), 2):
            script.keep_distinct(inputs[first], inputs[second])
        # The library knows only what a launch uses.
        by_input = {index: self.input_names[index] for index in wrt if index in self.last_use}
        used = [index for index, symbol in enumerate(self.returned) if symbol in self.last_use]
        if not by_input or set(used).isdisjoint(of):
            self._derive(operation, kind, wrt, of, ({}, {}), lambda _: None)
            return
        # An output that is an input, or is returned twice, is still a variable of its own.
        outputs = {index: script.scratch(self.outputs[index].nbytes) for index in used}
        self.write_primal(operation, inputs, outputs)
        by_output = {index: f"{self.name}(…)[{index}]" for index in of if index in used}
        names = {slot: key for key, slot in keyed(by_input, inputs) + keyed(by_output, outputs)}
        keys = by_input, by_output
        lists = list(by_input.values()), list(by_output.values())
        request = _native.Request(kind, *lists, False, self.options.memory_budget, None)
        if kind != "split":
            guard = None
            if kind == "jvp" and not all(it.launch.kernel.is_repeatable for it in self.steps):
                guard = _native.Request("vjp", *lists, False, None, None)
            step = partial(script.derive_steps, names, request, guard)
            self._derive(operation, kind, wrt, of, keys, step)
            return
        self._keys[wrt, of] = keys
        script.record_steps(names, request)
        for index, result in self.add_outputs(operation, inputs).items():
            script.copy(outputs[index], result)

    def reversal(self, tape: _native.Tape, wrt: Indices, of: Indices) -> Operation:
        operation = Operation()
        step = partial(operation.script.reverse, tape)
        self._derive(operation, "vjp", wrt, of, self._keys[wrt, of], step)
        return operation.finish()

    def _derive(
        self,
        it: Operation,
        kind: str,
        wrt: Indices,
        of: Indices,
        keys: tuple[Keys, Keys],
        step: Callable[[Shadows], None],
    ) -> None:
        """Adds the seeds and results. One without a key is zero, or a seed that is handed on."""
        handed_on = [(self.returned[index], index) for index in of if self.returned[index] in wrt]
        if kind == "jvp":
            seeds, results = self.add_tangents(it, wrt), self.add_output_tangents(it, of)
        else:
            seeds, results = self.add_cotangents(it, of), self.add_gradients(it, wrt)
            keys, handed_on = keys[::-1], [pair[::-1] for pair in handed_on]
        step(Shadows(keyed(keys[0], seeds), [], keyed(keys[1], results)))
        for index in results.keys() - keys[1].keys():
            match [seed for seed, result in handed_on if result == index]:
                case []:
                    it.script.clear(results[index])
                case [seed]:
                    it.script.copy(seeds[seed], results[index])
                case _:
                    message = f"`{self.name}` returns `{self.input_names[index]}` twice, unused"
                    raise usage(message, "return it once")

    def _write_steps(
        self, script: _native.Script, inputs: Slots, wanted: list[Symbol]
    ) -> list[Slot]:
        """Adds the launches, and gives the slots of what is `wanted`.

        Memory is used again once its symbol is dead, so a loop needs no more than one trip does.
        """
        slots = dict(inputs)
        idle: defaultdict[Spec, list[Slot]] = defaultdict(list)
        lasting = {*inputs, *wanted}

        def allocate(symbol: Symbol) -> Slot:
            spec = self.specs[symbol]
            slots[symbol] = idle[spec].pop() if idle[spec] else script.scratch(spec.nbytes)
            return slots[symbol]

        def find(symbol: Symbol) -> Slot:
            if symbol not in slots:
                script.clear(allocate(symbol))
            return slots[symbol]

        for number, (launch, given, outputs) in enumerate(self.steps):
            symbols = [it for it in given.values() if isinstance(it, int)]
            arguments = {i: find(it) if isinstance(it, int) else it for i, it in given.items()}
            dying = {it for it in symbols + outputs if self.last_use[it] == number} - lasting
            for index, symbol in enumerate(outputs):
                start = given.get(launch.updated.get(index, -1))
                if not isinstance(start, int):
                    allocate(symbol)
                elif start in dying and symbols.count(start) == 1:
                    dying.remove(start)
                    slots[symbol] = slots[start]
                else:
                    script.copy(slots[start], allocate(symbol))
            script.launch(launch.on(script, arguments, dict(enumerate(map(find, outputs)))))
            for symbol in sorted(dying):
                idle[self.specs[symbol]].append(slots[symbol])
        return [find(symbol) for symbol in wanted]
